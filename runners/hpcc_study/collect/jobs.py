"""What the jobs' own logs say: how they ended, and what their nodes were like."""

import re
from collections import defaultdict
from collections.abc import Set

from hpcc_study.collect.launch import read_text
from hpcc_study.store.folder import Results

_ENDINGS = {
    "TIME LIMIT|TIMEOUT": "its job reached its time limit",
    "NODE FAILURE|NODE_FAIL|Node failure": "a node of its job failed",
    "oom.kill|OUT_OF_ME": "its job was killed for lack of memory",
    "PREEMPT": "its job was preempted",
    "No space left|quota exceeded": "the disk was full",
    "CANCELLED": "its job was cancelled",
}


def job_end(results: Results, job_id: str) -> str:
    text = "".join(read_text(f"{results.path}/logs/{job_id}.{kind}") for kind in ("state", "log"))
    return next((meaning for sign, meaning in _ENDINGS.items() if re.search(sign, text)), "")


def last_job_id(results: Results) -> int:
    """Each embedded cluster counts on from here, so that no job takes the name, and the logs, of an earlier one."""
    ids = (file.name.partition(".")[0] for file in (results / "logs").glob("*"))
    return max((int(job) for job in ids if job.isdecimal()), default=0)


def node_reports(results: Results, jobs: Set[str]) -> tuple[list[dict[str, str]], dict[str, dict[str, str]]]:
    """Each node's hardware in these jobs, and for each runtime what the nodes found: its flags and its daemon."""
    nodes: set[tuple[str, ...]] = set()
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for file in (file for file in (results / "logs").glob("*.nodes") if file.stem in jobs):
        for kind, *row in (line.split("\t") for line in read_text(str(file)).splitlines()):
            if kind == "node" and len(row) == 4:
                nodes.add(tuple(row))
            elif kind == "runtime" and len(row) == 4:
                found[row[1]]["flags"].add(f"{row[2]} {'(unpacked image)' if row[3] else ''}".strip())
            elif kind == "daemon" and len(row) == 3:
                found[row[1]]["daemon_version"].add(row[2])
    hardware = [dict(zip(("name", "cpu", "kernel", "governor"), row, strict=True)) for row in sorted(nodes)]
    # The report tells by this " or " that the nodes differed.
    return hardware, {
        runtime: {fact: " or ".join(sorted(values)) for fact, values in facts.items()}
        for runtime, facts in found.items()
    }
