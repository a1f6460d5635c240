#!/bin/bash
# Usage: node.sh NAME [SERVICE...], in the node's own namespaces. Gives it private scratch space and starts it.
set -euo pipefail

hostname "$1"
cd /run/cluster
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/cluster
mount --no-canonicalize --bind . /run/cluster
mkdir -m 1777 /run/tmp
mount -t tmpfs tmpfs /dev/shm
cd /

# A service that fails leaves the node usable: the check of the runtime that needs it says so.
for service in "${@:2}"; do
  bash "$service" || { echo "$service did not start" && tail -n 12 "/run/cluster/$1/start.log" >"/run/cluster/$1/failed.log"; }
done
exec slurmd -D -N "$1"
