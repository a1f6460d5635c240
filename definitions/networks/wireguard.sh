# shellcheck shell=bash disable=SC2034
# A namespace on each node, joined by WireGuard: the kernel's where it exists, else wireguard-go.
# Needs: CAP_SYS_ADMIN to make a network namespace, CAP_NET_ADMIN to make its WireGuard device (without the kernel's module, also access to /dev/net/tun), and UDP open between the nodes

# shellcheck source=slurm_scripts/node/namespace.sh
source "${lib:?}/namespace.sh"
# shellcheck source=slurm_scripts/node/wireguard.sh
source "$lib/wireguard.sh"
proof=encrypted

network_up() {
  command -v wg >/dev/null || refuse "wg is not installed (package wireguard-tools)"
  make_namespace
  control=(in_namespace wg) control_name=$device description="the kernel's WireGuard"
  if [[ ! $prepared ]]; then
    make_wireguard
    if [[ ! ${daemon:-} ]]; then control=(in_namespace wg) control_name=$device; fi
    ip link set "$born_as" netns "$holder" name "$device" || { ip link delete "$born_as" && false; }
  fi
  # The private key exists only in this pipe and in the device.
  wg genkey | "${control[@]}" set "$control_name" private-key /dev/stdin
  raise_device 80
  await "WireGuard opened no port" listens
  card="$("${control[@]}" show "$control_name" public-key) $underlay_address:$port"
  description+=", MTU $mtu$prepared"
}

network_connect() {
  : "${cards[*]:?}"
  local peer peers=()
  for peer in "${!cards[@]}"; do
    if ((peer == member)); then continue; fi
    address_of "$peer"
    peers+=(peer "${cards[peer]% *}" endpoint "${cards[peer]#* }" allowed-ips "$address/32")
  done
  if ((${#peers[@]})); then "${control[@]}" set "$control_name" "${peers[@]}"; fi
  name_members
}
