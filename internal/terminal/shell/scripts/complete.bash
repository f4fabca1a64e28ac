# Completion of kcm's command line in bash.
# shellcheck shell=bash

__kcm_complete() {
  local line kind='' typed=${COMP_LINE:+${COMP_LINE:0:COMP_POINT}}
  COMPREPLY=()
  while IFS= builtin read -r line; do
    if [[ -z $kind ]]; then kind=$line; else COMPREPLY[${#COMPREPLY[@]}]=$line; fi
  done <<<"$(command __PROGRAM__ __complete bash "${typed:-${COMP_WORDS[*]:0:COMP_CWORD+1}}" "${2-${COMP_WORDS[COMP_CWORD]}}" 2>/dev/null)"
  if [[ $kind == words ]]; then compopt +o default 2>/dev/null || :; fi
}
complete -o default -F __kcm_complete kcm
