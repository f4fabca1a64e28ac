# kcm for bash 3.2 and later. Load it with: eval "$(kcm init bash)"
# shellcheck shell=bash disable=SC2030,SC2031,SC2050

: "${__kcm_calls:=0}" "${__kcm_salt:=$RANDOM$RANDOM}" "${__kcm_seen=${KUBECONFIG-}}"
: "${__kcm_reply=}" "${__kcm_until:=0}" "${__kcm_process:=0}" "${__kcm_epoch:=0}" "${KCM_PROMPT=}"
__kcm_loading=1 __kcm_inputs='' __kcm_gone=''

# Runs a program, then takes on the state that it left in the reply file.
__kcm_run() {
  local self=${BASHPID:-$$} subshell=0 scoped=0 code=0 reply request
  if [[ $self != "$$" || $BASH_SUBSHELL != 0 ]]; then subshell=1 self=$self-$RANDOM; fi
  if [[ ${KUBECONFIG-} != "$__kcm_seen" ]] && __kcm_scoped; then scoped=1; fi
  __kcm_calls=$((__kcm_calls + 1))
  reply=__REPLIES__/$self-$__kcm_salt
  request="version=2 shell=bash pid=$$ subshell=$subshell flags=$- scoped=$scoped"
  KCM_SHELL="$request loading=$__kcm_loading pin=__PIN__ nonce=$__kcm_calls reply=$reply" command "$@" || code=$?
  __kcm_take "$reply" || code=1
  return "$code"
}

