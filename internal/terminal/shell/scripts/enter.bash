# Starts the bash of "kcm shell". The user's own file may set KUBECONFIG, and must not win.
# shellcheck shell=bash source=/dev/null

if [[ -f ~/.bashrc ]]; then . ~/.bashrc; fi
export KUBECONFIG=${KCM_PRIVATE%%:*} KUBE_CONFIG_PATH=${KCM_PRIVATE%%:*}
