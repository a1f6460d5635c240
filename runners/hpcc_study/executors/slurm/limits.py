"""Ask Slurm what a job may have: its partition's limits, and what the nodes reserve for the system."""

import re
from contextlib import suppress
from dataclasses import dataclass

from hpcc_study.config.load import LoadedSite
from hpcc_study.executors.slurm.commands import Slurm, SlurmError
from hpcc_study.executors.slurm.nodes import Node

_UNITS = {"K": 10, "M": 20, "": 20, "G": 30, "T": 40}


@dataclass(frozen=True)
class Limits:
    """Memory is in bytes. A limit that is not set, or that the site does not let users read, is 0."""

    max_nodes: int
    cpus: int
    reserved_memory: int
    max_per_node: int
    max_per_cpu: int
    default_per_node: int
    default_per_cpu: int


def _show(slurm: Slurm, *what: str) -> dict[str, int]:
    with suppress(SlurmError):
        said = slurm.run("scontrol", "show", *what, timeout=60)
        return {key: int(value) for key, value in re.findall(r"(\w+) *= *(\d+)(?!\S)", said)}
    return {}


def ask_limits(slurm: Slurm, nodes: list[Node]) -> Limits:
    node, config = _show(slurm, "node", nodes[0].name), _show(slurm, "config")
    partitions = [
        _show(slurm, "partition", name) for name in sorted({n.partition.rstrip("*") for n in nodes})
    ]

    def memory(kind: str, unit: str) -> int:
        """A partition's limit, by node or by CPU, replaces both of the cluster's."""
        keys = f"{kind}MemPerNode", f"{kind}MemPerCPU"
        holding = (own if any(map(own.get, keys)) else config for own in partitions)
        return min(filter(None, (each.get(f"{kind}MemPer{unit}") for each in holding)), default=0) << 20

    return Limits(
        max_nodes=min(filter(None, (partition.get("MaxNodes") for partition in partitions)), default=0),
        cpus=node.get("CPUEfctv", 0),
        reserved_memory=node.get("MemSpecLimit", 0) << 20,
        max_per_node=memory("Max", "Node"),
        max_per_cpu=memory("Max", "CPU"),
        default_per_node=memory("Def", "Node"),
        default_per_cpu=memory("Def", "CPU"),
    )


def _asked(site: LoadedSite, option: str) -> int:
    text = site.spec.option(option) or "0"
    if not (found := re.fullmatch(r"(\d+)([KMGT]?)B?", text.upper())):
        raise site.source.error(
            ["sbatch"], f"--{option}={text} is no amount of memory. Write it like 8G or 8000M."
        )
    return int(found[1]) << _UNITS[found[2]]


def job_memory(site: LoadedSite, limits: Limits, memory: int, cpus: int) -> tuple[int, str]:
    """The bytes that a job gets of a node's `memory`, and the option that asks for them. 0 means unknown."""

    def at_most(*amounts: int) -> int:
        return min(filter(None, (memory, *amounts)), default=0)

    if site.spec.sets_memory:
        return at_most(_asked(site, "mem"), _asked(site, "mem-per-cpu") * cpus), ""
    if not site.spec.request_memory:
        return at_most(limits.default_per_node, limits.default_per_cpu * cpus), ""
    # Slurm refuses --mem=0, which means all of it, wherever there is a limit.
    if memory and limits.max_per_cpu:
        each = at_most(limits.max_per_cpu * cpus) // cpus >> 20
        return each * cpus << 20, f"--mem-per-cpu={each}M"
    if memory and limits.max_per_node:
        return at_most(limits.max_per_node), f"--mem={at_most(limits.max_per_node) >> 20}M"
    return memory, "--mem=0"
