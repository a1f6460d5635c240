"""The per-user network's set-up time: python tests/bench/network_setup.py [--jobs 20] [--nodes 2 4 8 16 32]

A job's time is the maximum over its nodes, from the plug-in's request until the pod has been told its own name through
the gateway. Each job is its user's only one, so its tunnels are made anew on every node and on the gateway.
"""

import argparse
import os
import sys
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1]))

from outside_slurm import wait_for
from private_network.cluster import network_cluster

MOST_SECONDS = 0.25  # on two nodes


def setup_seconds(network, nodes):
    said = network.user("alice", f"srun --quiet --nodes={nodes} printenv HPCC_NETWORK_SETUP_S").split()
    assert len(said) == nodes
    network.wait_until_idle()
    wait_for(lambda: not network.shell("ls /run/hpcc-network/switches; ls /run/netns | grep hpn || true"))
    return max(map(float, said))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--jobs", type=int, default=20)
parser.add_argument("--nodes", type=int, nargs="+", default=[2])
options = parser.parse_args()
is_missed = False
for nodes in options.nodes:
    with network_cluster(nodes) as network:
        first, *times = [setup_seconds(network, nodes) for _ in range(options.jobs + 1)]
    print(
        f"{nodes} nodes: {mean(times):.3f} s, the mean of {len(times)} jobs ({min(times):.3f} to {max(times):.3f}). "
        f"The user's first job ever took {first:.3f} s. The load is {os.getloadavg()[0]:.1f}.",
        flush=True,
    )
    is_missed |= nodes == 2 and mean(times) >= MOST_SECONDS
print(f"The target on two nodes is under {MOST_SECONDS} s.")
sys.exit(is_missed)
