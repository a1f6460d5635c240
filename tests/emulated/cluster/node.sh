#!/bin/bash
# Usage: node.sh NAME, in the node's own namespaces. Gives it control groups, scratch space and NFS, and starts slurmd.
set -euo pipefail

# Its cgroup namespace makes the node's group look like a machine's root.
if (($# == 1)); then
  mkdir "/sys/fs/cgroup/$1"
  echo $$ >"/sys/fs/cgroup/$1/cgroup.procs"
  exec unshare --cgroup bash "$0" "$1" inside
fi
umount /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup

# A group that hands controllers down may hold no process itself. The layout is that of systemd.
mkdir -p /sys/fs/cgroup/{init.scope,system.slice}
echo $$ >/sys/fs/cgroup/init.scope/cgroup.procs
for group in /sys/fs/cgroup{,/system.slice}; do echo '+cpuset +cpu +memory' >"$group/cgroup.subtree_control"; done

hostname "$1"
for folder in /tmp /dev/shm; do mount -t tmpfs tmpfs "$folder"; done
umount /work
bash "${BASH_SOURCE[0]%/*}/mount_work.sh"

# The shell stays as the first process, which must reap the orphans.
slurmd -D -N "$1" &
wait
