"""From a probe's launch to findings, each failure with its likely fix."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hpcc_study import invocation
from hpcc_study.collect.extra import traffic
from hpcc_study.collect.inside import find_doubt
from hpcc_study.collect.judge import judge
from hpcc_study.collect.messages import last_words, world_advice
from hpcc_study.collect.record import Record, library_of, parse_record, wrong_mask, wrong_threads
from hpcc_study.model.cell import Cell
from hpcc_study.model.inside import Inside
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.outcome import Cause, Launch, Outcome, Shape
from hpcc_study.store.launch_folder import LOG, LaunchFolder
from hpcc_study.workloads.probe import PROBE, PROBE_WITHOUT_MPI

Level = Literal["ok", "warning", "FAILED"]

# The items that other code looks for
PROGRAM, THREADS, ONE_WORLD, IN_IMAGE = "program", "threads", "one world", "in its image"

# What Slurm prints after any abort. It would crowd out the reason.
_STEP_ENDS = re.compile(
    r"(?m)^(?:srun|slurmstepd).*(?:step aborted|Terminating Step|Exited with|CANCELLED).*"
)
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
    is_alone: bool = False  # The probe had one rank a node, so it shows nothing about what ranks share.

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "FAILED"]

    def add(self, item: str, problem: str, good: str, fix: str, level: Level = "FAILED") -> None:
        self.findings.append(Finding(level, item, problem, fix) if problem else Finding("ok", item, good))


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def _hang(cell: Cell, *, has_started: bool, with_mpi: bool) -> tuple[str, str]:
    """Say where a launch hung, and the fix."""
    if has_started and with_mpi:
        return "in MPI's start-up or shut-down", "Share the host's network, IPC and {tmp}."
    if has_started:
        return "after the program started", "Run the command by hand: does it end when its program does?"
    fix = "Run the command by hand: does it wait for input?"
    if cell.ppn > 1 and not with_mpi:
        fix += " A node's processes wait for each other in {tmp}, so all must see one writable copy of it."
    return "before the program started", fix


def diagnose(folder: LaunchFolder, spec: LaunchSpec, bare: Record | None, needs_glibc: str = "") -> Diagnosis:
    """`bare` is the record of the same probe on bare metal."""
    cell, mpi, notes = spec.cell, spec.mpi, folder.notes()
    launch = Launch("", spec.runtime.name, Shape(*cell, cell.ranks), Outcome())
    outcome = judge(launch, folder, notes, spec, PROBE if mpi else PROBE_WITHOUT_MPI).outcome
    raw = folder.raw("", 0 if mpi else cell.ranks)
    result, log = Diagnosis(record=parse_record(raw.records, mpi.messages if mpi else None)), raw.log
    starts = re.findall(r"probe: launcher=(\w+) input=(\w+) output=(\w+)", log)
    worlds = re.findall(r"probe: world=(\d+) single_copy=(\w+)", log)
    neighbours = re.findall(r"probe: neighbour=(\w+)", log)  # from the probe without MPI
    result.is_alone = cell.ppn == 1
    result.single_copy = [copy for _, copy in worlds] == ["yes"] or neighbours == ["yes"] * cell.ranks

    if outcome.cause is Cause.NO_NETWORK:
        result.add(
            "network",
            outcome.reason,
            "",
            f"This names the privilege that it needs: {invocation.on_study('doctor')}",
        )
        return result
    if outcome.cause is Cause.FIXTURE:
        result.add(
            "fixtures",
            outcome.reason,
            "",
            "Remove that cause. docs/reference/hooks.md#fixtures lists what the shipped fixtures need.",
        )
        return result
    if old := re.search(r"version .(GLIBC_[\d.]+). not found", log):
        result.add(
            "C library", f"the image's glibc is too old: the host's programs need {old[1]}", "", _NEWER_BASE
        )
        return result
    if outcome.status == "timeout":
        where, fix = _hang(cell, has_started=bool(starts), with_mpi=bool(mpi))
        result.add("starts and ends", f"it hangs {where}: no end after {notes['limit_s']} s", "", fix)
    else:
        said = last_words(re.sub(r"probe: .*", "", log)) or outcome.reason
        problem = f"{len(starts)} of {cell.ranks} ranks started: {said}" if len(starts) < cell.ranks else ""
        fix = "Check 'command', and that the tool, the image and the cache folder are there on the compute nodes."
        result.add("starts and ends", problem, "yes", fix)
    if not starts:
        return result

    launcher, inputs, outputs = ({row[column] for row in starts} == {"yes"} for column in range(3))
    if mpi:
        problem = ""
        if [int(world) for world, _ in worlds] != [cell.ranks]:
            seen = f"each saw a world of {worlds[0][0]}" if worlds else "they formed no world"
            said = last_words(_STEP_ENDS.sub("", log), 4) or last_words(log, 4)
            cause = f"MPI said: {said}" if launcher else "the environment is cleared"
            problem = f"{cell.ranks} ranks were started, but {seen}; {cause}"
        advice = world_advice(mpi, library_of(raw.records[0]))
        fix = f"Do not clear the environment, or use 'env_flag' and {{env}}: {advice}."
        if launcher and not worlds and outcome.cause is not Cause.NO_WORLD:
            fix = f"Fix what that message names. If it names nothing: {fix}"
        result.add(ONE_WORLD, problem, f"{cell.ranks} ranks on {cell.nodes} node(s)", fix)
    fix = "Mount {workdir} (it is among {mounts}), writable, and start the program in it."
    result.add("deck", "" if inputs else "the working folder is not visible", "visible", fix)
    written = outputs and folder.has("probe.out")
    result.add("output folder", "" if written else "what the program writes does not arrive", "writable", fix)
    if result.record and spec.expectations.inside:
        _note_image(result, result.record, spec.expectations.inside)
    if result.record:
        _compare_placement(result, result.record, cell)
    if result.record and mpi:
        _compare_libraries(result, result.record, bare or result.record, needs_glibc)
    if outcome.cause is Cause.NETWORK_BYPASSED:
        fix = "The rank must stay in the network namespace that its command starts in, and MPI must use TCP."
        result.add("network", outcome.reason, "", fix)
    elif outcome.status == "ok" and mpi and cell.nodes > 1 and traffic(raw.extra, cell.nodes):
        result.add("network", "", "it carried MPI's traffic", "")
    if outcome.status != "ok" and not result.failures:
        result.add("result", outcome.reason, "", f"See the launch's {folder.stored_name(LOG)}.")
    return result


def note_users_image(result: Diagnosis, own_benchmarks: Sequence[str]) -> None:
    """`result` is that of the shell's probe, in an image that lacks the suite's programs."""
    if own_benchmarks:
        problem = f"the image does not hold the suite's programs, which {', '.join(own_benchmarks)} need(s)"
        result.add("programs", problem, "", 'Measure only your own programs in it, or set mpi = "host".')
        return
    problem = (
        "the image lacks the suite's MPI probe, so only the launches check that their ranks form one world"
    )
    result.add(
        "MPI",
        problem,
        "",
        "None is needed. 'hpcc-study benchmarks check FILE' tries your program.",
        "warning",
    )
    _note_single_copy(result)


def note_programs(
    found: Mapping[str, Diagnosis], missing: Iterable[Sequence[str]], hosts: Iterable[Sequence[str]]
) -> None:
    """Each row has a runtime, a benchmark and its program."""
    for runtime, benchmark, program in sorted(map(tuple, missing)):
        fix = (
            f'Give its path in the image, in the file of {benchmark}: under [programs], "{runtime}" = "/its/path". '
            f'To run the host\'s program in the image, add from_host = ["{program}"] there.'
        )
        found[runtime].add(PROGRAM, f"the image has no program {program} for {benchmark}", "", fix)
    for runtime, benchmark, program in sorted(map(tuple, hosts)):
        problem = f"the image lacks the program of {benchmark}, so the host's {program} runs in it"
        found[runtime].add(PROGRAM, problem, "", "Give the image's path under [programs].", "warning")


def _note_image(result: Diagnosis, record: Record, expected: Inside) -> None:
    if doubt := find_doubt(expected, record):
        result.add(IN_IMAGE, doubt.problem, "", f"{doubt.fix}.")
        return
    problem = (
        ""
        if expected.witnesses
        else "only its tool can read the image, so no launch can tell it from another"
    )
    result.add(IN_IMAGE, problem, "yes", "Give the image as a file, if the tool takes one.", "warning")


def _compare_placement(result: Diagnosis, record: Record, cell: Cell) -> None:
    fix = "Do not pin in the command. If the tool resets the mask, or a daemon starts the rank, set pin_inside = true."
    mask, threads = wrong_mask(record), wrong_threads(record, cell.threads)
    result.add("CPU masks", mask.text if mask else "", "as on bare metal", fix)
    fix = "Let OMP_NUM_THREADS through, and do not set it in 'command' or 'env'."
    result.add(THREADS, threads.text if threads else "", "as on bare metal", fix)
    if counts := {rank.gpus for rank in record.ranks} - {""}:
        fix = "Check 'gres' and 'gpu_vendor' in the site file, and the runtime's 'gpu_flags'."
        problem = "the job asked for GPUs, and a rank can use none" if "0" in counts else ""
        result.add("GPUs", problem, f"{' or '.join(sorted(counts))} for each rank", fix, "warning")


def _compare_libraries(result: Diagnosis, record: Record, bare: Record, needs_glibc: str) -> None:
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
        "Give the image the host's version: see docs/reference/images.md#the-hybrid-model.",
        "warning",
    )
    differs = own["transport"] != host["transport"]
    problem = f"{own['transport']} here, {host['transport']} on bare metal" if differs else ""
    fix = "Give the image UCX and the verbs providers, and pass in /dev/infiniband."
    result.add("MPI transport", problem, own["transport"], fix, "warning")
    _note_single_copy(result)


def _note_single_copy(result: Diagnosis) -> None:
    if result.is_alone:
        return
    problem = "" if result.single_copy else "ranks cannot read each other's memory, so MPI must copy twice"
    fix = "None is needed: that is measured as part of its cost. Sharing user and PID namespaces allows them."
    result.add("single-copy transfers", problem, "possible", fix, "warning")
