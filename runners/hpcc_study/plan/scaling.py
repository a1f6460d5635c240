"""Carry a sweep from the nodes that it was written for to those at hand: the key `scale_from`."""

from collections.abc import Iterable
from math import log

from hpcc_study.config.site import Cluster
from hpcc_study.config.study import NodeShape
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.workloads.base import Benchmark


def scaled_nodes(counts: Iterable[int], cluster: Cluster) -> dict[int, int]:
    """Return the node counts that the cluster allows, each with the count that it stands for."""
    return {1 if cluster.local else cluster.few_nodes(count): count for count in sorted(counts)}


def scaled_ppn(ppn: int, origin: NodeShape, cluster: Cluster, *, must_divide: bool) -> int:
    """Keep a rank a socket and a rank a core, and place what lies between on a logarithmic scale."""
    if (origin.sockets, origin.cores_per_socket) == (cluster.sockets, cluster.cores_per_socket):
        return min(ppn, cluster.threads)
    if ppn < origin.sockets:
        return min(ppn, cluster.sockets)
    each, cores = ppn / origin.sockets, cluster.cores_per_socket
    if each >= origin.cores_per_socket:
        wanted = cores * each / origin.cores_per_socket
    else:
        wanted = cores ** log(each, origin.cores_per_socket)
    threads = cores * cluster.threads_per_core
    possible = (count for count in range(1, threads + 1) if not (must_divide and threads % count))
    return cluster.sockets * min(possible, key=lambda count: abs(log(count / wanted)))


def memory_share(benchmark: Benchmark, cells: Iterable[Cell], tuning: Tuning, origin: NodeShape) -> float:
    """Return the share of an original node's memory that the largest of these cells fills."""
    return max(benchmark.memory_per_node(cell, tuning) for cell in cells) / origin.memory
