#!/bin/bash
# Usage: network_host.sh NETWORK ID JOINER, on each node, for as long as the job lasts.
# Runs the functions of a network's script. The job sends lines on standard input, and gets these answers:
#   NODE...           ok CARD          CARD is what the other nodes must know of this one, such as its address
#   card MEMBER CARD  (none)
#   connect           ok DESCRIPTION
#   prove             ok DESCRIPTION   see proof.sh
#   proved            ok FACTS         the values of $site_setup_s and $keeps_fabric, which a script may set
#   counters          ok RECEIVED SENT PACKETS
# The end of its input takes the network down. Once anything fails, the answer is: failed REASON
# shellcheck disable=SC2034

# shellcheck source=slurm_scripts/node/runtime.sh
source "${BASH_SOURCE[0]%/*}/runtime.sh"
# shellcheck source=slurm_scripts/node/proof.sh
source "${BASH_SOURCE[0]%/*}/proof.sh"
network=$1 network_id=$2 joiner=$3 member=$((HPCC_STUDY_NODE_INDEX + 1)) card='' description='' cards=()
PATH=$PATH:/usr/sbin:/sbin

answer() { echo "$1 ${2//$'\n'/ }" >&3; }

refuse() {
  echo "$*" >&2
  exit 1
}

leave() {
  local status=$?
  set +e
  trap '' TERM INT PIPE
  ((status == 0)) || answer failed "on ${members[member]}: $(tail -n 3 "$state/log" | tail -c 500 | grep . || echo "exit status $status")"
  end_proof
  ! declare -F network_down >/dev/null || network_down
  rm -rf "$state"
  exit 0
}

exec 3>&1 4<&0 </dev/null
read -r -u 4 -a names
members=('' "${names[@]}")
unset 'members[0]'
find_state
mkdir "$state" && exec >"$state/log" 2>&1 || exit
trap leave EXIT
trap 'refuse "it was ended by a signal"' TERM INT
set -e -o pipefail

load_network
for function in network_{up,connect,join,counters,down}; do
  declare -F "$function" >/dev/null || refuse "its script has no function $function"
done
network_up
answer ok "$card"

while read -r -u 4 order number text; do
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
    answer ok "site_setup_s=${site_setup_s:-} keeps_fabric=${keeps_fabric:-}"
    ;;
  counters)
    text=$(network_counters)
    answer ok "$text"
    ;;
  esac
done