# Reads a reply to the latest call, if there is one. It fails if a variable cannot be set.
__kcm_take() {
  local field value code=0 fields=()
  [[ -f $1 ]] || return 0
  while IFS= builtin read -r -d '' field; do fields[${#fields[@]}]=$field; done <"$1"
  [[ ${fields[0]-} == version=2 && ${fields[1]-} == "nonce=$__kcm_calls" ]] || return 0
  __kcm_watches=()
  for field in "${fields[@]}"; do
    value=${field#*=}
    case $field in
    set=*) export "${value?}" || code=1 ;;
    unset=*) unset -v "$value" || code=1 ;;
    prompt=*) KCM_PROMPT=$value ;;
    now=*) __kcm_epoch=$((value - SECONDS)) ;;
    until=*) __kcm_until=$value ;;
    process=*) __kcm_process=$value ;;
    watch=* | twin=* | target=*) __kcm_watches[${#__kcm_watches[@]}]=$value ;;
    esac
  done
  __kcm_read_inputs
  __kcm_seen=${KUBECONFIG-} __kcm_reply=$1 __kcm_inputs=$__kcm_now __kcm_taken=$__kcm_calls

  # A time limit can pass while the shell waits for input. PS0 is the only place
  # to look before the command runs that is not a trap.
  # shellcheck disable=SC2016
  field='$(${__kcm_calls+__kcm_hook})'
  if [[ ${PS0-} == *"$field"* ]]; then PS0=${PS0/"$field"/}; fi
  if [[ $__kcm_until != 0 ]] && shopt -q promptvars; then PS0=${PS0-}$field; fi
  return "$code"
}

# Succeeds in "KUBECONFIG=x kcm", where the variable hides the shell's own.
# Before 4.2 bash cannot tell, and taking it for so is the safe side.
__kcm_scoped() (
  if declare -g KUBECONFIG=kcm 2>/dev/null; then [[ ${KUBECONFIG-} != kcm ]]; fi
)

# Joins the variables that a reply depends on.
__kcm_read_inputs() {
  __kcm_now="${KUBECONFIG-}|${KUBE_CONFIG_PATH-}|${KCM_PIN-}|${KCM_CONFIG-}|${KCM_PROMPT_FORMAT-}|${NO_COLOR-}"
}

__kcm_stale() {
  local i file twin target
  __kcm_read_inputs
  [[ -f $__kcm_reply && $__kcm_now == "$__kcm_inputs" ]] || return 0
  if ((__kcm_until && ${EPOCHSECONDS:-__kcm_epoch + SECONDS} >= __kcm_until)); then return 0; fi
  if ((__kcm_process)) && ! builtin kill -0 "$__kcm_process" 2>/dev/null; then return 0; fi
  for ((i = 0; i < ${#__kcm_watches[@]}; i += 3)); do
    file=${__kcm_watches[i]} twin=${__kcm_watches[i + 1]} target=${__kcm_watches[i + 2]}
    if [[ $file -nt $twin || $file -ot $twin || -e $file && ! $file -ef $target ]]; then return 0; fi
    # bash 3 compares whole seconds, so a file as old as the reply may have changed since.
    if [[ ${BASH_VERSINFO[0]} == 3 && ! $file -nt $__kcm_reply && ! $file -ot $__kcm_reply ]]; then return 0; fi
  done
  return 1
}

__kcm_installed() { builtin type -P __PROGRAM__ >/dev/null; }

__kcm_update() {
  if __kcm_installed; then
    __kcm_seen=${KUBECONFIG-} __kcm_gone=''
    __kcm_run __PROGRAM__ __hook </dev/null || :
    if [[ ${__kcm_taken-} != "$__kcm_calls" ]]; then KCM_PROMPT='?'; fi
  elif [[ -z $__kcm_gone ]]; then
    __kcm_gone=1 KCM_PROMPT=''
    builtin printf 'kcm: kcm is no longer installed, so the prompt shows no context\n' >&2
  fi
}

__kcm_hook() {
  local code=$?
  if [[ $__kcm_loading == 1 ]] && __kcm_hidden; then
    builtin printf 'kcm: the alias kcm=%s keeps "kcm use" from switching this terminal; remove it\n' "$__kcm_alias" >&2
  fi
  if __kcm_stale; then __kcm_update; fi
  __kcm_loading=0
  return "$code"
}

# It runs after the other hooks, since one such as direnv's may change KUBECONFIG.
__kcm_last_hook() {
  local code=$?
  __kcm_read_inputs
  if [[ $__kcm_now != "$__kcm_inputs" && ${__kcm_taken-} == "$__kcm_calls" ]]; then __kcm_update; fi
  return "$code"
}

function kcm { __kcm_run __PROGRAM__ "$@"; }

# Succeeds if an alias leads past that function, and leaves its text in __kcm_alias.
__kcm_hidden() {
  local harmless='^([A-Za-z0-9_]+=[^ ]* +)*kcm( |$)'
  builtin alias kcm >/dev/null 2>&1 || return 1
  __kcm_alias=$(builtin alias kcm)
  eval "__kcm_alias=${__kcm_alias#*=}"
  ! [[ $__kcm_alias =~ $harmless ]]
}

# An alias that only says where the program is has just run it. The function takes its place.
if __kcm_hidden && [[ $__kcm_alias == 'kubectl kcm' || $__kcm_alias == */kcm && $__kcm_alias != *' '* ]]; then builtin unalias kcm; fi

function kcm_prompt {
  local code=$?
  if __kcm_stale && __kcm_installed; then
    command __PROGRAM__ prompt --shell bash || :
  else
    builtin printf '%s' "$KCM_PROMPT"
  fi
  return "$code"
}

# PROMPT_COMMAND is a string or, since bash 5.1, perhaps an array.
# If it is exported, it reaches shells without these functions. There each call expands to nothing.
# shellcheck disable=SC2016,SC2128,SC2178
if [[ ${PROMPT_COMMAND[*]-} != *__kcm_hook* ]]; then PROMPT_COMMAND='${__kcm_calls+__kcm_hook}'${PROMPT_COMMAND:+;$PROMPT_COMMAND}; fi
# shellcheck disable=SC2016,SC2128,SC2178,SC2179
if [[ ${PROMPT_COMMAND[*]} == *__kcm_last_hook* ]]; then
  :
elif [[ -n ${PROMPT_COMMAND[1]-} ]]; then
  PROMPT_COMMAND+=('${__kcm_calls+__kcm_last_hook}')
else
  PROMPT_COMMAND+=$'\n''${__kcm_calls+__kcm_last_hook}'
fi

# "kcm init" has answered the first call already, if this shell is the one that ran it.
if [[ $$ == __FIRST_PID__ && $BASH_SUBSHELL == 0 && $__kcm_calls == 0 ]]; then
  __kcm_salt=__FIRST_SALT__
  __kcm_take __REPLIES__/$$-"$__kcm_salt" || :
fi
# A script has no prompt, so its pin is dealt with now.
if [[ -z $__kcm_inputs ]] && [[ __PIN__ == 1 || -n ${KCM_PIN-} || ${KUBECONFIG-} == */kcm/pins/* ]]; then __kcm_update; fi
