"""Find out whether there is a cluster, and what a job can have of its nodes."""

from math import prod

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import QUEUE_KEYS, SHAPE_KEYS, Cluster
from hpcc_study.console import warn
from hpcc_study.errors import StudyError
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.embedded import NoClusterError, embedded_cluster
from hpcc_study.executors.slurm.limits import ask_limits, job_memory
from hpcc_study.executors.slurm.nodes import Node, choose_nodes, list_nodes


def _shape(site: LoadedSite, node: Node) -> tuple[tuple[int, int, int], list[str]]:
    """Slurm's shape may be wrong, so the site file can give another with the same number of CPUs."""
    given = [getattr(site.spec, key) for key in SHAPE_KEYS]
    sockets, cores, threads = (own or slurms for own, slurms in zip(given, node.shape, strict=True))
    if sockets * cores * threads != prod(node.shape):
        key, real = next(
            (k, n) for k, own, n in zip(SHAPE_KEYS, given, node.shape, strict=True) if own not in (None, n)
        )
        raise site.source.error([key], f"Slurm says that the nodes have {real}. Correct or remove this key.")
    if any(given) or cores * threads > 1 or sockets <= 2:
        return (sockets, cores, threads), []
    note = (
        f"Slurm gives the nodes as {sockets} x 1 x 1 CPUs, which is likely not their real shape, so they are planned as "
        "one socket. Run lscpu on one, and set 'sockets', 'cores_per_socket' and 'threads_per_core' in the site file."
    )
    return (1, sockets, 1), [note]


def _from_slurm(site: LoadedSite, slurm: Slurm, everywhere: list[Node]) -> Cluster:
    spec, choice = site.spec, choose_nodes(site, slurm, everywhere)
    node, limits = choice.nodes[0], ask_limits(slurm, choice.nodes)
    (sockets, cores, threads), notes = _shape(site, node)
    cpus, whole = min(node.cpus, limits.cpus or node.cpus), sockets * cores * threads
    # Every socket gives up as many cores as the one with the most reserved, so that the ranks stay alike.
    if (usable := cores * cpus // node.cpus) < 1:
        sockets = sockets * cpus // node.cpus
    cores = max(1, usable)
    # Slurm reports 1 MB for a node whose memory is not configured.
    memory = min(node.memory for node in choice.nodes) - limits.reserved_memory
    memory, memory_option = job_memory(site, limits, memory if memory > 1 << 20 else 0, cpus)
    return Cluster(
        spec,
        sockets,
        cores,
        threads,
        memory=min(filter(None, (memory, spec.memory)), default=None),
        max_nodes=min(filter(None, (len(choice.nodes), spec.max_nodes, limits.max_nodes))),
        max_time=min(filter(None, (spec.max_time, *(node.max_time for node in choice.nodes))), default=None),
        cpus=cpus,
        kind="slurm",
        reserved_threads=whole - sockets * cores * threads,
        memory_option=memory_option,
        listed_nodes=choice.listed,
        excluded_nodes=choice.excluded,
        notes=(*choice.notes, *notes),
    )


def find_cluster(site: LoadedSite, *, planning_only: bool = False) -> Cluster:
    """With `planning_only`, a site file may describe a cluster that is somewhere else."""
    spec = site.spec
    described = None
    if spec.sockets and spec.cores_per_socket:
        shape = spec.sockets, spec.cores_per_socket, spec.threads_per_core or 1
        cpus = shape[0] * shape[1] * shape[2]
        described = Cluster(spec, *shape, spec.memory, spec.max_nodes, spec.max_time, cpus, "elsewhere")
    try:
        if (nodes := list_nodes(slurm := Slurm(cluster=spec.option("clusters")))) is not None:
            return _from_slurm(site, slurm, nodes)
        return embedded_cluster(site, next((key for key in QUEUE_KEYS if getattr(spec, key)), None))
    except StudyError as error:
        if planning_only and described:
            if not isinstance(error, NoClusterError):
                warn(f"Planning from the site file alone, as it does not fit this machine's Slurm. {error}")
            return described
        raise
