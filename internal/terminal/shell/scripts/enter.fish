# Starts the fish of "kcm shell". The user's own files may set KUBECONFIG, and must not win.

set -gx KUBECONFIG __PIN__
set -gx KUBE_CONFIG_PATH $KUBECONFIG
