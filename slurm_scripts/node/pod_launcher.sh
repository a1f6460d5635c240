#!/bin/bash
# Usage: pod_launcher.sh mpi COMMAND...         run mpirun in the first pod, and its daemons in the others
#        pod_launcher.sh plain PPN COMMAND...   run PPN copies of the command in each pod
# Inside a pod:
#        pod_launcher.sh agent HOST COMMAND...  stands in for ssh: it leaves the command for us to fetch
#        pod_launcher.sh fetch HOST
#        pod_launcher.sh copies FIRST PPN COMMAND...
#        pod_launcher.sh interface ADDRESS      prints the interface that leads there, and its MTU
me=${BASH_SOURCE[0]} order=$HPCC_STUDY_TMP/order-${HPCC_STUDY_STEP:-}-$2 status=0
step() { bash "${me%/*}/pod_step.sh" "$@"; }
await_all() {
  local pid
  for pid in "${started[@]}"; do wait "$pid" || status=$?; done
  exit "$status"
}
read -ra addresses <<<"${POD_ADDRESSES:-}"

case $1 in
mpi)
  for ((node = 1; node < ${#addresses[@]}; node++)); do
    { command=$(step 0 bash "$me" fetch "${addresses[node]}") && step "$node" bash -c "$command"; } &
  done
  step 0 "${@:2}" && wait
  ;;
plain)
  for node in "${!addresses[@]}"; do
    step "$node" bash "$me" copies $((node * $2)) "${@:2}" &
    started+=("$!")
  done
  await_all
  ;;
agent) echo "${*:3}" >"$order.new" && mv "$order.new" "$order" ;;
fetch)
  until cat "$order" 2>/dev/null; do ((SECONDS < 120)) && sleep 0.01 || exit; done
  ;;
copies)
  for ((rank = $2; rank < $2 + $3; rank++)); do
    SLURM_PROCID=$rank "${@:4}" &
    started+=("$!")
  done
  await_all
  ;;
interface)
  IFS=. read -r a b c d <<<"$2"
  longest=-1
  while read -r name target _ _ _ _ _ mask _; do
    [[ $name != Iface ]] || continue
    ((((a | b << 8 | c << 16 | d << 24) & 0x$mask) == 0x$target && 0x$mask > longest)) || continue
    longest=$((0x$mask)) found=$name
  done </proc/net/route
  echo "${found:=lo} $(<"/sys/class/net/$found/mtu")" /sys/class/net/*
  ;;
esac
