function __NAME__ { __kcm_run __NAME__ "$@"; }
__kcm_aliases+=(__NAME__)
