#compdef kcm
# Completion of kcm's command line in zsh.

function __kcm_complete {
  local -a found
  found=("${(@f)$(command __PROGRAM__ __complete zsh "${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
  if [[ $found[1] == files ]]; then
    _files
  else
    shift found
    _describe kcm found && return
    # Nothing starts with the word, so look inside. What those matches share is no name's start.
    _describe kcm found -M 'm:{a-zA-Z}={A-Za-z} l:|=* r:|=*' && compstate[insert]=menu
  fi
}

# Without compinit, zsh has only its older system.
function __kcm_compctl {
  emulate -L zsh
  local line point
  builtin read -l line
  builtin read -ln point
  reply=(${(f)"$(command __PROGRAM__ __complete plain "${line[1,point-1]}" 2>/dev/null)"})
  reply=(${reply[2,-1]})
}

# compinit may come later in the start-up file, so this waits for the first prompt.
function __kcm_compdef {
  emulate -L zsh
  precmd_functions=(${precmd_functions:#__kcm_compdef})
  if ((${+functions[compdef]})); then
    compdef __kcm_complete kcm $__kcm_aliases
  else
    compctl -K __kcm_compctl + -f kcm $__kcm_aliases
  fi
}

if [[ ${funcstack[1]-} == _kcm ]]; then
  __kcm_complete "$@"
else
  if ((${+functions[compdef]})); then compdef __kcm_complete kcm; fi
  precmd_functions+=(__kcm_compdef)
fi
