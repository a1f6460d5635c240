# shellcheck shell=bash disable=SC2034
# A namespace on each node, joined by a VXLAN that has the job's own identifier. Nothing is encrypted.
# Needs: CAP_SYS_ADMIN to make a network namespace, CAP_NET_ADMIN to make its VXLAN device, and UDP port 4789 open between the nodes

# shellcheck source=slurm_scripts/node/namespace.sh
source "${lib:?}/namespace.sh"

mac_of() { printf -v mac '02:00:00:00:%02x:%02x' $(($1 >> 8)) $(($1 & 255)); }

network_up() {
  : "${network_id:?}"
  make_namespace
  # The device is made inside, but its UDP socket stays in the node's own namespace.
  if [[ ! $prepared ]]; then
    ip link add "$device" netns "$holder" type vxlan id "$network_id" dstport 4789 nolearning
  fi
  mac_of "$member"
  in_namespace ip link set "$device" address "$mac"
  raise_device 50
  card=$underlay_address
  description="VXLAN, MTU $mtu$prepared"
}

# Every member is known, so nothing is flooded or learnt, and no launch waits for ARP.
network_connect() {
  : "${cards[*]:?}"
  local peer forwarding='' neighbours=''
  for peer in "${!cards[@]}"; do
    if ((peer == member)); then continue; fi
    mac_of "$peer"
    address_of "$peer"
    forwarding+="fdb add $mac dev $device dst ${cards[peer]} self permanent"$'\n'
    neighbours+="neighbour add $address lladdr $mac dev $device nud permanent"$'\n'
  done
  in_namespace bridge -batch - <<<"$forwarding"
  in_namespace ip -batch - <<<"$neighbours"
  name_members
}
