#!/bin/bash
# Usage: member.sh NETWORK ID JOINER, as one task on each node, for as long as the job lasts.
# Runs the functions of a network's script. The job sends commands on standard input, and gets these answers:
#   (at the start)    ok MEMBER CARD          CARD is what the other nodes must know of this one, such as its address
#   card MEMBER CARD  (none)
#   connect           ok MEMBER DESCRIPTION
#   prove             ok MEMBER DESCRIPTION   see proof.sh
#   proved            ok MEMBER
#   counters          ok MEMBER RECEIVED SENT PACKETS
#   down              (none)
# Once anything fails, the answer is: failed MEMBER REASON
# shellcheck disable=SC2034

# shellcheck source=slurm_scripts/node/runtime.sh
source "${BASH_SOURCE[0]%/*}/runtime.sh"
# shellcheck source=slurm_scripts/node/proof.sh
source "${BASH_SOURCE[0]%/*}/proof.sh"
network=$1 network_id=$2 joiner=$3 member=$((SLURM_NODEID + 1)) card='' description='' cards=()
PATH=$PATH:/usr/sbin:/sbin

answer() { echo "$1 $member ${2//$'\n'/ }" >&3; }

refuse() {
  echo "$*" >&2
  exit 1
}

leave() {
  local status=$?
  set +e
  trap '' TERM INT PIPE
  ((status == 0)) || answer failed "on $SLURMD_NODENAME: $(tail -n 3 "$state/log" | tail -c 500 | grep . || echo "exit status $status")"
  end_proof
  ! declare -F network_down >/dev/null || network_down
  rm -rf "$state"
  exit 0
}

exec 3>&1 4<&0 </dev/null
if ! said=$(make_job_folder 2>&1); then
  answer failed "on $SLURMD_NODENAME: $said"
  exit 0
fi
find_state
mkdir "$state" && exec >"$state/log" 2>&1 || exit
trap leave EXIT
trap 'refuse "it was ended by a signal"' TERM INT
set -e -o pipefail

mapfile -t -O 1 members < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
load_network
for function in network_{up,connect,join,counters,down}; do
  declare -F "$function" >/dev/null || refuse "its script has no function $function"
done
network_up
answer ok "$card"

while read -r -u 4 order number text && [[ $order != down ]]; do
  case $order in
  card) cards[number]=$text ;;
  connect)
    network_connect
    answer ok "$description"
    ;;
  prove)
    begin_proof
    touch "$state/ready"
    answer ok "$description"
    ;;
  proved)
    end_proof
    answer ok ''
    ;;
  counters)
    text=$(network_counters)
    answer ok "$text"
    ;;
  esac
done
