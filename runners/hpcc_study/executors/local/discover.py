"""Describe this machine as a cluster of one node."""

import os
from collections import Counter
from math import prod
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import QUEUE_KEYS, SHAPE_KEYS, Cluster
from hpcc_study.model.manifest import Topology
from hpcc_study.provision.toolchain import output_of

_KEYS_OF_CLUSTERS = (*QUEUE_KEYS, *SHAPE_KEYS, "sbatch", "kubernetes")
_FABRICS = ("infiniband", "cxi")  # classes of devices in /sys


def last_level_cache() -> int | None:
    """Return the bytes of the first CPU's largest cache."""
    sizes = [
        file.read_text().strip() for file in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    ]
    return max((int(size[:-1]) << 10 for size in sizes if size.endswith("K")), default=None)


def even_topology(listing: str, allowed: set[int]) -> Topology | None:
    """Count the allowed CPUs in lscpu's rows of SOCKET,NODE,CORE,CPU. Return None if the parts differ in size."""
    rows = [line.split(",") for line in listing.splitlines() if not line.startswith("#")]
    threads = Counter(tuple(row[:3]) for row in rows if int(row[3]) in allowed)  # by core
    cores = Counter(core[:2] for core in threads)  # by NUMA domain
    domains = Counter(domain[0] for domain in cores)  # by socket
    if any(len(set(counts.values())) != 1 for counts in (threads, cores, domains)):
        return None
    return Topology(
        sockets=len(domains),
        numa_domains=len(cores),
        cores_per_socket=len(threads) // len(domains),
        threads_per_core=max(threads.values()),
    )


def key_of_a_cluster(site: LoadedSite) -> str | None:
    """Return a key of the site file that this machine alone cannot honour."""
    if site.spec.launcher == "srun":
        return "launcher"
    return next((key for key in _KEYS_OF_CLUSTERS if getattr(site.spec, key)), None)


def local_cluster(site: LoadedSite, nodes_note: str = "") -> Cluster:
    if key := key_of_a_cluster(site):
        raise site.source.error(
            [key], 'this is for a cluster, and the file has scheduler = "local". Remove one of them.'
        )
    allowed = os.sched_getaffinity(0)
    found = even_topology(output_of(["lscpu", "--parse=SOCKET,NODE,CORE,CPU"]), allowed)
    shape = (found.sockets, found.cores_per_socket, found.threads_per_core) if found else (1, len(allowed), 1)
    shape_note = ""
    if not found:
        shape_note = (
            f"This machine's cores or sockets differ in size, so its {len(allowed)} hardware threads count as "
            "the cores of one socket. To use like cores only, start the command under taskset."
        )
    cache = site.spec.cpu_cache or (last_level_cache() or 0) * shape[0] or None
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return Cluster(
        site.spec.model_copy(update={"cpu_cache": cache}),
        *shape,
        memory=site.spec.memory or physical * 3 // 4 >> 28 << 28,
        max_nodes=1,
        max_time=site.spec.max_time,
        cpus=prod(shape),
        kind="local",
        numa_domains=found.numa_domains if found else 0,
        nodes_note=nodes_note,
        shape_note=shape_note,
        has_fabric=any(any(Path("/sys/class", kind).glob("*")) for kind in _FABRICS),
    )
