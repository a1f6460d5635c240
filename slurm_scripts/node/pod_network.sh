# shellcheck shell=bash disable=SC2034
# For a network whose namespace on each node is that of a pod of the embedded Kubernetes.

# shellcheck source=slurm_scripts/node/namespace.sh
source "${lib:?}/namespace.sh"
device=eth0

address_of() {
  local -r its_card=${cards[$1]:?}
  address=${its_card%% *}
}

on_cluster() { kubectl --kubeconfig=/run/cluster/kubernetes/admin.conf --cache-dir="$state/cache" "$@"; }

join_pod() {
  [[ -e /run/cluster/kubernetes/admin.conf ]] || refuse "only the embedded cluster, as root, has this pod network"
  pod=network-${network_id:?}-$member
  find_underlay
  on_cluster run "$pod" --image=10.77.0.1:5000/pause --restart=Never --env="HOLDS=$pod" \
    --overrides="{\"spec\": {\"nodeName\": \"$SLURMD_NODENAME\", \"automountServiceAccountToken\": false}}"
  on_cluster wait --for=condition=Ready "pod/$pod" --timeout=60s
  holder=$(grep -lsaxz "HOLDS=$pod" /proc/[0-9]*/environ | cut -d / -f 3) || true
  take_namespace "$holder"
  description="a pod network on a bridge, MTU $mtu"
}

leave_pod() {
  if ((${#helpers[@]})); then kill -KILL "${helpers[@]}"; fi
  if [[ ${pod:-} ]]; then on_cluster delete pod "$pod" --grace-period=1 --wait=false; fi
}

network_down() { leave_pod; }
