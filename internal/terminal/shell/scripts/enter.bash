# Starts the bash of "kcm shell". The user's own file may set KUBECONFIG, and must not win.
# shellcheck shell=bash source=/dev/null

if [[ -f ~/.bashrc ]]; then . ~/.bashrc; fi
export KUBECONFIG=__PIN__ KUBE_CONFIG_PATH=__PIN__
