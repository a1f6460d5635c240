"""Which CPUs each rank gets. A node's hardware threads are counted socket by socket, core by core."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

from hpcc_study.config.site import Cluster
from hpcc_study.model.cell import Cell


@dataclass(frozen=True)
class Placement:
    masks: tuple[range, ...]  # There is one for each rank. On a real cluster, all nodes use the same ones.
    overcommitted: bool = False  # The embedded nodes have fewer cores between them than the cell needs.

    def __str__(self) -> str:
        return " ".join(f"{mask[0]}-{mask[-1]}" for mask in self.masks)


def _moved(mask: range, by: int) -> range:
    return range(mask.start + by, mask.stop + by)


@cache
def node_masks(
    sockets: int, cores_per_socket: int, per_core: int, ppn: int, threads: int
) -> tuple[range, ...]:
    cores, socket = sockets * cores_per_socket, cores_per_socket * per_core
    total = cores * per_core
    if ppn * threads > total:  # The node is oversubscribed, so ranks share their socket's threads.
        if threads > socket:
            return (range(total),) * ppn
        return tuple(range(first := rank * sockets // ppn * socket, first + socket) for rank in range(ppn))
    if 1 < sockets <= ppn and (fullest := -(-ppn // sockets)) * threads <= socket:  # No rank spans sockets.
        slots = node_masks(1, cores_per_socket, per_core, fullest, threads)
        ranks = Counter(rank * sockets // ppn for rank in range(ppn))
        return tuple(_moved(slot, number * socket) for number in ranks for slot in slots[: ranks[number]])
    if threads <= cores // ppn * per_core:  # Ranks get whole cores, one for each thread if possible.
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
    if share < cluster.threads and cell.ppn * cell.threads <= share:
        masks = node_masks(1, share, 1, cell.ppn, cell.threads)
    else:
        masks = tuple(
            range(mask[0] * share // cluster.threads, mask[-1] * share // cluster.threads + 1)
            for mask in masks
        )
    moved = [_moved(mask, node * share % cluster.host_cpus) for node in range(cell.nodes) for mask in masks]
    wanted = cell.nodes * min(cell.ppn * cell.threads, cluster.threads)
    return Placement(tuple(moved), wanted > len(set().union(*moved)))
