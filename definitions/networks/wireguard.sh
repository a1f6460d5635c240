# shellcheck shell=bash disable=SC2034,SC2154
# A namespace on each node, joined by WireGuard: the kernel's where it exists, else wireguard-go.
# Needs: CAP_SYS_ADMIN to make a network namespace, CAP_NET_ADMIN to make its WireGuard device (without the kernel's module, also access to /dev/net/tun), and UDP open between the nodes

# shellcheck source=slurm_scripts/lib/namespace.sh
source "$lib/namespace.sh"

# Its control socket goes in a /run of its own, which nobody else sees and which ends with it.
start_in_user_space() {
  command -v wireguard-go >/dev/null || refuse "this kernel has no WireGuard, and wireguard-go is not installed"
  [[ -r /dev/net/tun && -w /dev/net/tun ]] ||
    refuse "this kernel has no WireGuard, and wireguard-go needs access to /dev/net/tun"
  # shellcheck disable=SC2016
  LOG_LEVEL=error WG_PROCESS_FOREGROUND=1 setpriv --pdeathsig KILL unshare --mount \
    sh -c 'mount -t tmpfs -o mode=700 tmpfs /run && exec wireguard-go "$0"' "$born_as" &
  daemon=$!
  helpers+=("$daemon")
  control=(nsenter --target "$daemon" --mount wg) control_name=$born_as
  await "wireguard-go did not start" test -S "/proc/$daemon/root/run/wireguard/$born_as.sock"
}

listens() {
  port=$("${control[@]}" show "$control_name" listen-port)
  ((port))
}

network_up() {
  command -v wg >/dev/null || refuse "wg is not installed (package wireguard-tools)"
  make_namespace
  control=(in_namespace wg) control_name=$device description="the kernel's WireGuard"
  if [[ ! $prepared ]]; then
    # The UDP socket stays in the namespace where the device was made.
    born_as=hpcc$network_id
    if ! ip link add "$born_as" type wireguard 2>/dev/null; then
      start_in_user_space
      description="wireguard-go, in user space"
    fi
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
  local peer peers=()
  for peer in "${!cards[@]}"; do
    ((peer != member)) || continue
    address_of "$peer"
    peers+=(peer "${cards[peer]% *}" endpoint "${cards[peer]#* }" allowed-ips "$address/32")
  done
  ((${#peers[@]} == 0)) || "${control[@]}" set "$control_name" "${peers[@]}"
  name_members
}
