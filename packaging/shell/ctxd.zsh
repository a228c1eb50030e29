# ctxd's segment for zsh:  eval "$(ctxd init zsh)"
#
# It joins the right prompt, unless a prompt already holds $CTXD_PROMPT or
# CTXD_AUTOPLACE is 0. Themes can read $CTXD_LINE and $CTXD_LEVEL.

zmodload zsh/datetime zsh/net/socket zsh/system zsh/zselect 2>/dev/null

# The line reaches the prompt through psvar, whose text zsh never expands,
# whatever the prompt options are. Its low slots are left to themes.
typeset -g CTXD_PROMPT='%(41V.%F{%42v}%41v%f .)'
typeset -g CTXD_LINE CTXD_LEVEL
typeset -gA CTXD_COLORS
: "${CTXD_COLORS[ok]:=green}" "${CTXD_COLORS[warn]:=yellow}" "${CTXD_COLORS[compress]:=red}"

typeset -gi _ctxd_fd _ctxd_give_up_at _ctxd_next_start
typeset -g _ctxd_asked_in

_ctxd_precmd() {
  _ctxd_refresh 2>/dev/null
  if (( $+functions[p10k] )); then
    _ctxd_join_p10k
  else
    [[ $precmd_functions[-1] == _ctxd_precmd ]] || _ctxd_go_last
    _ctxd_place
  fi
}

# A theme's hook may rebuild the prompt or empty psvar, and may be added later.
_ctxd_go_last() {
  typeset -ga precmd_functions
  precmd_functions=(${precmd_functions:#_ctxd_precmd} _ctxd_precmd)
}

_ctxd_place() {
  local right=${RPROMPT-$RPS1} # one prompt, but only the name that was used is set
  # %(1v) counts psvar's slots, ours too. %(1V) asks what was meant: is slot 1 filled?
  local counts='(%\(<->|%<->\()v'
  if [[ $PROMPT$right == *$~counts* ]]; then
    setopt local_options extended_glob
    local -a match mbegin mend
    PROMPT=${PROMPT//(#b)$~counts/$match[1]V}
    right=${right//(#b)$~counts/$match[1]V}
    RPROMPT=$right
  fi
  if [[ $CTXD_AUTOPLACE != 0 && $PROMPT$right != *("$CTXD_PROMPT"|CTXD_(PROMPT|LINE))* ]]; then
    RPROMPT=$CTXD_PROMPT$right
  fi
}

_ctxd_refresh() {
  CTXD_LEVEL= CTXD_LINE= psvar[41]=
  # One unanswered request is enough: more would only fill the daemon's queue.
  if (( _ctxd_fd )); then
    local -a reply
    zselect -t 0 -r $_ctxd_fd || (( EPOCHSECONDS >= _ctxd_give_up_at )) || return 0
    zle -F $_ctxd_fd
    _ctxd_hang_up
  fi
  _ctxd_connect || return 0
  _ctxd_send
  _ctxd_receive 0.03 && return
  # The prompt goes on without the answer and is redrawn when it comes.
  _ctxd_asked_in=$PWD
  _ctxd_give_up_at=$(( EPOCHSECONDS + 30 ))
  zle -F $_ctxd_fd _ctxd_late_answer
  return 0
}

_ctxd_late_answer() {
  {
    zle -F $_ctxd_fd
    _ctxd_receive 0 || _ctxd_hang_up
    [[ $_ctxd_asked_in == $PWD ]] || _ctxd_refresh
    zle .reset-prompt
  } 2>/dev/null
}

_ctxd_connect() {
  local REPLY socket=$CTXD_SOCKET
  if [[ -z $socket ]]; then
    local dir=${XDG_RUNTIME_DIR:+$XDG_RUNTIME_DIR/ctxd}
    : "${dir:=${TMPDIR:-/tmp}/ctxd-$UID}"
    [[ -e $dir && ! -O $dir ]] && return 1
    socket=$dir/ctxd.sock
  fi
  if [[ -S $socket ]]; then
    [[ -O $socket ]] && ! _ctxd_is_stopped $socket || return 1
    zsocket $socket && _ctxd_fd=REPLY && return
  fi
  _ctxd_start
  return 1
}

# zsocket has no timeout, and on Linux it blocks once a stopped daemon's queue
# is full. The socket's lock file names the process to look at.
_ctxd_is_stopped() {
  local pid stat
  [[ -f $1.lock ]] && sysread pid <$1.lock && sysread stat </proc/${pid%$'\n'}/stat &&
    [[ $stat == *') '[Tt]' '* ]]
}

# The only fork. The subshell leaves $! and the job table alone.
_ctxd_start() {
  [[ $CTXD_AUTOSTART != 0 ]] && (( EPOCHSECONDS >= _ctxd_next_start )) || return
  _ctxd_next_start=$(( EPOCHSECONDS + 5 ))
  ( $_ctxd_program start </dev/null &>/dev/null &! )
}

_ctxd_send() {
  local request=line field home=$HERMES_HOME
  [[ $home == (|[/~]*) ]] || home=${home:P}
  for field in cwd=${PWD:P} ${home:+home=$home} ${CTXD_FORMAT:+format=$CTXD_FORMAT}; do
    request+=$'\t'${${${field//\\/\\\\}//$'\t'/\\t}//$'\n'/\\n}
  done
  setopt local_options local_traps
  trap '' PIPE
  syswrite -o $_ctxd_fd $request$'\n'
}

# Shows the answer and hangs up. Fails if nothing comes within $1 seconds.
_ctxd_receive() {
  local answer
  sysread -t $1 -i $_ctxd_fd answer
  (( $? == 4 )) && return 1
  _ctxd_hang_up
  if [[ $answer == (ok|warn|compress)$'\t'?*$'\n' ]]; then
    _ctxd_next_start=0
    CTXD_LEVEL=${answer%%$'\t'*} CTXD_LINE=${${answer#*$'\t'}%$'\n'}
    psvar[41]=$CTXD_LINE psvar[42]=$CTXD_COLORS[$CTXD_LEVEL]
  fi
}

_ctxd_hang_up() {
  exec {_ctxd_fd}>&-
  _ctxd_fd=0
}

_ctxd_go_last
