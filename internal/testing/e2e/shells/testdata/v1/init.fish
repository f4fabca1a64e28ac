# kcm for fish 3.6 and later. Load it with: kcm init fish | source

if not set -q __kcm_calls
    set -g __kcm_calls 0
    set -g __kcm_salt (random)(random)
    set -g __kcm_left
    set -g KCM_PROMPT ''
end

# Runs a program, then takes on the state that it left in the reply file.
function __kcm_run
    # In "KUBECONFIG=x kcm", a local variable hides the shell's own.
    set -l scoped 0
    set -ql KUBECONFIG; and set scoped 1
    set -l mode s
    status is-interactive; and set mode i
    set -g __kcm_calls (math $__kcm_calls + 1)
    set -l reply __REPLIES__/$fish_pid-$__kcm_salt
    KCM_SHELL=fish:$fish_pid:0:$mode:$scoped:$__kcm_calls:$reply command $argv
    set -l code $status
    test -f $reply; or return $code
    set -l fields (string split0 <$reply)
    test "$fields[1]" = $__kcm_calls; or return $code

    if test -n "$fields[2]"
        set -gx KUBECONFIG $fields[2]
    else
        set -eg KUBECONFIG
    end
    if test -n "$fields[3]"
        set -gx KCM_PIN $fields[3]
    else
        set -eg KCM_PIN
    end
    set -g KCM_PROMPT $fields[4]
    set -g __kcm_left
    test $fields[6] = 0; or set -g __kcm_left (math $fields[6] - $fields[5])
    set -g __kcm_seen $fields[2]
    set -g __kcm_reply $reply
    set -g __kcm_fields $fields
    return $code
end

function __kcm_stale
    test -f "$__kcm_reply"; and test "$KUBECONFIG" = "$__kcm_seen"; or return 0
    # fish has no clock of its own, but knows a file's age.
    set -q __kcm_left[1]; and test (path mtime --relative $__kcm_reply) -ge $__kcm_left; and return 0
    set -l watches $__kcm_fields[7..]
    while set -q watches[2]
        test $watches[1] -nt $watches[2]; or test $watches[1] -ot $watches[2]; and return 0
        set -e watches[1..2]
    end
    return 1
end

# It runs before each command too, since a time limit can pass while the shell
# waits for input.
function __kcm_hook --on-event fish_prompt --on-event fish_preexec
    if __kcm_stale
        __kcm_run __PROGRAM__ __hook </dev/null
    end
end

function kcm --description 'Manage kubeconfig files and contexts'
    __kcm_run __PROGRAM__ $argv
end

function kcm_prompt --description 'Print the Kubernetes context and namespace'
    if __kcm_stale
        command __PROGRAM__ prompt --shell fish
    else
        printf '%s' $KCM_PROMPT
    end
end

# An inherited pin is copied at once, so that the two shells part ways.
if not set -q __kcm_reply; and string match -q -- '*/kcm/pins/*' "$KUBECONFIG"
    __kcm_hook
end
