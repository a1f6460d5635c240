# shellcheck shell=bash disable=SC2034
# Proves, on one node, that its network carries traffic, and by a capture whether that is encrypted.
# The network's script sets $proof to "plain" or "encrypted", and has `address_of` and $underlay.

# The node goes on sending after its own proof, since the next one may not have finished.
begin_proof() {
  : "${joiner:?}" "${state:?}" "${member:?}" "${members[*]:?}"
  local packets=0 marked=0 arrived prover=${joiner%/*}/prove
  if [[ ! ${proof:-} ]] || ((${#members[@]} == 1)); then return 0; fi
  address_of $((member % ${#members[@]} + 1))
  # Two WireGuard peers that start a handshake at the same moment both fail, and then retry in step.
  if ((${#members[@]} == 2 && member == 2)); then sleep 0.5; fi
  exec {exchange}< <(exec "$joiner" --admin "$state" "$prover" exchange "${address:?}" 3>&- 4<&-)
  exchanger=$!
  read -r -u "$exchange" arrived || refuse "it moves no traffic from the member before, although it was set up with no error"
  if ! read -r packets marked < <("$prover" capture "${underlay:?}"); then
    description+=", not proved by a capture, which takes CAP_NET_RAW"
  elif ((packets == 0)); then
    refuse "a capture on $underlay saw none of its traffic, so it is not known whether that is encrypted"
  elif [[ $proof == encrypted ]]; then
    ((marked == 0)) || refuse "it should be encrypted, and a capture on $underlay shows its traffic as plain text"
    description+=", encrypted as a capture shows"
  elif ((marked)); then
    description+=", plain text as a capture shows"
  fi
}

end_proof() {
  if [[ ${exchanger:-} ]]; then kill -KILL "$exchanger" 2>/dev/null || true; fi
  exchanger=''
}
