# shellcheck shell=bash
function __NAME__ { __kcm_run __NAME__ "$@"; }
complete -F __kcm_complete __NAME__
