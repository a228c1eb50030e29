# ctxd's segment for bash:  eval "$(ctxd init bash)"
#
# It leads PS1, unless PS1 already holds ${CTXD_PROMPT} or CTXD_AUTOPLACE is 0.
# Themes can read $CTXD_LINE and $CTXD_LEVEL.

_ctxd_refresh() {
	local status=$? answer color
	answer=$("${_ctxd_program-}" --level --format "${CTXD_FORMAT-}" 2>/dev/null) || answer=
	CTXD_LEVEL=${answer%%$'\t'*} CTXD_LINE=${answer#*$'\t'}
	case $CTXD_LEVEL in
	warn) color=33 ;;
	compress) color=31 ;;
	*) color=32 ;;
	esac
	# \001 and \002 tell readline that what lies between them takes no room.
	CTXD_PROMPT=
	[[ -z $CTXD_LINE ]] || printf -v CTXD_PROMPT '\001\e[%sm\002%s\001\e[0m\002 ' "$color" "$CTXD_LINE"
	_ctxd_place
	return "$status"
}

# PS1 gets a reference and never the text: bash does not expand a value again.
# This runs at every prompt because themes rebuild PS1.
_ctxd_place() {
	[[ ${CTXD_AUTOPLACE-} != 0 && ${PS1-} != *CTXD_PROMPT* && ${PS1-} != *CTXD_LINE* ]] || return 0
	shopt -q promptvars || return 0
	local rest=${PS1-} lead=
	case $rest in
	'\n'*) lead='\n' ;;
	$'\n'*) lead=$'\n' ;;
	esac
	PS1="$lead\${CTXD_PROMPT-}${rest:${#lead}}"
}

# The hook is named through a variable, so that a child shell that inherits an
# exported PROMPT_COMMAND runs nothing. "&& :" keeps an ERR trap from firing.
_ctxd_hook=_ctxd_refresh
if [[ ${PROMPT_COMMAND[*]-} != *_ctxd_hook* ]]; then
	_ctxd_command="\${_ctxd_hook-} && :"
	if [[ -n ${PROMPT_COMMAND[1]+set} ]]; then
		PROMPT_COMMAND+=("$_ctxd_command")
	else
		# shellcheck disable=SC2128,SC2178 # a string here, the only form before bash 5.1
		PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}$_ctxd_command
	fi
	unset _ctxd_command
fi
