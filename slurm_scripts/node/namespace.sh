# shellcheck shell=bash disable=SC2034
# For a network that is one namespace on each node, with one device. It defines network_join, network_counters and
# network_down, and helpers for the other two functions. It changes no route, rule or setting of the node itself.

: "${joiner:?}" "${state:?}" "${network:?}"
confine=${joiner%/*}/hpcc-study-confine
device=overlay0
helpers=()

in_namespace() { "$joiner" --admin "$state" "$@"; }

# await COMPLAINT COMMAND...: until the command succeeds, for as long as the helpers live.
await() {
  local patience=20
  local deadline=$((SECONDS + patience))
  until "${@:2}"; do
    if ((${#helpers[@]})) && ! kill -0 "${helpers[-1]}" 2>/dev/null; then refuse "$1"; fi
    ((SECONDS <= deadline)) || refuse "$1 within $patience s"
    sleep 0.01
  done
}

# address_of MEMBER: in $address. The namespace has no other route, so the range collides with nothing.
address_of() { address=10.200.$(($1 >> 8)).$(($1 & 255)); }

# The interface that carries the tunnel: the one that the site names, or else the one towards the next node.
find_underlay() {
  : "${member:?}" "${members[*]:?}"
  local next=${members[member % ${#members[@]} + 1]} route fix="set HPCC_STUDY_UNDERLAY under [env] in the site file"
  underlay=${HPCC_STUDY_UNDERLAY:-}
  if [[ $underlay ]]; then
    read -r _ _ _ route _ < <(ip -4 -oneline address show dev "$underlay") ||
      refuse "HPCC_STUDY_UNDERLAY is $underlay, which has no IPv4 address"
    underlay_address=${route%/*}
  elif ((${#members[@]} == 1)); then
    underlay_address=127.0.0.1 underlay_mtu=1500
    return
  else
    read -r route _ < <(getent ahostsv4 "$next") || refuse "$next has no IPv4 address: $fix"
    [[ $(ip -4 route get "$route") =~ \ dev\ ([^ ]+).*\ src\ ([^ ]+) ]] || refuse "there is no route to $next: $fix"
    underlay=${BASH_REMATCH[1]} underlay_address=${BASH_REMATCH[2]}
  fi
  [[ $(ip link show dev "$underlay") =~ \ mtu\ ([0-9]+) ]]
  underlay_mtu=${BASH_REMATCH[1]}
}

# Takes the namespace and the device that the site's prolog has made ($prepared says so), or else makes a
# namespace. Only the process $holder holds that one, so it cannot outlive the job, however the job ends.
make_namespace() {
  local offered=/run/hpcc-study/${SLURM_JOB_ID:-none}/${network%-*}
  find_underlay
  prepared=''
  if [[ -e $offered/net ]]; then
    ln -s "$offered"/* "$state"
    prepared=", in a user namespace from the site's prolog"
    return
  fi
  # shellcheck disable=SC2016
  read -r holder < <(exec "$confine" --pdeathsig KILL unshare --net sh -c 'echo $$; exec sleep infinity') ||
    refuse "this takes CAP_SYS_ADMIN and CAP_NET_ADMIN, or a prolog that makes $offered (see docs/reference/networks.md)"
  helpers+=("$holder")
  ln -s "/proc/$holder/ns/net" "$state/net"
}

# take_namespace PID: uses the namespace of a container that another system has put on its network.
take_namespace() {
  [[ -e /proc/$1/ns/net ]] || refuse "its container's process was not found"
  ln -s "/proc/$1/ns/net" "$state/net"
  in_namespace ip -batch - <<<"link set lo up
    route replace local 127.0.0.1 dev lo src 127.0.0.2 table local"
  read -r _ _ _ card _ < <(in_namespace ip -4 -oneline address show dev "$device")
  card=${card%/*}
  [[ $(in_namespace ip link show dev "$device") =~ \ mtu\ ([0-9]+) ]]
  mtu=${BASH_REMATCH[1]}
}

# raise_device BYTES: the tunnel adds that many to each packet, which must still fit the underlay.
# With no IPv6 address the device is silent, so that its counters show the ranks' traffic alone.
# Callers on the loopback come from 127.0.0.2, so that no closed connection blocks the port of a PMIx relay.
raise_device() {
  mtu=$((underlay_mtu - $1))
  address_of "$member"
  in_namespace ip link set "$device" addrgenmode none 2>/dev/null || true # a kernel without IPv6 refuses
  in_namespace ip -batch - <<<"link set lo up
    route replace local 127.0.0.1 dev lo src 127.0.0.2 table local
    address add $address/16 dev $device
    link set $device mtu $mtu up"
}

name_members() {
  local peer
  {
    echo "127.0.0.1 localhost"
    for peer in "${!members[@]}"; do
      address_of "$peer"
      echo "$address member$peer ${members[peer]}"
    done
  } >"$state/hosts"
}

# RDMA takes no notice of network namespaces, so MPI is held to TCP, where it finds only our device.
network_join() {
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp
  unset OMPI_MCA_btl_tcp_if_include OMPI_MCA_btl_tcp_if_exclude
  exec "$joiner" "$state" "$@"
}

network_counters() {
  local counters
  counters=$(in_namespace cat /proc/self/net/dev | sed -n "s/^ *$device://p")
  [[ $counters ]] || refuse "its device has gone"
  read -ra counters <<<"$counters"
  echo "${counters[0]} ${counters[8]} $((counters[1] + counters[9]))"
}

network_down() {
  if ((${#helpers[@]})); then kill -KILL "${helpers[@]}"; fi
}
