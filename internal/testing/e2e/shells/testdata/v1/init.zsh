# kcm for zsh. Load it with: eval "$(kcm init zsh)"

zmodload -F zsh/system p:sysparams
zmodload -F zsh/datetime p:EPOCHSECONDS
typeset -g __kcm_calls=${__kcm_calls:-0} __kcm_salt=${__kcm_salt:-$RANDOM$RANDOM} __kcm_until=${__kcm_until:-0}
typeset -g __kcm_seen=${__kcm_seen-${KUBECONFIG-}} __kcm_reply=${__kcm_reply-} KCM_PROMPT=${KCM_PROMPT-}
typeset -g __kcm_line=${__kcm_line-}
typeset -ga __kcm_watches precmd_functions preexec_functions

# Runs a program, then takes on the state that it left in the reply file.
function __kcm_run {
  emulate -L zsh
  local self=$sysparams[pid] scoped=0 code=0 file field
  local -a fields
  # zsh cannot tell "KUBECONFIG=x kcm" from an export just before, so the command
  # line decides. Where there is none, taking it for the first is the safe side.
  if [[ $KUBECONFIG != "$__kcm_seen" && $__kcm_line != *export\ KUBECONFIG=* ]]; then scoped=1; fi
  __kcm_calls=$((__kcm_calls + 1))
  file=__REPLIES__/$self-$__kcm_salt
  KCM_SHELL=zsh:$$:$((self != $$)):${-}:${scoped}:${__kcm_calls}:$file command "$@" || code=$?
  [[ -f $file ]] || return $code
  while IFS= builtin read -r -d '' field; do fields+=("$field"); done <$file
  [[ $fields[1] == $__kcm_calls ]] || return $code

  if [[ -n $fields[2] ]]; then export KUBECONFIG=$fields[2]; else unset KUBECONFIG; fi
  if [[ -n $fields[3] ]]; then export KCM_PIN=$fields[3]; else unset KCM_PIN; fi
  KCM_PROMPT=$fields[4] __kcm_until=$fields[6] __kcm_seen=$fields[2] __kcm_reply=$file
  __kcm_watches=("${(@)fields[7,-1]}")
  return $code
}

function __kcm_stale {
  emulate -L zsh
  local file twin
  [[ -f $__kcm_reply && $KUBECONFIG == "$__kcm_seen" ]] || return 0
  if ((__kcm_until && EPOCHSECONDS >= __kcm_until)); then return 0; fi
  for file twin in $__kcm_watches; do
    if [[ $file -nt $twin || $file -ot $twin || -e $file && ! -e $twin || ! -e $file && -e $twin ]]; then return 0; fi
  done
  return 1
}

# It runs before each command too, since a time limit can pass while the shell
# waits for input.
function __kcm_hook {
  typeset -g __kcm_line=${3-}
  if __kcm_stale; then
    __kcm_seen=${KUBECONFIG-}
    __kcm_run __PROGRAM__ __hook </dev/null || :
  fi
}

function kcm { __kcm_run __PROGRAM__ "$@"; }

function kcm_prompt {
  local code=$?
  if __kcm_stale; then command __PROGRAM__ prompt --shell zsh || :; else builtin print -rn -- "$KCM_PROMPT"; fi
  return $code
}

() {
  emulate -L zsh
  precmd_functions=(${precmd_functions:#__kcm_hook} __kcm_hook)
  preexec_functions=(${preexec_functions:#__kcm_hook} __kcm_hook)
  # An inherited pin is copied at once, so that the two shells part ways.
  if [[ -z $__kcm_reply && $KUBECONFIG == */kcm/pins/* ]]; then __kcm_hook; fi
}
