"""A node's sockets, NUMA domains, cores and threads: as Slurm, the site file and the node itself give them."""

from dataclasses import replace
from math import prod

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import SHAPE_KEYS, Cluster, Site
from hpcc_study.executors.slurm.nodes import Node
from hpcc_study.model.manifest import Topology

Shape = tuple[int, int, int]


def configured_shape(site: LoadedSite, node: Node) -> tuple[Shape, str]:
    """Slurm's shape may be wrong, so the site file can give another with as many CPUs. The text is a caution."""
    given = [getattr(site.spec, key) for key in SHAPE_KEYS]
    sockets, cores, threads = (own or slurms for own, slurms in zip(given, node.shape, strict=True))
    if sockets * cores * threads != prod(node.shape):
        key, real = next(
            (k, n) for k, own, n in zip(SHAPE_KEYS, given, node.shape, strict=True) if own not in (None, n)
        )
        raise site.source.error([key], f"Slurm says that the nodes have {real}. Correct or remove this key.")
    if any(given) or cores * threads > 1 or sockets <= 2:
        return (sockets, cores, threads), ""
    return (1, sockets, 1), (
        f"Slurm gives the nodes as {sockets} x 1 x 1 CPUs, which is likely not their real shape, so they count as "
        "one socket until 'doctor --probe' or 'sweep' has looked at one."
    )


def allowed_threads(site: Site, per_core: int) -> int:
    """The hardware threads of a core that the site's own options leave to a job's steps."""
    asked = "1" if site.option("hint") == "nomultithread" else site.option("threads-per-core")
    return min(per_core, int(asked)) if asked.isdecimal() and int(asked) else per_core


def _named(shape: Shape) -> str:
    return f"{shape[0]} socket(s) x {shape[1]} core(s) x {shape[2]} thread(s)"


def with_topology(cluster: Cluster, found: Topology) -> Cluster:
    """Plan for what a job found on a node, as far as the job holds it."""
    planned = cluster.sockets, cluster.cores_per_socket, cluster.threads_per_core
    threads, domains = allowed_threads(cluster.site, found.threads_per_core), found.numa_domains
    # Where no control group confines a job, it also sees the CPUs that are not its own.
    held = min(cluster.cpus, cluster.threads // threads if cluster.reserved_threads else cluster.cpus)
    cores = min(found.cores_per_socket, held // domains * domains // found.sockets)
    if (shape := (found.sockets, cores, threads)) == planned:
        return replace(cluster, numa_domains=domains, shape_note="")
    seen = (
        f"A job found {_named((found.sockets, found.cores_per_socket, found.threads_per_core))} on the nodes"
    )
    if cluster.own_shape or not cores:
        source = "the site file" if cluster.own_shape else "Slurm"
        return replace(cluster, shape_note=f"{seen}, but the plan follows {source}: {_named(planned)}.")
    return replace(
        cluster,
        sockets=found.sockets,
        cores_per_socket=cores,
        threads_per_core=threads,
        numa_domains=domains,
        shape_note=f"{seen}, which is not how Slurm describes them. The plan uses {_named(shape)}.",
    )
