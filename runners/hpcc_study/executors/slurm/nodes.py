"""List the nodes of a cluster, and choose like ones among those that the site file selects."""

import re
import shutil
from typing import NamedTuple

from hpcc_study.config.load import LoadedSite
from hpcc_study.errors import StudyError, suggest
from hpcc_study.executors.slurm.commands import DeniedError, NotConfiguredError, Slurm, SlurmError, in_seconds
from hpcc_study.provision.system import slurm_configuration

_PICKS_NODES = re.compile(r"(?<!\S)(--partition|--constraint|-p|-C)")

# Nodes of one kind report slightly different amounts of memory.
_SAME_MEMORY = 0.9

PRIVATE_NODES = (
    "Slurm keeps its nodes private here (PrivateData), so they cannot be looked up. Describe one in a site file, with "
    "'sockets', 'cores_per_socket', 'threads_per_core' and 'memory'."
)


class PrivateNodesError(StudyError):
    pass


class Node(NamedTuple):
    partition: str
    name: str
    shape: tuple[int, int, int]
    cpus: int
    memory: int
    features: frozenset[str]
    max_time: int | None


class Choice(NamedTuple):
    nodes: list[Node]
    listed: tuple[str, ...]  # by the site's --nodelist
    excluded: tuple[str, ...]  # the partition's other nodes, which the jobs must keep off
    note: str


def parse_nodes(listing: str) -> list[Node]:
    nodes = []
    for line in listing.splitlines():
        if len(row := line.split("|")) == 9:
            sockets, cores, threads, cpus, memory = (int(value.rstrip("+")) for value in row[2:7])
            features = frozenset(row[7].split(",")) - {"(null)"}
            nodes.append(
                Node(
                    row[0],
                    row[1],
                    (sockets, cores, threads),
                    cpus,
                    memory << 20,
                    features,
                    in_seconds(row[8]),
                )
            )
    return nodes


def list_nodes(slurm: Slurm) -> list[Node] | None:
    """Every node of the machine's cluster; None only where no cluster is configured at all."""
    configured = slurm_configuration()
    if not configured and not shutil.which("sinfo"):
        return None
    try:
        # Without --noconvert, 1,024 CPUs are printed as 1K.
        columns = "--format=%P|%N|%X|%Y|%Z|%c|%m|%f|%l"
        return parse_nodes(slurm.run("sinfo", "-ahN", "--noconvert", columns, timeout=90))
    except DeniedError:
        raise PrivateNodesError(PRIVATE_NODES) from None
    except SlurmError as error:
        if not configured and isinstance(error, NotConfiguredError):
            return None
        raise StudyError(
            f"A Slurm cluster is configured here{f' ({configured})' if configured else ''}, but {error}\n"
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


def _constrained(site: LoadedSite, nodes: list[Node]) -> list[Node]:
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
    return list({node.name: node for node in chosen}.values())


def expand(slurm: Slurm, hostlist: str) -> list[str]:
    """Slurm expands ranges such as n[01-04], and reads a file of names."""
    if "[" in hostlist or "/" in hostlist:
        return slurm.run("scontrol", "show", "hostnames", hostlist).split()
    return [*filter(None, hostlist.split(","))]


def _describe(nodes: list[Node]) -> str:
    node = nodes[0]
    features = f", features {','.join(sorted(node.features))}" * bool(node.features)
    return f"{len(nodes)} with {'x'.join(map(str, node.shape))} CPUs, {node.memory / 2**30:.1f} GiB{features}"


def choose_nodes(site: LoadedSite, slurm: Slurm, nodes: list[Node]) -> Choice:
    """The largest group of like nodes. Of two that are equally large, it is the one with less memory."""
    candidates = _constrained(site, nodes)
    listed, unwanted = (expand(slurm, site.spec.option(name)) for name in ("nodelist", "exclude"))
    allowed = {*(listed or (node.name for node in candidates))} - set(unwanted)
    groups: list[list[Node]] = []
    for node in sorted(
        (n for n in candidates if n.name in allowed), key=lambda n: (n.memory, n.shape, n.name)
    ):
        alike = (g for g in groups if g[0].shape == node.shape and g[0].memory >= _SAME_MEMORY * node.memory)
        if group := next(alike, None):
            group.append(node)
        else:
            groups.append([node])
    if not groups:
        raise site.source.error(
            ["sbatch"], "--nodelist and --exclude leave no node of the partition. Correct them."
        )
    chosen, note = max(groups, key=len), ""
    if others := "; ".join(_describe(group) for group in groups if group is not chosen):
        note = (
            f"The partition's nodes differ, so the study uses the {_describe(chosen)}, and leaves out {others}. "
            "To choose other nodes, set 'constraint', or --exclude under 'sbatch', in the site file."
        )
    excluded = sorted({node.name for node in candidates} - {node.name for node in chosen})
    return Choice(chosen, tuple(listed), tuple(excluded), note)
