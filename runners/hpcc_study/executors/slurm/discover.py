"""Find out whether there is a cluster, and what a job can have of its nodes."""

import re
from collections.abc import Iterator
from math import ceil

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import QUEUE_KEYS, SHAPE_KEYS, Cluster, Policy
from hpcc_study.console import warn
from hpcc_study.errors import StudyError
from hpcc_study.executors.embedded import NoClusterError, embedded_cluster, is_oversized
from hpcc_study.executors.slurm.accounting import accounting_queries
from hpcc_study.executors.slurm.commands import Slurm, SlurmError
from hpcc_study.executors.slurm.limits import Limits, ask_limits, job_memory, lowest, node_limit
from hpcc_study.executors.slurm.nodes import Node, PrivateNodesError, choose_nodes, list_nodes
from hpcc_study.executors.slurm.private import described_nodes
from hpcc_study.executors.slurm.shape import allowed_threads, configured_shape

_OF_JOBS = re.compile(
    "SLURM_VERSION|ClusterName|AccountingStorage(Type|Enforce)|(Def|Max)Mem|Max(Array|Job)|Enforce|Select|Task|Proctrack"
    "|Mpi|JobSubmit|CliFilter|PrivateData|Propagate|TmpFS|Constrain|MaxStep|TreeWidth|WaitTime|Switch|JobContainer|Namespace"
)
_QUERIES = (
    ("sinfo", "--all", "--exact", "--noconvert", "--format=%P %D %X:%Y:%Z %c %m %f %l %T"),
    ("scontrol", "show", "partition"),
)


def _policy(limits: Limits, cpus: int, memory: int, node_memory: int, node_limit_source: str) -> Policy:
    held = limits.accounting
    fewest = (ceil(held[kind] / each) for kind, each in (("min_cpus", cpus), ("min_memory", memory)) if each)
    return Policy(
        min_nodes=max(limits.min_nodes, *fewest),
        node_limit_source=node_limit_source,
        node_seconds=lowest(held["node_minutes"] * 60, held["cpu_minutes"] * 60 // cpus) or None,
        max_jobs=held["jobs"] or None,
        accounts=held.accounts,
        qos_names=held.qos_names,
        sources=tuple(sorted({limit.source for limit in held.limits.values()})),
        unread=held.unread,
        account=held.account,
        qos=held.qos,
        barred_accounts=held.barred_accounts,
        barred_qos=held.barred_qos,
        node_memory=node_memory,
        memory_per_node=limits.max_per_node,
        memory_per_cpu=limits.max_per_cpu,
        down=limits.down,
        max_steps=limits.max_steps or Policy().max_steps,
        is_federated=limits.is_federated,
        private_folders=limits.private_folders,
        tree_width=limits.tree_width,
    )


def _from_slurm(site: LoadedSite, slurm: Slurm, everywhere: list[Node]) -> Cluster:
    spec, choice = site.spec, choose_nodes(site, slurm, everywhere)
    node, limits = choice.nodes[0], ask_limits(site, slurm, choice.nodes)
    shape, shape_note = configured_shape(site, node)
    (sockets, cores, threads), cpus = shape, lowest(node.cpus, limits.cpus)
    whole = sockets * cores * threads
    # Every socket gives up as many cores as the one with the most reserved, so that the ranks stay alike.
    if (usable := cores * cpus // node.cpus) < 1:
        sockets = sockets * cpus // node.cpus
    cores = max(1, usable)
    # Slurm reports 1 MB for a node whose memory is not configured.
    whole_memory = min(node.memory for node in choice.nodes) - limits.reserved_memory
    memory, memory_option = job_memory(site, limits, whole_memory if whole_memory > 1 << 20 else 0, cpus)

    most_nodes, source = lowest(len(choice.nodes), spec.max_nodes), ""
    if (limit := node_limit(site, limits, cpus, memory)) and limit.value < most_nodes:
        most_nodes, source = limit.value, limit.source
    times = (spec.max_time, limits.accounting["seconds"], *(node.max_time for node in choice.nodes))
    allowed = allowed_threads(spec, threads)
    return Cluster(
        spec,
        sockets,
        cores,
        allowed,
        memory=lowest(memory, spec.memory) or None,
        max_nodes=most_nodes,
        max_time=lowest(*times) or None,
        cpus=cpus * allowed // threads if node.cpus == whole else cpus,
        kind="slurm",
        reserved_threads=whole - sockets * cores * allowed,
        memory_option=memory_option,
        name=limits.cluster,
        node_names=tuple(sorted(node.name for node in choice.nodes)),
        listed_nodes=choice.listed,
        excluded_nodes=choice.excluded,
        policy=_policy(limits, cpus, memory, whole_memory, source),
        own_shape=shape != node.shape and any(getattr(spec, key) for key in SHAPE_KEYS),
        nodes_note=choice.note,
        shape_note=shape_note,
    )


def describe_site(site: LoadedSite) -> Iterator[tuple[str, str]]:
    """Slurm's own words on its limits, each with the command that printed them."""
    slurm = Slurm(cluster=site.spec.option("clusters"))
    config = slurm.show("config")
    yield "scontrol show config", "\n".join(f"{k}={v}" for k, v in config.items() if _OF_JOBS.match(k))
    for command in [*_QUERIES, *accounting_queries(config)] if config else ():
        try:
            yield " ".join(command), slurm.run(*command, timeout=60)
        except SlurmError as error:
            yield " ".join(command), str(error)


def _nodes(site: LoadedSite, slurm: Slurm) -> list[Node] | None:
    try:
        return list_nodes(slurm)
    except PrivateNodesError:
        return described_nodes(site, slurm)


def find_cluster(site: LoadedSite, *, planning_only: bool = False) -> Cluster:
    """With `planning_only`, a site file may describe a cluster that is somewhere else."""
    spec = site.spec
    described = None
    if spec.sockets and spec.cores_per_socket:
        shape = spec.sockets, spec.cores_per_socket, spec.threads_per_core or 1
        cpus = shape[0] * shape[1] * shape[2]
        described = Cluster(spec, *shape, spec.memory, spec.max_nodes, spec.max_time, cpus, "elsewhere")
    try:
        if (nodes := _nodes(site, slurm := Slurm(cluster=spec.option("clusters")))) is not None:
            return _from_slurm(site, slurm, nodes)
        cluster = embedded_cluster(site, next((key for key in QUEUE_KEYS if getattr(spec, key)), None))
        return described if planning_only and described and is_oversized(cluster) else cluster
    except StudyError as error:
        if planning_only and described:
            if not isinstance(error, NoClusterError):
                warn(f"Planning from the site file alone, as it does not fit this machine's Slurm. {error}")
            return described
        raise
