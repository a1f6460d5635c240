"""Find out whether there is a cluster, and what its nodes are like."""

import os
import re
import shutil
from collections import Counter
from typing import NamedTuple

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import QUEUE_KEYS, SHAPE_KEYS, Cluster
from hpcc_study.console import warn
from hpcc_study.errors import InputError, StudyError, suggest
from hpcc_study.executors.slurm.commands import NotConfiguredError, Slurm, SlurmError
from hpcc_study.executors.slurm.embedded import NoClusterError, embedded_cluster

_CONFIGURATIONS = ("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf")
_PICKS_NODES = re.compile(r"(?<!\S)(--partition|--constraint|-p|-C)")

# Nodes of one kind report slightly different amounts of memory.
_SAME_MEMORY = 0.9


class MixedNodesError(InputError):
    """The partition has nodes of several kinds."""


class Node(NamedTuple):
    partition: str
    name: str
    shape: tuple[int, int, int]
    cpus: int
    memory: int
    features: frozenset[str]
    max_time: int | None


def _seconds(limit: str) -> int | None:
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", limit)):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def parse_nodes(listing: str) -> list[Node]:
    nodes = []
    for line in listing.splitlines():
        if len(row := line.split("|")) == 9:
            sockets, cores, threads, cpus, memory = (int(value.rstrip("+")) for value in row[2:7])
            features = frozenset(row[7].split(",")) - {"(null)"}
            nodes.append(
                Node(
                    row[0], row[1], (sockets, cores, threads), cpus, memory << 20, features, _seconds(row[8])
                )
            )
    return nodes


def list_nodes() -> list[Node] | None:
    """Every node of the machine's cluster; None only where no cluster is configured at all."""
    configured = [name for name in ("SLURM_CONF", "SLURM_CONF_SERVER") if os.environ.get(name)]
    configured += [file for file in _CONFIGURATIONS if os.path.lexists(file)]
    if not configured and not shutil.which("sinfo"):
        return None
    try:
        return parse_nodes(Slurm().run("sinfo", "-ahN", "--format=%P|%N|%X|%Y|%Z|%c|%m|%f|%l", timeout=90))
    except SlurmError as error:
        if not configured and isinstance(error, NotConfiguredError):
            return None
        raise StudyError(
            f"A Slurm cluster is configured here{f' ({configured[0]})' if configured else ''}, but {error}\n"
            "Benchmarks never run on a login node instead. Try again once 'sinfo' answers."
        ) from None


def _satisfies(features: frozenset[str], constraint: str) -> bool:
    # Slurm reads & and | from left to right, with neither binding tighter.
    words = re.split(r"([&|])", constraint)
    result = words[0] in features
    for operator, word in zip(words[1::2], words[2::2], strict=True):
        result = (result and word in features) if operator == "&" else (result or word in features)
    return result


def partition_nodes(site: LoadedSite, nodes: list[Node]) -> list[Node]:
    spec = site.spec
    if found := _PICKS_NODES.search(" ".join(spec.sbatch)):
        key = "partition" if "p" in found[0] else "constraint"
        raise site.source.error(
            ["sbatch"], f"use the key '{key}', so that the plan fits the nodes that it picks."
        )
    if spec.partition:
        chosen = [node for node in nodes if node.partition.rstrip("*") in spec.partition.split(",")]
    else:
        chosen = [node for node in nodes if node.partition.endswith("*")]
    if not chosen:
        problem = (
            f"there is no partition '{spec.partition}'" if spec.partition else "the cluster has no default"
        )
        partitions = {node.partition.rstrip("*") for node in nodes}
        raise site.source.error(["partition"], f"{problem}. {suggest(spec.partition or '', partitions)}")
    return chosen


def usable_nodes(site: LoadedSite, nodes: list[Node]) -> list[Node]:
    spec, chosen = site.spec, partition_nodes(site, nodes)
    features = {feature for node in chosen for feature in node.features}
    if spec.constraint:
        if re.search(r"[][()*]", spec.constraint):
            raise site.source.error(
                ["constraint"], "only features joined by & and | can be checked. Simplify it."
            )
        chosen = [node for node in chosen if _satisfies(node.features, spec.constraint)]
        if not chosen:
            raise site.source.error(["constraint"], f"no node has it. {suggest(spec.constraint, features)}")
    chosen = list({node.name: node for node in chosen}.values())
    memories = [node.memory for node in chosen]
    if len({node.shape for node in chosen}) > 1 or min(memories) < _SAME_MEMORY * max(memories):
        kinds = Counter(
            f"{'x'.join(map(str, n.shape))} CPUs, {n.memory >> 30} GiB, features {','.join(sorted(n.features)) or 'none'}"
            for n in chosen
        )
        listed = "; ".join(f"{count} with {kind}" for kind, count in kinds.items())
        raise site.source.error(
            ["constraint"],
            f"the partition's nodes differ ({listed}). Set a constraint that picks one kind.",
            MixedNodesError,
        )
    return chosen


def _from_slurm(site: LoadedSite, nodes: list[Node]) -> Cluster:
    spec, node = site.spec, nodes[0]
    for key, real in zip(SHAPE_KEYS, node.shape, strict=True):
        if getattr(spec, key) not in (None, real):
            raise site.source.error(
                [key], f"Slurm says that the nodes have {real}. Correct or remove this key."
            )
    memory = min(node.memory for node in nodes)
    # Slurm reports 1 MB for a node whose memory is not configured.
    memory = min(memory, spec.memory or memory) if memory > 1 << 20 else spec.memory or 0
    limits = [limit for limit in (spec.max_time, node.max_time) if limit]
    most = min(len(nodes), spec.max_nodes or len(nodes))
    return Cluster(spec, *node.shape, memory or None, most, min(limits, default=None), node.cpus, "slurm")


def find_cluster(site: LoadedSite, *, planning_only: bool = False) -> Cluster:
    """With `planning_only`, a site file may describe a cluster that is somewhere else."""
    spec = site.spec
    described = None
    if spec.sockets and spec.cores_per_socket:
        shape = spec.sockets, spec.cores_per_socket, spec.threads_per_core or 1
        cpus = shape[0] * shape[1] * shape[2]
        described = Cluster(spec, *shape, spec.memory, spec.max_nodes, spec.max_time, cpus, "elsewhere")
    try:
        if (nodes := list_nodes()) is not None:
            return _from_slurm(site, usable_nodes(site, nodes))
        return embedded_cluster(site, next((key for key in QUEUE_KEYS if getattr(spec, key)), None))
    except StudyError as error:
        if planning_only and described:
            if not isinstance(error, NoClusterError):
                warn(f"Planning from the site file alone, as it does not fit this machine's Slurm. {error}")
            return described
        raise
