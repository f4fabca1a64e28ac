# kcm for fish 3.6 and later. Load it with: kcm init fish | source

if not set -q __kcm_calls
    set -g __kcm_calls 0
    set -g __kcm_salt (random)(random)
    set -g __kcm_left
    set -g __kcm_process 0
    set -g KCM_PROMPT ''
end
set -g __kcm_loading 1
set -g __kcm_inputs
set -g __kcm_gone
functions --erase __kcm_last_hook

# Runs a program, then takes on the state that it left in the reply file.
function __kcm_run
    # In "KUBECONFIG=x kcm", a local variable hides the shell's own.
    set -l scoped 0
    set -ql KUBECONFIG; and set scoped 1
    set -l flags s
    status is-interactive; and set flags i
    set -g __kcm_calls (math $__kcm_calls + 1)
    set -l reply __REPLIES__/$fish_pid-$__kcm_salt
    set -l request "version=2 shell=fish pid=$fish_pid subshell=0 flags=$flags scoped=$scoped"
    KCM_SHELL="$request loading=$__kcm_loading pin=__PIN__ nonce=$__kcm_calls reply=$reply" command $argv
    set -l code $status
    __kcm_take $reply
    return $code
end

# Reads a reply to the latest call, if there is one.
function __kcm_take --argument-names reply
    test -f $reply; or return
    set -l fields (string split0 <$reply)
    test "$fields[1] $fields[2]" = "version=2 nonce=$__kcm_calls"; or return
    set -g __kcm_watches
    set -g __kcm_left
    set -l now
    for field in $fields
        set -l pair (string split --max 1 = -- $field)
        switch $pair[1]
            case set
                set -l assignment (string split --max 1 = -- $pair[2])
                set -gx $assignment[1] $assignment[2]
            case unset
                set -eg $pair[2]
            case prompt
                set -g KCM_PROMPT "$pair[2]"
            case now
                set now $pair[2]
            case until
                test $pair[2] = 0; or set -g __kcm_left (math $pair[2] - $now)
            case process
                set -g __kcm_process $pair[2]
            case watch twin target
                set -ga __kcm_watches $pair[2]
        end
    end
    __kcm_read_inputs
    set -g __kcm_inputs $__kcm_now
    set -g __kcm_reply $reply
    set -g __kcm_taken $__kcm_calls
end

# Joins the variables that a reply depends on.
function __kcm_read_inputs
    set -g __kcm_now "$KUBECONFIG|$KUBE_CONFIG_PATH|$KCM_PIN|$KCM_CONFIG|$KCM_PROMPT_FORMAT|$NO_COLOR"
end

function __kcm_stale
    __kcm_read_inputs
    test -f "$__kcm_reply"; and test "$__kcm_now" = "$__kcm_inputs"; or return 0
    # fish has no clock of its own, but knows a file's age.
    set -q __kcm_left[1]; and test (path mtime --relative $__kcm_reply) -ge $__kcm_left; and return 0
    # fish has no kill of its own, so /proc is asked first.
    test "$__kcm_process" = 0; or test -d /proc/$__kcm_process; or command kill -0 $__kcm_process 2>/dev/null; or return 0
    set -l watches $__kcm_watches
    while set -q watches[3]
        test $watches[1] -nt $watches[2]; or test $watches[1] -ot $watches[2]; and return 0
        test -e $watches[1]; and not test $watches[1] -ef $watches[3]; and return 0
        set -e watches[1..3]
    end
    return 1
end

function __kcm_update
    if command -q __PROGRAM__
        set -g __kcm_gone
        __kcm_run __PROGRAM__ __hook </dev/null
        test "$__kcm_taken" = $__kcm_calls; or set -g KCM_PROMPT '?'
    else if test -z "$__kcm_gone"
        set -g __kcm_gone 1
        set -g KCM_PROMPT ''
        echo 'kcm: kcm is no longer installed, so the prompt shows no context' >&2
    end
end

# It runs before each command too, since a time limit can pass while the shell
# waits for input.
function __kcm_hook --on-event fish_prompt --on-event fish_preexec
    __kcm_stale; and __kcm_update
    set -g __kcm_loading 0
    set -g __kcm_waiting
    if test (count $argv) = 0
        set -g __kcm_waiting 1
    else
        __kcm_go_last
    end
end

# Another hook, such as direnv's, may change KUBECONFIG after kcm's has run. fish
# runs hooks in the order of their definition, so these are defined again and again.
function __kcm_go_last
    function __kcm_last_hook --on-event fish_prompt
        __kcm_hook
        # A key can change the folder with no new prompt.
        function __kcm_folder_hook --on-variable PWD
            test -n "$__kcm_waiting"; and __kcm_hook
        end
    end
end

# At the first prompt, kcm's hook is not yet the last.
function __kcm_variable_hook --on-variable KUBECONFIG
    functions -q __kcm_last_hook; and return
    if test -n "$__kcm_waiting"; and test "$__kcm_taken" = $__kcm_calls; and command -q __PROGRAM__
        set -g KCM_PROMPT (command __PROGRAM__ prompt --shell fish | string collect --allow-empty)
    end
end

function kcm --description 'Manage kubeconfig files and contexts'
    __kcm_run __PROGRAM__ $argv
end

function kcm_prompt --description 'Print the Kubernetes context and namespace'
    if __kcm_stale; and command -q __PROGRAM__
        command __PROGRAM__ prompt --shell fish
    else
        printf '%s' $KCM_PROMPT
    end
end

# "kcm init" has answered the first call already, if this shell is the one that ran it.
if test $fish_pid = __FIRST_PID__ -a $__kcm_calls = 0
    set -g __kcm_salt __FIRST_SALT__
    __kcm_take __REPLIES__/$fish_pid-$__kcm_salt
end
# A script has no prompt, so its pin is dealt with now.
if test -z "$__kcm_inputs"
    if test __PIN__ = 1; or test -n "$KCM_PIN"; or string match -q -- '*/kcm/pins/*' "$KUBECONFIG"
        __kcm_update
    end
end
