#!/bin/bash
# Usage: cluster.sh ROOT STATE HOME PROFILE..., as the first process of fresh mount, network, UTS, IPC and PID namespaces.
#
# A cluster like a site's, which runs in ROOT and changes nothing there. HOME is its user's home folder.
# It prints "ready", and lives until its standard input closes. CGROUP names the control groups of its nodes.
set -euo pipefail
[[ $$ == 1 ]] || { echo "cluster.sh must be the first process of namespaces of its own" >&2; exit 2; }

new=$2/root
mkdir -p "$2"/{root,changes,work,scratch}
mount -t overlay -o "lowerdir=$1,upperdir=$2/changes,workdir=$2/work" overlay "$new"
mkdir -p "$new"/{home/researcher,scratch,old}
mount --bind "$3" "$new/home/researcher"
mount --bind "$2/scratch" "$new/scratch"
mount --bind -o ro "${BASH_SOURCE[0]%/*}" "$new/mnt"
mount --rbind /dev "$new/dev"
mount --rbind /sys "$new/sys"
mount -t proc proc "$new/proc"
mount -t tmpfs tmpfs "$new/dev/shm"
mount -t tmpfs -o mode=755 tmpfs "$new/run"
mkdir -m 1777 "$new/scratch/login"
mount --bind "$new/scratch/login" "$new/tmp"
cp /etc/ssl/certs/ca-certificates.crt "$new/etc/ssl/certs/"

# No user namespace can be made inside a chroot, and containers need one.
cd "$new"
pivot_root . old
cd /
export PATH=/usr/sbin:/usr/bin
hash -r
umount --lazy /old
exec bash /mnt/start.sh "${@:4}"
