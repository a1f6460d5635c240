#!/bin/bash
# Usage: boot.sh SCRIPT, after enter.sh. Boots this root in QEMU, runs the text SCRIPT there, and exits with its status.
set -euo pipefail

printf '%s\n' "$1" >/script
mount --mkdir --bind / /run/guest
for folder in /home/researcher /mnt; do mount --bind "$folder" "/run/guest$folder"; done

# Nothing else changes these files while the machine runs, so it may cache them for good.
/usr/libexec/virtiofsd --socket-path=/run/root.socket --shared-dir=/run/guest --sandbox=chroot --cache=always \
  --announce-submounts --inode-file-handles=never --rlimit-nofile="$(ulimit -Hn)" --log-level=error &
until [[ -S /run/root.socket ]]; do kill -0 $! && sleep 0.1 || exit; done

numa=()
for socket in 0 1; do
  numa+=(-object "memory-backend-memfd,id=memory$socket,size=2G,share=on" -numa "node,nodeid=$socket,memdev=memory$socket"
    -numa "cpu,node-id=$socket,socket-id=$socket")
done
kernel='root=root rootfstype=virtiofs rw init=/mnt/emulated/machine/init.sh console=ttyS0 quiet panic=-1 mitigations=off'

# Linux finds hardware threads only on an emulated CPU of Intel's. This one has no AVX, which is slow to emulate.
qemu-system-x86_64 -machine q35 -accel tcg,thread=multi -cpu Nehalem -smp sockets=2,cores=2,threads=2 -m 4G "${numa[@]}" \
  -nodefaults -nic none -display none -serial stdio -no-reboot -device virtio-rng-pci \
  -chardev socket,id=root,path=/run/root.socket -device vhost-user-fs-pci,chardev=root,tag=root \
  -kernel /boot/vmlinuz-* -append "$kernel"

[[ -s /status ]] || { echo "The emulated machine stopped before its script had ended." >&2; exit 1; }
exit "$(</status)"
