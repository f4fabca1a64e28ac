# Starts the zsh of "kcm shell". The user's own files may set KUBECONFIG, and must not win.

if [[ -n $__kcm_zdotdir ]]; then ZDOTDIR=$__kcm_zdotdir; else unset ZDOTDIR; fi
unset __kcm_zdotdir
if [[ -f ${ZDOTDIR:-$HOME}/.zshenv ]]; then source "${ZDOTDIR:-$HOME}/.zshenv"; fi

function __kcm_enter {
  export KUBECONFIG=__PIN__ KUBE_CONFIG_PATH=__PIN__
  precmd_functions=(${precmd_functions:#__kcm_enter})
}
__kcm_enter
# .zshrc is still to come.
precmd_functions=(__kcm_enter $precmd_functions)
