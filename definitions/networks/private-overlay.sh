# shellcheck shell=bash
# The job's pods in the site's per-user network, with MPI held to TCP, where it finds only the pod's interface.
# Needs: the per-user network of docs/reference/private-network.md

# shellcheck source=slurm_scripts/node/private_network.sh
source "${lib:?}/private_network.sh"

network_join() {
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp
  unset OMPI_MCA_btl_tcp_if_include OMPI_MCA_btl_tcp_if_exclude
  become_rank "$@"
}
