#!/bin/bash
# Usage: node.sh NAME, in the node's own namespaces. Gives it control groups and scratch space, and starts slurmd.
set -euo pipefail

controllers=(cpuset memory freezer cpuacct devices)

# The node's control groups lie under our own, and its cgroup namespace makes them look like the machine's root.
if (($# == 1)); then
  for controller in "${controllers[@]}"; do
    group=/sys/fs/cgroup/$controller$(sed -n "s/^[0-9]*:\(.*,\)\?$controller\(,.*\)\?://p" /proc/self/cgroup)
    mkdir -p "$group/$CGROUP-$1"
    [[ $controller != cpuset ]] || cp "$group"/cpuset.{cpus,mems} "$group/$CGROUP-$1"
    echo $$ >"$group/$CGROUP-$1/cgroup.procs"
  done
  exec unshare --cgroup bash "$0" "$1" inside
fi
mount -t sysfs sysfs /sys
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
for controller in "${controllers[@]}"; do
  mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
done

hostname "$1"
mkdir -m 1777 "/scratch/$1"
mount --bind "/scratch/$1" /tmp
mount -t tmpfs tmpfs /dev/shm
mount --mkdir -t tmpfs -o mode=755 tmpfs /run/slurmd
[[ ! -e /etc/on-nodes.sh ]] || bash /etc/on-nodes.sh
exec slurmd -D -N "$1"
