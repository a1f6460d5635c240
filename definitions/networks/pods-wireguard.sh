# shellcheck shell=bash disable=SC2034
# The same pod network, whose nodes route its traffic through WireGuard, as Calico does.
# Needs: root, the embedded cluster, and without the kernel's module, access to /dev/net/tun

# shellcheck source=slurm_scripts/node/pod_network.sh
source "${lib:?}/pod_network.sh"
# shellcheck source=slurm_scripts/node/wireguard.sh
source "$lib/wireguard.sh"
proof=encrypted

network_up() {
  join_pod
  make_wireguard
  wg genkey | "${control[@]}" set "$born_as" private-key /dev/stdin
  ip link set "$born_as" mtu $((underlay_mtu - 80)) up
  in_namespace ip link set "$device" mtu $((underlay_mtu - 80))
  await "WireGuard opened no port" listens
  card+=" $("${control[@]}" show "$born_as" public-key) $underlay_address:$port"
  description="a pod network over $description, MTU $((underlay_mtu - 80))"
}

network_connect() {
  : "${cards[*]:?}"
  local peer key endpoint
  for peer in "${!cards[@]}"; do
    if ((peer == member)); then continue; fi
    read -r address key endpoint <<<"${cards[peer]}"
    "${control[@]}" set "$born_as" peer "$key" endpoint "$endpoint" allowed-ips "$address/32"
    ip route add "$address/32" dev "$born_as"
  done
  name_members
}

network_down() {
  if [[ ${born_as:-} ]]; then ip link delete "$born_as"; fi
  leave_pod
}
