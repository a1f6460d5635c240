# shellcheck shell=bash disable=SC2034
# A job's keys, which live in the array `key` and pass only through pipes: a here-string may be a file on disk.
# Each node keeps them in a mount namespace of its own, which the kernel removes with its last process.

declare -gA key

refuse() {
  echo "$*" >&2
  exit 1
}

new_key() { head -c 32 /dev/urandom | base64; }

# Prints all keys as one line of NAME=VALUE.
print_keys() {
  local name
  for name in "${!key[@]}"; do printf '%s=%s ' "$name" "${key[$name]}"; done
  echo
}

# take_keys LINE
take_keys() {
  local pairs pair
  read -ra pairs < <(echo "$1")
  for pair in "${pairs[@]}"; do key[${pair%%=*}]=${pair#*=}; done
}

# Sets $munge to the options that reach the cluster's MUNGE daemon.
find_munge() {
  munge=()
  if [[ $(scontrol show config) =~ AuthInfo\ *=[^$'\n']*socket=([^,$'\n']+) ]]; then
    munge=("--socket=${BASH_REMATCH[1]}")
  fi
}

# seal_keys NODES: a line for each node. Slurm does not encrypt what it carries, so MUNGE does, for this user alone.
seal_keys() {
  local node
  if (($1 == 1)); then
    echo "0 plain $(print_keys)" # It does not leave the node.
    return
  fi
  for ((node = 0; node < $1; node++)); do
    printf '%s sealed ' "$node"
    print_keys | munge "${munge[@]}" --restrict-uid="$UID" --cipher=aes128 ||
      refuse "the keys cannot be sent to the other nodes, as MUNGE does not answer"
  done
}

# Reads this node's line of seal_keys.
unseal_keys() {
  local node form text
  local -r own=${HPCC_STUDY_NODE_INDEX:-${SLURM_NODEID:-0}} # A user's secure job has only Slurm's.
  while read -r node form text && [[ $node != "$own" ]]; do :; done
  [[ $form ]] || refuse "the keys did not arrive"
  if [[ $form != plain ]]; then
    text=$(echo "$text" | unmunge "${munge[@]}" --no-output --output=/dev/stdout) ||
      refuse "MUNGE did not accept the keys"
  fi
  take_keys "$text"
}

# util_linux TOOL: prints the program to use for the options of setpriv or unshare that RHEL 8's lack.
util_linux() { command -v hpcc-study-confine || echo "$1"; }

# Sets $private to the command that gives a process its own mounts, and $entry to what nsenter needs to follow it.
find_private() {
  private=(unshare --mount --propagation=slave) entry=--mount
  if "${private[@]}" true 2>/dev/null; then return 0; fi
  private=("$(util_linux unshare)" --map-current-user --keep-caps "${private[@]}")
  entry=--user,--preserve-credentials,--mount
  "${private[@]}" true || refuse "it needs user namespaces, and either a C compiler or util-linux 2.35"
}

# note_step NAME: the time since the last step, as a line of the file $steps.
note_step() {
  local now=${EPOCHREALTIME:-$(date +%s%6N)}
  now=${now//[^0-9]/}
  if [[ ${1:-} ]]; then
    local -r took=$((now - step_began))
    printf 'metric\tstep_%s_s\t%d.%06d\n' "$1" $((took / 1000000)) $((took % 1000000)) >>"${steps:-/dev/null}"
  fi
  step_began=$now
}
