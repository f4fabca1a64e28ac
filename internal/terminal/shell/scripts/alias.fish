function __NAME__
    __kcm_run __NAME__ $argv
end
complete --command __NAME__ --erase
complete --command __NAME__ --no-files --arguments '(__kcm_complete)'
