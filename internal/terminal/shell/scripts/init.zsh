# kcm for zsh. Load it with: eval "$(kcm init zsh)"

zmodload -F zsh/system p:sysparams
zmodload -F zsh/datetime p:EPOCHSECONDS
typeset -g __kcm_calls=${__kcm_calls:-0} __kcm_salt=${__kcm_salt:-$RANDOM$RANDOM} __kcm_until=${__kcm_until:-0}
typeset -g __kcm_seen=${__kcm_seen-${KUBECONFIG-}} __kcm_reply=${__kcm_reply-} KCM_PROMPT=${KCM_PROMPT-}
typeset -g __kcm_line=${__kcm_line-} __kcm_loading=1 __kcm_inputs= __kcm_now= __kcm_gone= __kcm_taken=
typeset -g __kcm_process=${__kcm_process:-0}
typeset -ga __kcm_watches precmd_functions preexec_functions chpwd_functions

# Runs a program, then takes on the state that it left in the reply file.
function __kcm_run {
  emulate -L zsh
  local self=$sysparams[pid] scoped=0 code=0 file request
  # zsh cannot tell "KUBECONFIG=x kcm" from an export just before, so the command
  # line decides. Where there is none, taking it for the first is the safe side.
  if [[ $KUBECONFIG != "$__kcm_seen" && $__kcm_line != *export\ KUBECONFIG=* ]]; then scoped=1; fi
  __kcm_calls=$((__kcm_calls + 1))
  file=__REPLIES__/$self-$__kcm_salt
  request="version=2 shell=zsh pid=$$ subshell=$((self != $$)) flags=${-} scoped=$scoped"
  KCM_SHELL="$request loading=$__kcm_loading pin=__PIN__ nonce=$__kcm_calls reply=$file" command "$@" || code=$?
  __kcm_take $file
  return $code
}

# Reads a reply to the latest call, if there is one.
function __kcm_take {
  emulate -L zsh
  local field value
  local -a fields
  [[ -f $1 ]] || return 0
  while IFS= builtin read -r -d '' field; do fields+=("$field"); done <$1
  [[ $fields[1] == version=2 && $fields[2] == nonce=$__kcm_calls ]] || return 0
  __kcm_watches=()
  for field in $fields; do
    value=${field#*=}
    case $field in
    set=*) export -- "$value" ;;
    unset=*) unset -- "$value" ;;
    prompt=*) KCM_PROMPT=$value ;;
    until=*) __kcm_until=$value ;;
    process=*) __kcm_process=$value ;;
    watch=* | twin=* | target=*) __kcm_watches+=("$value") ;;
    esac
  done
  __kcm_read_inputs
  __kcm_seen=$KUBECONFIG __kcm_reply=$1 __kcm_inputs=$__kcm_now __kcm_taken=$__kcm_calls
}

# Joins the variables that a reply depends on.
function __kcm_read_inputs {
  __kcm_now="${KUBECONFIG-}|${KUBE_CONFIG_PATH-}|${KCM_PIN-}|${KCM_CONFIG-}|${KCM_PROMPT_FORMAT-}|${NO_COLOR-}"
}

function __kcm_stale {
  emulate -L zsh
  local file twin target
  __kcm_read_inputs
  [[ -f $__kcm_reply && $__kcm_now == "$__kcm_inputs" ]] || return 0
  if ((__kcm_until && EPOCHSECONDS >= __kcm_until)); then return 0; fi
  if ((__kcm_process)) && ! builtin kill -0 $__kcm_process 2>/dev/null; then return 0; fi
  for file twin target in $__kcm_watches; do
    if [[ $file -nt $twin || $file -ot $twin || ! -e $file && -e $twin ]]; then return 0; fi
    if [[ -e $file && ( ! -e $twin || ! $file -ef $target ) ]]; then return 0; fi
  done
  return 1
}

function __kcm_installed {
  emulate -L zsh
  local program=__PROGRAM__
  # The modifier looks a bare name up on PATH.
  [[ -x ${program:c} ]]
}

function __kcm_update {
  if __kcm_installed; then
    __kcm_seen=${KUBECONFIG-} __kcm_gone=
    __kcm_run __PROGRAM__ __hook </dev/null || :
    if [[ $__kcm_taken != $__kcm_calls ]]; then KCM_PROMPT='?'; fi
  elif [[ -z $__kcm_gone ]]; then
    __kcm_gone=1 KCM_PROMPT=
    builtin print -u2 'kcm: kcm is no longer installed, so the prompt shows no context'
  fi
}

# It runs before each command too, since a time limit can pass while the shell
# waits for input.
function __kcm_hook {
  typeset -g __kcm_line=${3-}
  if [[ $__kcm_loading == 1 ]] && __kcm_hidden; then
    builtin print -ru2 "kcm: the alias kcm=${aliases[kcm]} keeps \"kcm use\" from switching this terminal; remove it"
  fi
  if __kcm_stale; then __kcm_update; fi
  __kcm_loading=0
}

# direnv changes the variables at "cd", and a kcm on the same line must not take
# them for its own command's.
function __kcm_chpwd_hook {
  __kcm_read_inputs
  if [[ -n $__kcm_inputs && $__kcm_now != "$__kcm_inputs" ]]; then __kcm_update; fi
}

function kcm { __kcm_run __PROGRAM__ "$@"; }

# Succeeds if an alias leads past that function.
function __kcm_hidden {
  emulate -L zsh -o extended_glob
  builtin alias kcm >/dev/null && [[ $aliases[kcm] != (([A-Za-z0-9_]##=[^\ ]#|noglob|nocorrect)\ ##)#kcm(|\ *) ]]
}

function kcm_prompt {
  local code=$?
  if __kcm_stale && __kcm_installed; then
    command __PROGRAM__ prompt --shell zsh || :
  else
    builtin print -rn -- "$KCM_PROMPT"
  fi
  return $code
}

() {
  emulate -L zsh
  # An alias that only says where the program is has just run it. The function takes its place.
  if __kcm_hidden && [[ $aliases[kcm] == ('kubectl kcm'|*/kcm) && $aliases[kcm] != *' '*/kcm ]]; then builtin unalias kcm; fi
  precmd_functions=(${precmd_functions:#__kcm_hook} __kcm_hook)
  preexec_functions=(${preexec_functions:#__kcm_hook} __kcm_hook)
  chpwd_functions=(${chpwd_functions:#__kcm_chpwd_hook} __kcm_chpwd_hook)
  # "kcm init" has answered the first call already, if this shell is the one that ran it.
  if [[ $sysparams[pid] == __FIRST_PID__ && $$ == __FIRST_PID__ && $__kcm_calls == 0 ]]; then
    __kcm_salt=__FIRST_SALT__
    __kcm_take __REPLIES__/$$-$__kcm_salt
  fi
  # A script has no prompt, so its pin is dealt with now.
  if [[ -z $__kcm_inputs ]] && [[ __PIN__ == 1 || -n $KCM_PIN || $KUBECONFIG == */kcm/pins/* ]]; then __kcm_update; fi
}
