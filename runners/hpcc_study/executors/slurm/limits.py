"""What a job may have of the nodes: the limits of the partition, the node, the QOS and the account."""

import re
from dataclasses import dataclass
from math import ceil

from hpcc_study.config.load import LoadedSite
from hpcc_study.errors import StudyError
from hpcc_study.executors.slurm.accounting import Accounting, ClosedError, Limit, ask_accounting
from hpcc_study.executors.slurm.commands import Slurm, in_bytes
from hpcc_study.executors.slurm.nodes import Node
from hpcc_study.executors.slurm.private import private_folders


@dataclass(frozen=True)
class Limits:
    """Memory is in bytes. A limit that is not set, or that the site does not let users read, is 0."""

    cluster: str
    accounting: Accounting
    min_nodes: int
    max_nodes: int
    cpus: int
    max_cpus: int
    reserved_memory: int
    max_per_node: int
    max_per_cpu: int
    default_per_node: int
    default_per_cpu: int
    down: bool  # The partitions take jobs, and start none.
    max_steps: int
    tree_width: int
    private_folders: tuple[str, ...]
    is_federated: bool


def lowest(*limits: int | None) -> int:
    return min(filter(None, limits), default=0)


def _number(shown: dict[str, str], key: str) -> int:
    return int(shown[key]) if shown.get(key, "").isdecimal() else 0


def _other_queue(site: LoadedSite, limit: Limit, problem: str) -> StudyError:
    return site.source.error(
        [limit.key], f"{limit.source} {problem} Choose another 'qos', 'account' or 'partition'."
    )


def ask_limits(site: LoadedSite, slurm: Slurm, nodes: list[Node]) -> Limits:
    node, config = slurm.show("node", nodes[0].name), slurm.show("config")
    names = site.spec.partition.split(",") if site.spec.partition else [nodes[0].partition.rstrip("*")]
    partitions = {name: slurm.show("partition", name) for name in names}
    try:
        accounting = ask_accounting(slurm, site.spec, config, partitions)
    except ClosedError as error:
        raise _other_queue(site, error.limit, f"allows no job: it sets {error.column} to 0.") from None

    def of_partitions(key: str) -> list[int]:
        return [_number(partition, key) for partition in partitions.values()]

    def memory(kind: str, unit: str) -> int:
        """A partition's limit, by node or by CPU, replaces both of the cluster's."""
        keys = f"{kind}MemPerNode", f"{kind}MemPerCPU"
        holding = (own if any(_number(own, key) for key in keys) else config for own in partitions.values())
        return lowest(*(_number(each, f"{kind}MemPer{unit}") for each in holding)) << 20

    return Limits(
        cluster=config.get("ClusterName", ""),
        accounting=accounting,
        min_nodes=max(1, accounting["min_nodes"], *of_partitions("MinNodes")),
        max_nodes=lowest(*of_partitions("MaxNodes")),
        cpus=_number(node, "CPUEfctv"),
        max_cpus=lowest(*of_partitions("MaxCPUsPerNode")),
        reserved_memory=_number(node, "MemSpecLimit") << 20,
        max_per_node=lowest(memory("Max", "Node"), accounting["node_memory"], accounting["memory"]),
        max_per_cpu=memory("Max", "CPU"),
        default_per_node=memory("Def", "Node"),
        default_per_cpu=memory("Def", "CPU"),
        down=all(partition.get("State") == "DOWN" for partition in partitions.values()),
        max_steps=_number(config, "MaxStepCount"),
        tree_width=_number(config, "TreeWidth"),
        private_folders=private_folders(config),
        is_federated=slurm.is_federated(),
    )


def node_limit(site: LoadedSite, limits: Limits, cpus: int, memory: int) -> Limit | None:
    """The strictest limit on a job's nodes, each of which counts with `cpus` and `memory`."""
    held = limits.accounting.limits
    for limit in (held.get("cpus"), held.get("node_cpus"), Limit(limits.max_cpus)):
        if limit and 0 < limit.value < cpus:
            raise _other_queue(
                site,
                limit,
                f"gives a job only {limit.value} of a node's {cpus} CPUs, and a study needs whole nodes.",
            )
    found = [Limit(limits.max_nodes)] * bool(limits.max_nodes)
    for kind, each in (("nodes", 1), ("cpus", cpus), ("memory", memory)):
        if kind in held and each:
            found.append(held[kind]._replace(value=max(1, held[kind].value // each)))
    return min(found, default=None)


def memory_in(text: str) -> int:
    return in_bytes(text.upper().removesuffix("B") or "0")


def _asked(site: LoadedSite, option: str) -> int:
    text = site.spec.option(option) or "0"
    if not re.fullmatch(r"\d+[KMGT]?B?", text.upper()):
        raise site.source.error(
            ["sbatch"], f"--{option}={text} is no amount of memory. Write it like 8G or 8000M."
        )
    return memory_in(text)


def job_memory(site: LoadedSite, limits: Limits, memory: int, cpus: int) -> tuple[int, str]:
    """The bytes that a job gets of a node's `memory`, and the option that asks for them. 0 means unknown."""
    if site.spec.sets_memory:
        if (each := _asked(site, "mem-per-cpu")) > limits.max_per_cpu > 0:
            each //= ceil(each / limits.max_per_cpu)  # Slurm spreads it over as many CPUs as it takes.
        return lowest(memory, _asked(site, "mem"), each * cpus), ""
    if not site.spec.request_memory:
        return lowest(memory, limits.default_per_node, limits.default_per_cpu * cpus), ""
    # Slurm refuses --mem=0, which means all of it, wherever there is a limit.
    most = lowest(memory, limits.max_per_node, limits.max_per_cpu * cpus)
    if memory and limits.max_per_cpu:
        return (each := most // cpus >> 20) * cpus << 20, f"--mem-per-cpu={each}M"
    if memory and limits.max_per_node:
        return most, f"--mem={most >> 20}M"
    return memory, "--mem=0"
