#!/bin/bash
# The emulated machine's first process. It mounts what an init system would, runs /script, and powers off.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin LANG=C.UTF-8

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mountpoint --quiet /dev || mount -t devtmpfs devtmpfs /dev
mount --mkdir -t devpts devpts /dev/pts
mount -t tmpfs -o mode=755 tmpfs /run
for folder in /tmp /dev/shm; do mount --mkdir -t tmpfs tmpfs "$folder"; done
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 666 /dev/fuse
ip link set lo up

status=0
bash -e /script || status=$?
echo "$status" >/status
sync
echo o >/proc/sysrq-trigger
sleep infinity
