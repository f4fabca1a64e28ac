# Starts the bash of "kcm shell". The user's own file may set KUBECONFIG, and must not win.
# shellcheck shell=bash source=/dev/null

if [[ -f ~/.bashrc ]]; then . ~/.bashrc; fi
# On macOS, "kcm init" may be in the file that only a login shell reads.
if [[ -z ${__kcm_calls-} && -f __STARTUP__ && ! __STARTUP__ -ef ~/.bashrc ]]; then . __STARTUP__; fi
export KUBECONFIG=__PIN__ KUBE_CONFIG_PATH=__PIN__
