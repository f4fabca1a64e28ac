# Completion of kcm's command line in fish.

function __kcm_complete
    set -l found (command __PROGRAM__ __complete fish (commandline --cut-at-cursor --current-process | string collect) 2>/dev/null)
    if test "$found[1]" = files
        __fish_complete_path (commandline --cut-at-cursor --current-token)
    else
        string join \n -- $found[2..]
    end
end
complete --command kcm --erase
complete --command kcm --no-files --arguments '(__kcm_complete)'
