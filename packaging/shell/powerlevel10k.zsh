
# powerlevel10k draws the whole prompt itself, so there the line is a segment
# named ctxd. Style it with POWERLEVEL9K_CTXD_{OK,WARN,COMPRESS}_FOREGROUND.
prompt_ctxd() {
  # With -e the references are expanded at each redraw, late answers included.
  local level
  for level in ok warn compress; do
    p10k segment -s ${(U)level} -f "${CTXD_COLORS[$level]}" \
      -c "\${(M)CTXD_LEVEL:#$level}" -e -t '${CTXD_LINE//\%/%%}'
  done
}

# This runs at every prompt, because reading .p10k.zsh again resets the elements.
_ctxd_join_p10k() {
  local -a elements=($POWERLEVEL9K_LEFT_PROMPT_ELEMENTS $POWERLEVEL9K_RIGHT_PROMPT_ELEMENTS)
  if [[ $CTXD_AUTOPLACE != 0 ]] && (( $#elements && ! $elements[(I)ctxd(|_joined)] )); then
    typeset -ga POWERLEVEL9K_RIGHT_PROMPT_ELEMENTS=(ctxd $POWERLEVEL9K_RIGHT_PROMPT_ELEMENTS)
    p10k reload
  fi
}

# The theme's own hook may come before ours, and the first prompt needs the line too.
if (( $+functions[p10k] )); then _ctxd_join_p10k; fi
