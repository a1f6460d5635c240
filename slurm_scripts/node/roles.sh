#!/bin/bash
# Usage: roles.sh STEP ROLES RANK_COMMAND..., as the launcher of a benchmark with several roles.
# Starts each role once the one before is ready, and ends them all when the timed one has ended.
#
# `bash STEP NODE COMMAND...` runs a command on a node, which counts from 0. ROLES holds a line for each role:
#   role NAME NODE READY timed|helps PROGRAM [ARGUMENT...]
# The timed role prints where we do. Any other prints to launch-role-NAME.log.
# shellcheck disable=SC2329 # ROLES calls the functions.
step=$1 roles=$2 rank_command=("${@:3:6}")
declare -A log_of name_of node_of
unset HPCC_STUDY_APPLICATION
export HPCC_STUDY_KIND=plain

finish() {
  local node
  trap '' TERM
  for node in $(printf '%s\n' "${node_of[@]}" | sort -u); do
    bash "$step" "$node" touch "$HPCC_STUDY_TMP/stop-$HPCC_STUDY_STEP" &
  done
  [[ ! ${timed:-} ]] || kill "$timed" 2>/dev/null
  wait
  exit "$1"
}

# fail ROLE PROBLEM
fail() {
  local said
  said=$(grep -avE '^(hpcc-study|srun|slurmstepd): ' "${log_of[$1]}" | tail -n 2 | cut -c -200 | tr '\t\n' '  ')
  printf 'role_problem\tthe %s %s. %s\n' "$1" "$2" "${said:+Its last output: $said}" >>launch.txt
  finish 1
}

# Sets $status once the timed role has ended. Any other role may end too, but only with success.
check_roles() {
  local pid ended
  for pid in "${!name_of[@]}"; do
    ! kill -0 "$pid" 2>/dev/null || continue
    wait "$pid"
    ended=$?
    if [[ $pid == "${timed:-}" ]]; then
      status=$ended timed=''
    elif ((ended)); then
      fail "${name_of[$pid]}" "ended with exit status $ended"
    fi
    unset "name_of[$pid]"
  done
}

# await ROLE PATTERN WHAT
await() {
  local pid=$! runs
  until runs=${name_of[$pid]:-} && grep -aqE -e "$2" "${log_of[$1]}"; do
    [[ $runs ]] || fail "$1" "ended before it $3"
    sleep 0.05 # With `read -t`, a trap would run inside it, where its time-out can cut the trap short.
    check_roles
  done
}

role() {
  local address program=("${@:5}")
  local command=("${rank_command[@]}" "${program[@]/#/+}")
  starting=$1 log_of[$1]=launch-role-$1.log
  export HPCC_STUDY_PLACE=$2
  if [[ $4 == timed ]]; then
    log_of[$1]=output.log
    HPCC_STUDY_ROLE=$1 bash "$step" "$2" "${command[@]}" &
    timed=$!
  else
    node_of[$1]=$2
    : >"${log_of[$1]}"
    HPCC_STUDY_ROLE=$1 HPCC_STUDY_HELPS=yes bash "$step" "$2" "${command[@]}" >>"${log_of[$1]}" 2>&1 &
  fi
  name_of[$!]=$1
  await "$1" '^hpcc-study: address ' "had started"
  address=$(grep -am 1 '^hpcc-study: address ' "${log_of[$1]}")
  export "HPCC_STUDY_ADDRESS_$1=${address##* }"
  awaited=$3
  [[ ! $3 ]] || await "$1" "$3" "was ready"
  starting='' awaited=''
}

trap '[[ ! $starting ]] || fail "$starting" "was not ready within the time limit${awaited:+: no line matched $awaited}"; finish 1' TERM
eval "$roles"
while [[ ! ${status:-} ]]; do
  wait -n
  check_roles
done
finish "$status"
