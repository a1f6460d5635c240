"""From a probe's launch to findings, each failure with its likely fix."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from hpcc_study.collect.extra import BYPASSED, traffic
from hpcc_study.collect.launch import NO_NETWORK, PMI_ADVICE, judge, last_words, read_text
from hpcc_study.collect.record import Record, parse_record, wrong_mask, wrong_threads
from hpcc_study.workloads.base import Cell
from hpcc_study.workloads.probe import PROBE

Level = Literal["ok", "warning", "FAILED"]

_NEWER_BASE = (
    "Use an image with a newer C library ('build.base_image' in the site file), or the hybrid model."
)


class Finding(NamedTuple):
    level: Level
    item: str
    detail: str
    fix: str = ""

    def __str__(self) -> str:
        return f"  {self.level:<8}{self.item}: {self.detail}" + (
            f"\n          Fix: {self.fix}" if self.fix else ""
        )


@dataclass
class Diagnosis:
    findings: list[Finding] = field(default_factory=list)
    single_copy: bool = False
    record: Record | None = None

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "FAILED"]

    def add(self, item: str, problem: str, good: str, fix: str, level: Level = "FAILED") -> None:
        self.findings.append(Finding(level, item, problem, fix) if problem else Finding("ok", item, good))


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def diagnose(folder: Path, cell: Cell, bare: Record | None, needs_glibc: str = "") -> Diagnosis:
    """`bare` is the record of the same probe on bare metal."""
    result = Diagnosis(record=parse_record(read_text(f"{folder}/record.txt")))
    outcome = judge(str(folder), PROBE, cell, {}, lambda _: "").outcome
    log = read_text(f"{folder}/output.log")
    starts = re.findall(r"probe: launcher=(\w+) input=(\w+) output=(\w+)", log)
    worlds = re.findall(r"probe: world=(\d+) single_copy=(\w+)", log)
    result.single_copy = [copy for _, copy in worlds] == ["yes"]

    if outcome.reason.startswith(NO_NETWORK):
        result.add("network", outcome.reason, "", "'hpcc-study doctor' names the privilege that it needs.")
        return result
    if old := re.search(r"version .(GLIBC_[\d.]+). not found", log):
        result.add(
            "C library", f"the image's glibc is too old: the host's programs need {old[1]}", "", _NEWER_BASE
        )
        return result
    if outcome.status == "timeout":
        where = "in MPI's start-up or shut-down" if starts else "before the program started"
        fix = (
            "Share the host's network, IPC and {tmp}."
            if starts
            else "Run the command by hand: does it wait for input?"
        )
        result.add("starts and ends", f"it hangs {where}: {outcome.reason.partition(';')[0]}", "", fix)
    else:
        said = last_words(re.sub(r"probe: .*", "", log)) or outcome.reason
        problem = f"{len(starts)} of {cell.ranks} ranks started: {said}" if len(starts) < cell.ranks else ""
        fix = "Check 'command', and that the tool, the image and the cache folder are there on the compute nodes."
        result.add("starts and ends", problem, "yes", fix)
    if not starts:
        return result

    launcher, inputs, outputs = ({row[column] for row in starts} == {"yes"} for column in range(3))
    problem = ""
    if [int(world) for world, _ in worlds] != [cell.ranks]:
        seen = f"each saw a world of {worlds[0][0]}" if worlds else "they formed no world"
        cause = f"MPI said: {last_words(log, 4)}" if launcher else "the environment is cleared"
        problem = f"{cell.ranks} ranks were started, but {seen}; {cause}"
    fix = f"Do not clear the environment, or use 'env_flag' and {{env}}: {PMI_ADVICE} ({{tmp}})."
    if launcher and not worlds and PMI_ADVICE not in outcome.reason:
        fix = f"Mend what that message names. If it names nothing: {fix}"
    result.add("one world", problem, f"{cell.ranks} ranks on {cell.nodes} node(s)", fix)
    fix = "Mount {workdir} (it is among {mounts}), writable, and start the program in it."
    result.add("deck", "" if inputs else "the working folder is not visible", "visible", fix)
    written = outputs and (folder / "probe.out").exists()
    result.add("output folder", "" if written else "what the program writes does not arrive", "writable", fix)
    if result.record:
        _compare(result, result.record, cell, bare or result.record, needs_glibc)
    if outcome.reason.startswith(BYPASSED):
        fix = "The rank must stay in the network namespace that its command starts in, and MPI must use TCP."
        result.add("network", outcome.reason, "", fix)
    elif outcome.status == "ok" and cell.nodes > 1 and traffic(read_text(f"{folder}/extra.txt"), cell.nodes):
        result.add("network", "", "it carried MPI's traffic", "")
    if outcome.status != "ok" and not result.failures:
        result.add("result", outcome.reason, "", "See the launch's output.log.")
    return result


def _compare(result: Diagnosis, record: Record, cell: Cell, bare: Record, needs_glibc: str) -> None:
    fix = "Do not pin in the command. If a daemon starts the rank, hand it {cpus}."
    result.add("CPU masks", wrong_mask(record), "as on bare metal", fix)
    fix = "Let OMP_NUM_THREADS through, and do not set it in the image or in 'env'."
    result.add("threads", wrong_threads(record, cell.threads), "as on bare metal", fix)

    own, host = record.process.facts, bare.process.facts
    if needs_glibc and _version(own["libc"]) < _version(needs_glibc):
        problem = f"the image's glibc {own['libc']} is too old: the host's MPI needs {needs_glibc}"
        result.add("C library", problem, "", _NEWER_BASE)
    libraries = f"{own['mpi']}, glibc {own['libc']}, {len(record.process.libraries)} in all"
    mismatch = (
        f"version mismatch: {own['mpi']} here, {host['mpi']} on the host" if own["mpi"] != host["mpi"] else ""
    )
    result.add(
        "libraries",
        mismatch,
        libraries,
        'Set openmpi_source = "host" under [build] in the site file.',
        "warning",
    )
    differs = own["transport"] != host["transport"]
    problem = f"{own['transport']} here, {host['transport']} on bare metal" * differs
    fix = "Give the image UCX and the verbs providers, and pass in /dev/infiniband."
    result.add("MPI transport", problem, own["transport"], fix, "warning")
    problem = "" if result.single_copy else "ranks cannot read each other's memory, so MPI must copy twice"
    fix = "None is needed: the sweep turns them off (see 'single_copy'). Sharing user and PID namespaces allows them."
    result.add("single-copy transfers", problem, "possible", fix, "warning")
