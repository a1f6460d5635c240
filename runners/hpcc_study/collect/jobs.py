"""What the jobs' own logs say: how they ended, and what their nodes were like."""

import re
from collections import defaultdict
from collections.abc import Set

from hpcc_study.model.manifest import Manifest, NodeRecord, RuntimeRecord, Topology
from hpcc_study.store.jobs import JobFiles

_OWN_WORDS = "ended: "  # A job that gives up writes this before its reason.
_ENDINGS = {
    "TIME LIMIT|TIMEOUT": "its job reached its time limit",
    "NODE FAILURE|NODE_FAIL|Node failure": "a node of its job failed",
    "oom.kill|OUT_OF_ME": "its job was killed for lack of memory",
    "PREEMPT": "its job was preempted",
    "No space left|quota exceeded": "the disk was full",
    "CANCELLED": "its job was cancelled",
}


def job_end(files: JobFiles, job_id: str) -> str:
    if (state := files.end_state(job_id)).startswith(_OWN_WORDS):
        return state.removeprefix(_OWN_WORDS).strip()
    text = state + files.log(job_id)
    return next((meaning for sign, meaning in _ENDINGS.items() if re.search(sign, text)), "")


def topologies(files: JobFiles, jobs: Set[str]) -> dict[str, Topology]:
    """What these jobs found on each of their nodes."""
    rows = (row for job in jobs for row in files.node_report(job) if row[0] == "topology" and len(row) == 3)
    return {
        node: Topology.model_validate(dict(zip(Topology.model_fields, counts.split(), strict=True)))
        for _, node, counts in rows
        if re.fullmatch(r"([1-9]\d* ){3}[1-9]\d*", counts)
    }


def program_findings(files: JobFiles, jobs: Set[str], kind: str) -> set[tuple[str, ...]]:
    """The runtime, benchmark and path of each program that a node found "missing", or took from the "hosts"."""
    return {
        tuple(row[2:]) for job in jobs for row in files.node_report(job) if row[0] == kind and len(row) == 5
    }


def node_reports(
    files: JobFiles, jobs: Set[str], old: Manifest
) -> tuple[list[NodeRecord], list[RuntimeRecord]]:
    """The nodes of these jobs, and each runtime with what the nodes found: its flags, daemon and network."""
    reports = [files.node_report(job) for job in jobs]
    nodes: set[tuple[str, ...]] = set()
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    if not all(reports):  # Some logs are gone, so what was collected from them must stay.
        nodes = {(node.name, node.cpu, node.kernel, node.governor) for node in old.nodes}
        for runtime in old.runtimes or []:
            for fact in ("flags", "daemon_version"):
                found[runtime.name][fact] |= {*filter(None, (getattr(runtime, fact) or "").split(" or "))}
    for kind, *row in (row for report in reports for row in report):
        if kind == "node" and len(row) == 4:
            nodes.add(tuple(row))
        elif kind == "runtime" and len(row) == 4:
            found[row[1]]["flags"].add(f"{row[2]} {'(unpacked image)' if row[3] else ''}".strip())
        elif kind == "daemon" and len(row) == 3:
            found[row[1]]["daemon_version"].add(row[2])
        elif kind == "network" and len(row) > 1:
            found[row[0]]["network"].add(" ".join(row[1:]))
    hardware = [
        NodeRecord(name=name, cpu=cpu, kernel=kernel, governor=governor)
        for name, cpu, kernel, governor in sorted(nodes)
    ]
    # The report tells by the word "or" that the nodes differed.
    return hardware, [
        runtime.model_copy(
            update={"flags": "", "daemon_version": ""}
            | {fact: " or ".join(sorted(values)) for fact, values in found[runtime.name].items()}
        )
        for runtime in old.runtimes or []
    ]
