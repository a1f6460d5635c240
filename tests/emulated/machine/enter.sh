#!/bin/bash
# Usage: enter.sh ROOT STATE HOME COMMAND..., as the first process of fresh mount and PID namespaces.
# Runs the command in ROOT, with its changes kept in STATE. HOME is the user's home folder.
set -euo pipefail
[[ $$ == 1 ]] || { echo "enter.sh must be the first process of namespaces of its own" >&2; exit 2; }

new=$2/root
mkdir "$2"/{root,changes,work,tmp}
chmod 1777 "$2/tmp"
mount -t overlay -o "lowerdir=$1,upperdir=$2/changes,workdir=$2/work" overlay "$new"
mount --mkdir --bind "$3" "$new/home/researcher"
mount --bind -o ro "${BASH_SOURCE[0]%/*}/../.." "$new/mnt"
mount --bind "$2/tmp" "$new/tmp"
mount --rbind /dev "$new/dev"
mount --rbind /sys "$new/sys"
mount -t proc proc "$new/proc"
mount -t tmpfs tmpfs "$new/dev/shm"
mount -t tmpfs -o mode=755 tmpfs "$new/run"
for file in /etc/{hosts,resolv.conf,ssl/certs/ca-certificates.crt}; do cp --remove-destination "$file" "$new$file"; done

# No user namespace can be made inside a chroot, and building an image needs one.
mkdir "$new/old"
cd "$new"
pivot_root . old
cd /
hash -r
umount --lazy /old
exec "${@:4}"
