#!/bin/bash
# A private Docker daemon for one node of the embedded cluster. "Host network" means the daemon's, so nodes
# cannot share one. The node's /run is its own, so the client finds this daemon at the usual socket.
set -euo pipefail

mkdir /run/dockerd
echo '{}' >/run/dockerd/daemon.json
# The daemon writes an identity key here.
[[ ! -d /etc/docker ]] || mount -t tmpfs tmpfs /etc/docker
dockerd --config-file=/run/dockerd/daemon.json --data-root=/run/dockerd/data --exec-root=/run/dockerd/exec \
  --pidfile=/run/dockerd/pid --exec-opt=native.cgroupdriver=cgroupfs --cgroup-parent="/$CGROUP" \
  --bridge=none --iptables=false --ip-forward=false --ip-masq=false >/run/dockerd/log 2>&1 &

until docker --host=unix:///run/docker.sock version &>/dev/null; do
  if ((SECONDS > 40)) || ! kill -0 $! 2>/dev/null; then
    tail -n 3 /run/dockerd/log
    exit 1
  fi
  sleep 0.2
done
