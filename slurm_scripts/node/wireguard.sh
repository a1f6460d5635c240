# shellcheck shell=bash disable=SC2034
# For a network that uses WireGuard: the kernel's where it exists, else wireguard-go. Source namespace.sh first.

# Its control socket goes in a /run of its own, which nobody else sees and which ends with it.
start_in_user_space() {
  command -v wireguard-go >/dev/null || refuse "this kernel has no WireGuard, and wireguard-go is not installed"
  [[ -r /dev/net/tun && -w /dev/net/tun ]] ||
    refuse "this kernel has no WireGuard, and wireguard-go needs access to /dev/net/tun"
  # shellcheck disable=SC2016
  LOG_LEVEL=error WG_PROCESS_FOREGROUND=1 "${confine:?}" --pdeathsig KILL unshare --mount \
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

# Makes the device $born_as in the node's own namespace, where its UDP socket stays. "${control[@]}" is its `wg`.
make_wireguard() {
  command -v wg >/dev/null || refuse "wg is not installed (package wireguard-tools)"
  born_as=hpcc${network_id:?} control=(wg) description="the kernel's WireGuard"
  control_name=$born_as
  if ip link add "$born_as" type wireguard 2>/dev/null; then return 0; fi
  start_in_user_space
  description="wireguard-go, in user space"
}
