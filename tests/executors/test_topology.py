"""Node shapes that this machine lacks: a script answers for lscpu."""

import os
import subprocess
from dataclasses import replace
from itertools import product

import pytest

from hpcc_study.config.site import Cluster, Site
from hpcc_study.executors.slurm.shape import with_topology
from hpcc_study.model.manifest import Topology
from hpcc_study.resources import SLURM_SCRIPTS
from outside_slurm import stand_in

# 2 sockets, each of 2 NUMA domains, each of 2 cores, each of 2 threads. As on many Intel nodes, consecutive CPUs
# alternate between the sockets, and the cores' second threads come after all the first ones.
CPUS = "\n".join(
    f"{socket},{2 * socket + core // 2},{2 * core + socket},{8 * thread + 2 * core + socket}"
    for thread, core, socket in product(range(2), range(4), range(2))
)


def on_node(folder, command, cpus="0-15", shape=""):
    env = os.environ | stand_in(folder, "lscpu", f"echo '# Socket,Node,Core,CPU\n{CPUS}'")
    env |= {"cpus": cpus, "HPCC_STUDY_SHAPE": shape, "node": "n1"}
    script = f'source "$0" && {command}'
    done = subprocess.run(
        ["bash", "-c", script, SLURM_SCRIPTS / "node/topology.sh"], env=env, capture_output=True, text=True
    )
    return (done.stdout + done.stderr).strip()


@pytest.mark.parametrize(
    ("cpus", "shape", "order"),
    [
        ("0-15", "2 4 4 2", "0 8 2 10 4 12 6 14 1 9 3 11 5 13 7 15"),
        ("0-7", "2 4 4 1", "0 2 4 6 1 3 5 7"),
        ("0-6,8-14", "2 4 2 2", "0 8 4 12 1 9 5 13"),
    ],
)
def test_the_masks_count_an_even_part_of_the_jobs_cpus(tmp_path, cpus, shape, order):
    assert on_node(tmp_path, "find_topology", cpus) == shape
    assert on_node(tmp_path, "check_topology && list_cpus", cpus, shape) == order


def test_a_node_of_another_shape_stops_the_job(tmp_path):
    assert "n1 has other sockets" in on_node(tmp_path, "check_topology && list_cpus", shape="1 1 8 2")


def test_the_nodes_shape_replaces_slurms_but_not_the_site_files():
    slurms = Cluster(Site(), 1, 16, 1, None, 2, None, 16, "slurm")
    found = Topology(sockets=2, numa_domains=4, cores_per_socket=4, threads_per_core=2)
    planned = with_topology(slurms, found)
    assert (planned.sockets, planned.numa_domains, planned.cores_per_socket, planned.threads) == (2, 4, 4, 16)
    kept = with_topology(replace(slurms, own_shape=True), found)
    assert kept.sockets == 1 and "the plan follows the site file" in kept.shape_note
