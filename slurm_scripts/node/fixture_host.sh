#!/bin/bash
# Usage: fixture_host.sh RUNTIME [MUNGE_OPTION], on each node, in a launch's folder, for as long as it lasts.
# It sets the runtime's fixtures up in a mount namespace that the ranks then enter. Its input is the keys, and then
# the line "prove". It answers both with "ok", or with "failed REASON". The end of its input takes the fixtures down.
# It then says "unused" if nothing was written in the encrypted folder.
# shellcheck disable=SC2034

# shellcheck source=slurm_scripts/node/runtime.sh
source "${BASH_SOURCE[0]%/*}/runtime.sh"
# shellcheck source=slurm_scripts/node/fixture.sh
source "${BASH_SOURCE[0]%/*}/fixture.sh"
load_fixtures "$1"
read -r node </proc/sys/kernel/hostname
memory=$HPCC_STUDY_TMP/memory-$HPCC_STUDY_STEP munge=("${@:2}")

leave() {
  local status=$? number
  trap '' TERM INT PIPE
  ((status == 0)) || echo "failed on $node: $(tail -n 3 "$memory.log" | tail -c 500 | tr '\n' ' ')" >&3
  for ((number = ${#fixtures[@]} - 1; number >= 0; number--)); do (call_fixture "$number" fixture_down); done
  [[ ! ${entry:-} ]] || umount --lazy "$memory"
  rm -rf "$memory" "$memory.log" "$HPCC_STUDY_TMP/fixture-host-$HPCC_STUDY_STEP"
  exit 0
}

[[ ${HPCC_STUDY_ENTRY+set} ]] || exec 3>&1 4<&0 </dev/null >"$memory.log" 2>&1
trap leave EXIT
trap 'refuse "it was ended by a signal"' TERM INT

if [[ ! ${HPCC_STUDY_ENTRY+set} ]]; then
  ! problem=$(each_fixture fixture_refusal | grep .) || refuse "$problem"
  export HPCC_STUDY_ENTRY=''
  # A daemon that starts the ranks sees only the node's own mounts.
  [[ ! $tether ]] || exec bash "$0" "$@"
  find_private
  HPCC_STUDY_ENTRY=$entry
  [[ $network ]] || exec "${private[@]}" bash "$0" "$@"
  load_network
  # shellcheck disable=SC2016
  network_join bash -c 'source "$0" && find_private && HPCC_STUDY_ENTRY=$entry exec "${private[@]}" bash "$@"' \
    "$lib/keys.sh" "$0" "$@"
fi

entry=$HPCC_STUDY_ENTRY
unseal_keys <&4
mkdir -m 700 "$memory" || exit
[[ ! $entry ]] || mount -t tmpfs -o mode=700 tmpfs "$memory" || exit
each_fixture fixture_up
echo "$$ $entry" >"$HPCC_STUDY_TMP/fixture-host-$HPCC_STUDY_STEP"
echo ok >&3
while read -r -u 4 order _; do
  [[ $order == prove ]] || continue
  each_fixture fixture_prove
  [[ ! -e launch-volume ]] || touch --date=@1 data
  echo ok >&3
done
[[ ! -e launch-volume || $(stat --format=%Y data) != 1 ]] || echo unused >&3
