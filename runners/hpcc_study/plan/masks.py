"""Which CPUs each rank gets. A node's hardware threads are counted socket by socket, core by core."""

from dataclasses import dataclass
from functools import cache

from hpcc_study.benchmarks.base import Cell
from hpcc_study.config.site import Cluster


@dataclass(frozen=True)
class Placement:
    masks: tuple[range, ...]  # by rank; repeats from node to node where the nodes are real
    overcommitted: bool = False  # embedded nodes share cores, beyond what the cell asks for

    def __str__(self) -> str:
        return " ".join(f"{mask[0]}-{mask[-1]}" for mask in self.masks)


@cache
def node_masks(
    sockets: int, cores_per_socket: int, per_core: int, ppn: int, threads: int
) -> tuple[range, ...]:
    cores, socket = sockets * cores_per_socket, cores_per_socket * per_core
    total = cores * per_core
    if ppn * threads > total:  # oversubscribed: ranks share their socket's threads
        if threads > socket:
            return (range(total),) * ppn
        return tuple(range(first := rank * sockets // ppn * socket, first + socket) for rank in range(ppn))
    if (
        threads <= cores // ppn * per_core
    ):  # whole cores, spread evenly: a core for each thread if there are enough
        width = min(threads, cores // ppn) * per_core
        return tuple(range(first := rank * cores // ppn * per_core, first + width) for rank in range(ppn))
    return tuple(range(first := rank * total // ppn, first + threads) for rank in range(ppn))


def place(cell: Cell, cluster: Cluster) -> Placement:
    shape = cluster.sockets, cluster.cores_per_socket, cluster.threads_per_core
    masks = node_masks(*shape, cell.ppn, cell.threads)
    if not cluster.embedded:
        return Placement(masks)

    # Each embedded node gets a share of the machine, and its masks are squeezed into that share.
    share = max(1, min(cluster.threads, cluster.host_cpus // cell.nodes))
    squeezed = []
    for node in range(cell.nodes):
        base = node * share % cluster.host_cpus
        for mask in masks:
            first, last = (base + cpu * share // cluster.threads for cpu in (mask[0], mask[-1]))
            squeezed.append(range(first, last + 1))
    wanted = cell.nodes * min(cell.ppn * cell.threads, cluster.threads)
    return Placement(tuple(squeezed), wanted > len(set().union(*squeezed)))
