"""MPI in the pods of the per-user network, on a machine that has verbs over soft RoCE."""

import re

import pytest

from emulated.machine import EmulatedMachine
from sites.cluster import HOME, user_home

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.alone]

SUITE = f"{HOME}/hpcc-study"
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int sum, one = 1;
  MPI_Init(&argc, &argv);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("sum %d in %s\n", sum, getenv("HPCC_NETWORK_POD"));
  return MPI_Finalize();
}
"""
AS_ROOT = f"""
set -o pipefail
export HOME=/root MODULEPATH=/mnt/sites/modulefiles HPCC_STUDY_PYTHON={SUITE}/.venv/bin/python
source /usr/share/lmod/lmod/init/bash
module load openmpi/5.0
cd {HOME}/work-network
"""
# Compiling the suite in the emulated machine would take minutes.
BUILD = f"""
mpicc -o sum sum.c
python3 -m compileall -q {SUITE}/runners/hpcc_study
$HPCC_STUDY_PYTHON -c 'from pathlib import Path
from hpcc_study.provision.services import tool_folders
Path("tools").write_text(":".join(tool_folders(["etcd", "coredns"], Path("cache").absolute())))'
"""
# The fabric's interface is in the machine's first namespace, and so in neither a node nor a pod.
RUN = f"""
modprobe --all dummy rdma_rxe ib_uverbs vxlan macvlan bridge veth nf_tables nft_fib_inet nft_reject_inet nft_ct \\
  nft_masq nft_chain_nat
ip link add fabric0 type dummy
ip address add 10.79.0.1/24 dev fabric0
ip link set fabric0 up
rdma link add rxe0 type rxe netdev fabric0
ulimit -l unlimited

export PATH=$PATH:$(<tools) NODES=2 SOCKETS=1 CORES=2 THREADS=1 MEMORY_MB=1000 PATIENCE=300
coproc unshare --net --uts --ipc --mount --pid --fork --mount-proc --kill-child \\
  bash {SUITE}/slurm_scripts/embedded/cluster.sh {SUITE}/definitions/services/private-network.sh
read -r _ <&"${{COPROC[0]}}"

# UCX may use nothing but verbs, and prints the transport of each connection.
export SLURM_CONF=/run/cluster/slurm.conf UCX_TLS=rc,ud,self UCX_IB_GID_INDEX=0 UCX_LOG_LEVEL=info
nsenter --target=$COPROC_PID --net --uts --mount --pid=/proc/$COPROC_PID/ns/pid_for_children env -C "$PWD" \\
  srun --nodes=2 --time=10 --mpi=pmix --job-name=sum bash -c 'echo has $(ls /sys/class/net) $(hostname -I); ./sum' |& cat
"""


def test_mpi_in_a_pod_uses_verbs():
    with user_home() as home:
        machine = EmulatedMachine(home)
        (folder := home / "work-network").mkdir()
        (folder / "sum.c").write_text(PROGRAM)
        machine.run_natively(AS_ROOT + BUILD)
        said = machine.run(AS_ROOT + RUN)
    for pod in (0, 1):
        assert f"has eth0 lo 10.128.16.{pod + 1}" in said, said
        assert f"sum 2 in pod{pod}.sum.root.embedded" in said, said
    # The two nodes share a kernel, so UCX may take them for one.
    assert len(re.findall(r"int(?:er|ra)-node cfg#\d+ tag\(rc_verbs/rxe0:1\)", said)) == 2, said
