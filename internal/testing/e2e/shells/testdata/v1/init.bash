# kcm for bash 3.2 and later. Load it with: eval "$(kcm init bash)"
# shellcheck shell=bash disable=SC2030,SC2031

: "${__kcm_calls:=0}" "${__kcm_salt:=$RANDOM$RANDOM}" "${__kcm_seen=${KUBECONFIG-}}"
: "${__kcm_reply=}" "${__kcm_until:=0}" "${__kcm_epoch:=0}" "${KCM_PROMPT=}"

# Runs a program, then takes on the state that it left in the reply file.
__kcm_run() {
  local self=${BASHPID:-$$} subshell=0 scoped=0 code=0 reply field fields
  if [[ $self != "$$" || $BASH_SUBSHELL != 0 ]]; then subshell=1 self=$self-$RANDOM; fi
  if [[ ${KUBECONFIG-} != "$__kcm_seen" ]] && __kcm_scoped; then scoped=1; fi
  __kcm_calls=$((__kcm_calls + 1))
  reply=__REPLIES__/$self-$__kcm_salt
  KCM_SHELL=bash:$$:$subshell:$-:$scoped:$__kcm_calls:$reply command "$@" || code=$?
  [[ -f $reply ]] || return "$code"
  fields=()
  while IFS= builtin read -r -d '' field; do fields[${#fields[@]}]=$field; done <"$reply"
  [[ ${fields[0]-} == "$__kcm_calls" ]] || return "$code"

  if [[ -n ${fields[1]} ]]; then export KUBECONFIG=${fields[1]} || code=1; else unset KUBECONFIG || code=1; fi
  if [[ -n ${fields[2]} ]]; then export KCM_PIN=${fields[2]}; else unset KCM_PIN; fi
  KCM_PROMPT=${fields[3]} __kcm_epoch=$((fields[4] - SECONDS)) __kcm_until=${fields[5]}
  __kcm_seen=${fields[1]} __kcm_reply=$reply __kcm_fields=("${fields[@]}")

  # A time limit can pass while the shell waits for input. PS0 is the only place
  # to look before the command runs that is not a trap.
  # shellcheck disable=SC2016
  field='$(__kcm_hook)'
  if [[ ${PS0-} == *"$field"* ]]; then PS0=${PS0/"$field"/}; fi
  if [[ $__kcm_until != 0 ]] && shopt -q promptvars; then PS0=${PS0-}$field; fi
  return "$code"
}

# Succeeds in "KUBECONFIG=x kcm", where the variable hides the shell's own.
# Before 4.2 bash cannot tell, and taking it for so is the safe side.
__kcm_scoped() (
  if declare -g KUBECONFIG=kcm 2>/dev/null; then [[ ${KUBECONFIG-} != kcm ]]; fi
)

__kcm_stale() {
  local i file twin
  [[ -f $__kcm_reply && ${KUBECONFIG-} == "$__kcm_seen" ]] || return 0
  if ((__kcm_until && ${EPOCHSECONDS:-__kcm_epoch + SECONDS} >= __kcm_until)); then return 0; fi
  for ((i = 6; i < ${#__kcm_fields[@]}; i += 2)); do
    file=${__kcm_fields[i]} twin=${__kcm_fields[i + 1]}
    if [[ $file -nt $twin || $file -ot $twin ]]; then return 0; fi
    # bash 3 compares whole seconds, so a file as old as the reply may have changed since.
    if [[ ${BASH_VERSINFO[0]} == 3 && ! $file -nt $__kcm_reply && ! $file -ot $__kcm_reply ]]; then return 0; fi
  done
  return 1
}

__kcm_hook() {
  local code=$?
  if __kcm_stale; then
    __kcm_seen=${KUBECONFIG-}
    __kcm_run __PROGRAM__ __hook </dev/null || :
  fi
  return "$code"
}

function kcm { __kcm_run __PROGRAM__ "$@"; }

function kcm_prompt {
  local code=$?
  if __kcm_stale; then command __PROGRAM__ prompt --shell bash || :; else builtin printf '%s' "$KCM_PROMPT"; fi
  return "$code"
}

if [[ ${PROMPT_COMMAND[*]-} != *__kcm_hook* ]]; then
  # shellcheck disable=SC2128,SC2178
  PROMPT_COMMAND="__kcm_hook${PROMPT_COMMAND:+;$PROMPT_COMMAND}"
fi

# An inherited pin is copied at once, so that the two shells part ways.
if [[ -z $__kcm_reply && ${KUBECONFIG-} == */kcm/pins/* ]]; then __kcm_run __PROGRAM__ __hook </dev/null || :; fi
