# shellcheck shell=bash disable=SC2034
# The network of one pod on each node of the embedded Kubernetes. Nothing is encrypted.
# Needs: root, and the embedded cluster

# shellcheck source=slurm_scripts/node/pod_network.sh
source "${lib:?}/pod_network.sh"
proof=plain

network_up() { join_pod; }
network_connect() { name_members; }
