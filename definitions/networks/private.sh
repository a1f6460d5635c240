# shellcheck shell=bash disable=SC2034
# The job's pods in the site's per-user network. MPI keeps the fabric, since RDMA takes no notice of pods.
# Needs: the per-user network of docs/reference/private-network.md

# shellcheck source=slurm_scripts/node/private_network.sh
source "${lib:?}/private_network.sh"
keeps_fabric=yes

network_join() { become_rank "$@"; }
