#!/bin/bash
# Usage: bootstrap.sh PACKAGES ROOT, as root in a mount namespace of its own
# Installs the .deb files in the folder PACKAGES as a new system in ROOT. The host needs no dpkg.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
packages=$1 root=$2

files_of() {
  if command -v dpkg-deb >/dev/null; then dpkg-deb --fsys-tarfile "$1"; else ar p "$1" data.tar.xz | xz -d; fi
}

# A package's scripts need the programs of the others, so all are unpacked before any is installed.
mkdir -p "$root"/{dev,packages,etc/dpkg/dpkg.cfg.d}
for name in bin sbin lib lib64; do
  mkdir -p "$root/usr/$name"
  ln -s "usr/$name" "$root/$name"
done
for package in "$packages"/*.deb; do
  files_of "$package" | tar -xf - -C "$root" --no-same-owner --keep-directory-symlink --exclude=./usr/share/doc/*
done
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/'{doc,man,locale}'/*' >"$root/etc/dpkg/dpkg.cfg.d/hpcc-study"
rm -rf "$root"/usr/share/{man,locale}/*
mv "$packages"/*.deb "$root/packages"

for name in null zero urandom; do
  touch "$root/dev/$name"
  mount --bind "/dev/$name" "$root/dev/$name"
done
env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$(command -v chroot)" "$root" bash -ec '
  ln -s mawk /usr/bin/awk
  dpkg --force-depends --install /packages/base-passwd_*
  rm /usr/bin/awk
  dpkg --force-depends --install /packages/mawk_*
  dpkg --force-depends --install /packages/base-files_*
  dpkg --force-depends --unpack /packages/*
  dpkg --configure --pending
  rm -r /packages'
