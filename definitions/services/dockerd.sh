#!/bin/bash
# A private Docker daemon for one node of the embedded cluster. "Host network" means the daemon's, so nodes
# cannot share one. The node's /run is its own, so the client finds this daemon at the usual socket.
set -euo pipefail

[[ ! -d /run/dockerd ]] || exit 0 # Another service has started it.
mkdir /run/dockerd
bridge=(--bridge=none)
[[ ! ${DOCKER_BRIDGE:-} ]] || bridge=()
# By default, dockerd writes a key in /etc/docker, and the containerd that it starts creates /opt/containerd.
echo '{"deprecated-key-path": "/run/dockerd/key.json"}' >/run/dockerd/daemon.json
cat >/run/dockerd/containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
END
containerd --config=/run/dockerd/containerd.toml --root=/run/dockerd/containerd --state=/run/dockerd/state \
  --address=/run/dockerd/containerd.sock >>/run/dockerd/log 2>&1 &
until [[ -S /run/dockerd/containerd.sock ]] || ((SECONDS > 20)) || ! kill -0 $! 2>/dev/null; do sleep 0.05; done
dockerd --config-file=/run/dockerd/daemon.json --data-root=/run/dockerd/data --exec-root=/run/dockerd/exec \
  --containerd=/run/dockerd/containerd.sock \
  --pidfile=/run/dockerd/pid --exec-opt=native.cgroupdriver=cgroupfs --cgroup-parent="/$CGROUP" \
  "${bridge[@]}" --iptables=false --ip-forward=false --ip-masq=false >>/run/dockerd/log 2>&1 &

until docker --host=unix:///run/docker.sock version &>/dev/null; do
  if ((SECONDS > 40)) || ! kill -0 $! 2>/dev/null; then
    tail -n 3 /run/dockerd/log
    exit 1
  fi
  sleep 0.2
done
