#!/bin/bash
# Slurm Prolog. For a job that asks, makes a namespace and a device for each network, and hands them to its user.
PATH=/usr/sbin:/usr/bin:/sbin:/bin
[[ $SLURM_JOB_COMMENT == private-network ]] || exit 0

# prepare NAME ARGUMENT...: the arguments describe the device to `ip link add`.
prepare() {
  local folder=/run/hpcc-study/$SLURM_JOB_ID/$1 device=hpcc$SLURM_JOB_ID holder
  ip link add "$device" "${@:2}" || return
  # The user makes the user namespace, and so may enter it later without any privilege.
  read -r holder < <(setpriv --reuid="$SLURM_JOB_UID" --regid="$SLURM_JOB_GID" --clear-groups \
    unshare --user --net sh -c 'echo $$; exec sleep 60')
  [[ $holder ]] && echo deny >"/proc/$holder/setgroups" &&
    echo "$SLURM_JOB_UID $SLURM_JOB_UID 1" >"/proc/$holder/uid_map" &&
    echo "$SLURM_JOB_GID $SLURM_JOB_GID 1" >"/proc/$holder/gid_map" &&
    (umask 022 && mkdir -p "$folder") && touch "$folder"/{user,net} &&
    mount --bind "/proc/$holder/ns/user" "$folder/user" &&
    mount --bind "/proc/$holder/ns/net" "$folder/net" &&
    ip link set "$device" netns "$holder" name overlay0
  ip link delete "$device" 2>/dev/null # it is still here only if that failed
  kill "$holder"
}

prepare vxlan type vxlan id $((SLURM_JOB_ID * 16 % 2 ** 24)) dstport 4789 nolearning
prepare wireguard type wireguard
exit 0 # any other status would drain the node
