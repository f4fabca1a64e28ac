# Completion of kcm's command line in bash.
# shellcheck shell=bash

__kcm_complete() {
  local line kind='' typed=${COMP_LINE:+${COMP_LINE:0:COMP_POINT}}
  COMPREPLY=()
  while IFS= builtin read -r line; do
    if [[ -z $kind ]]; then kind=$line; else COMPREPLY[${#COMPREPLY[@]}]=$line; fi
  done <<<"$(command __PROGRAM__ __complete bash "${typed:-${COMP_WORDS[*]:0:COMP_CWORD+1}}" "${2-${COMP_WORDS[COMP_CWORD]}}" 2>/dev/null)"
  # bash 3 has no compopt. An empty match keeps it from offering files.
  if [[ $kind == words ]] && ! compopt +o default 2>/dev/null && [[ ${BASH_VERSINFO[0]} == 3 && ${#COMPREPLY[@]} == 0 ]]; then
    COMPREPLY=('' '')
  fi
}
complete -o default -F __kcm_complete kcm
