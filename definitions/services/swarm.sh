#!/bin/bash
# Joins the Docker daemons of the embedded cluster's nodes in a swarm, all as managers.
# Packages: docker
set -euo pipefail
token=/run/cluster/swarm-token

bash "${BASH_SOURCE[0]%/*}/dockerd.sh"
if [[ $HOSTNAME == node1 ]]; then
  docker swarm init --advertise-addr=eth0
  docker swarm join-token --quiet manager >$token.new && mv $token.new $token
else
  until [[ -s $token ]]; do ((SECONDS < PATIENCE)) && sleep 0.1 || exit; done
  docker swarm join --token="$(<$token)" --advertise-addr=eth0 10.77.0.1:2377
fi

# The gateway's bridge has the same address on every node, which would mislead MPI. Our overlays use no gateway.
until ip -4 address show dev docker_gwbridge 2>/dev/null | grep -q inet; do ((SECONDS < PATIENCE)) && sleep 0.1 || exit; done
ip address flush dev docker_gwbridge
