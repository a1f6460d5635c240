#!/bin/bash
# The per-user network on the embedded cluster. The controller is its gateway and its login node.
# Packages: compiler openssl private-network
# Tools: etcd coredns
# Controller: before Slurm starts
set -euo pipefail
folder=/run/cluster/network

start() { setsid "$folder/run" "$1" >>"/run/cluster/$HOSTNAME-$1.log" 2>&1 </dev/null & }

await() {
  SECONDS=0
  until "$@" &>/dev/null; do
    if ((SECONDS > PATIENCE)); then
      tail -n 3 "/run/cluster/$HOSTNAME"-*.log >&2
      exit 1
    fi
    sleep 0.1
  done
}

if [[ $HOSTNAME == controller ]]; then
  # A test may have put further keys in the file.
  more=$(cat /run/cluster/network.toml 2>/dev/null || true)
  cat >/run/cluster/network.toml <<END
domain = "embedded"
gateway = "10.77.0.254"
hosts = "10.77.0.0/24"
login_nodes = "controller"
resolvers = []
slurm_user = "root"
shared_steps = true
etcd_data = "/run/cluster/network-data"
python = '$HPCC_STUDY_PYTHON'
$more
END
  "$HPCC_STUDY_PYTHON" -m hpcc_study network set-up /run/cluster/network.toml --out $folder >/dev/null
  echo "include $folder/plugstack.conf" >>/run/cluster/plugstack.conf
  echo PrologFlags=Contain >>"$SLURM_CONF"
  start etcd
  start daemon
  start dns
  await test -s /run/hpcc-network/coredns.pid
else
  start daemon
fi
await grep -q "is known to etcd" "/run/cluster/$HOSTNAME-daemon.log"
