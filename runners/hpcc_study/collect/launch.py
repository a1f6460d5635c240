"""Judge one launch by what it left in its folder."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from hpcc_study.collect.extra import add_metrics, off_network
from hpcc_study.collect.record import Record, facts, parse_record, world_size, wrong_mask, wrong_threads
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.workloads.base import Benchmark, Cell, Outcome
from hpcc_study.workloads.locating import output_file

PMI_ADVICE = "the runtime must pass on the launcher's PMI variables (PMIX_*, OMPI_*) and its session folder"
NO_NETWORK = "its network could not be set up"

_NO_PMI = re.compile(
    r"PMI.{0,40}(support|ERROR)|orte_init|orte_ess_init|PMIx_Init|OPAL ERROR.*pmix", re.IGNORECASE
)
_STOCK_PHRASE = re.compile(
    "Primary job |a non-zero exit code|mpirun detected that|the job to be terminated|Process name:|Exit code:"
    "|srun: cluster configuration lacks|MPI_ABORT was invoked|with errorcode|NOTE: invoking MPI_ABORT"
    "|You may or may not see output|exactly when Open MPI kills"
)
_NO_SINGLE_COPY = re.compile(r"due to different user namespaces|Read -1, expected \d+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NO_INPUT = re.compile(r"cannot open file \S+")
_KILLED = re.compile(r"oom.kill|out of memory|signal 9 \(Killed\)|: Killed$", re.IGNORECASE | re.MULTILINE)


@dataclass
class Launch:
    outcome: Outcome
    job_id: str = ""
    nodelist: str = ""
    started: float | None = None
    wall: float | None = None
    facts: dict[str, str] = field(default_factory=dict)


def read_text(path: str) -> str:
    """A missing file is an empty one. Plain system calls, as this runs for every file of every launch."""
    try:
        file = os.open(path, os.O_RDONLY)
    except OSError:
        return ""
    try:
        return os.read(file, min(os.fstat(file).st_size, MAX_OUTPUT_BYTES)).decode(errors="replace")
    except OSError:
        return ""
    finally:
        os.close(file)


def last_words(log: str, count: int = 6) -> str:
    """The end of a log on one line. What ranks repeat counts once, and stock phrases not at all."""
    lines = [line.strip() for line in _COLOUR.sub("", log[-8000:]).splitlines() if line.strip(" -=*\t")]
    telling = list(dict.fromkeys(line for line in lines if not _STOCK_PHRASE.match(line))) or lines
    return " | ".join(telling[-count:])[-600:]


def _number(fields: Mapping[str, str], key: str) -> int | None:
    return int(fields[key]) if fields.get(key, "").isdecimal() else None


def judge(
    folder: str, benchmark: Benchmark, cell: Cell, inputs: Mapping[str, str], job_end: Callable[[str], str]
) -> Launch:
    """`job_end` says why a job ended early, if that is known."""
    lines = read_text(f"{folder}/launch.txt").split("\n")[:-1]  # a line that a full disk cut short is dropped
    fields = dict(line.partition("\t")[::2] for line in lines)
    started, wall, status = (_number(fields, key) for key in ("started_us", "wall_us", "exit"))
    launch = Launch(
        Outcome(), fields.get("job_id", ""), fields.get("nodelist", ""), started and started / 1e6
    )
    if problem := fields.get("network_problem"):
        launch.outcome = Outcome("failed", f"{NO_NETWORK}: {fields.get('network')} failed {problem}")
        return launch
    if wall is None or status is None:
        why = job_end(launch.job_id) or "its job is still running, or was ended"
        launch.outcome = Outcome("incomplete", f"the launch did not end: {why}")
        return launch

    launch.wall, limit = wall / 1e6, _number(fields, "limit_s")
    if status and limit and launch.wall >= limit:
        said = last_words(log := read_text(f"{folder}/output.log"), 2)
        reason = f"no end after {limit} s; if it was slow and not stuck, raise 'timeout' in the study"
        launch.outcome = _without_deck(log) or Outcome(
            "timeout", reason + (f". Its last output: {said}" if said else "")
        )
        return launch

    recorded = read_text(f"{folder}/record.txt")
    if (seen := world_size(recorded)) not in (None, cell.ranks):
        reason = f"{cell.ranks} ranks were asked for, but the program saw {seen}: {PMI_ADVICE}"
        launch.outcome = Outcome("invalid", reason)
        return launch

    text = read_text(output_file(benchmark, folder))
    outcome = benchmark.parse(text, cell, inputs)
    record = parse_record(recorded)
    if outcome.status != "ok" or not record:
        outcome = _explained(outcome, status, bool(text), read_text(f"{folder}/output.log"), cell)
        if outcome.status != "invalid" and (why := job_end(launch.job_id)):
            outcome.reason += f" (later, {why})"
    elif status:
        outcome.warnings.append(f"exit status {status} after a complete run")
    if outcome.status == "ok" and cell.ppn > 1 and _NO_SINGLE_COPY.search(read_text(f"{folder}/output.log")):
        reason = "MPI tried single-copy transfers between ranks that cannot read each other's memory"
        outcome = Outcome("invalid", f'{reason}: set single_copy = "off" in the study, for a new folder')
    if outcome.status == "ok" and record and (wanted := fields.get("must_load")):
        loaded = {path.rpartition("/")[2] for path in record.process.libraries}
        if absent := [name for name in wanted.split("/") if name not in loaded]:
            outcome = Outcome("invalid", f"{absent[0]} was to be preloaded, but the program ran without it")
    if outcome.status == "ok" and record:
        outcome = _with_record(outcome, record, cell, launch.wall)
        launch.facts = facts(record) | {"work": outcome.work}
    if outcome.status == "ok":
        extra = read_text(f"{folder}/extra.txt")
        add_metrics(outcome, extra, benchmark)
        if network := fields.get("network"):
            outcome = off_network(extra, network, benchmark, cell) or outcome
    launch.outcome = outcome
    return launch


def _without_deck(log: str) -> Outcome | None:
    """HPCC then runs its own defaults, which may take any time."""
    if unseen := _NO_INPUT.search(log):
        return Outcome(
            "invalid", f"the deck is not visible to the program ('{unseen[0]}'): mount {{workdir}}"
        )
    return None


def _explained(outcome: Outcome, status: int, has_output: bool, log: str, cell: Cell) -> Outcome:
    """Why a launch gave no whole result, from the most telling sign down."""
    said = last_words(log)
    if unseen := _without_deck(log):
        return unseen
    if status and outcome.status == "invalid" and has_output and outcome.values:
        return outcome
    if status == 137 or (status and _KILLED.search(log)):
        return Outcome(
            "failed", f"killed, most likely for lack of memory: lower the size. Last output: {said}"
        )
    if status and _NO_PMI.search(log):
        reason = (
            f"{cell.ranks} ranks were asked for, but they formed no world: {PMI_ADVICE}. Last output: {said}"
        )
        return Outcome("invalid", reason)
    if outcome.status == "invalid" and has_output and not (status and "missing" in outcome.reason):
        return outcome
    if status:
        return Outcome("failed", f"exit status {status}: {said or 'no output'}")
    if not has_output:
        reason = "it ended with no output in its folder: the runtime must run {program} in {workdir}"
        return Outcome("invalid", reason + (f". Last output: {said}" if said else ""))
    if outcome.status == "ok":
        causes = "is the disk full, or the program static? Does it call MPI_Init and MPI_Finalize?"
        return Outcome("incomplete", f"record.txt is missing or cut off: {causes}")
    return outcome


def _with_record(outcome: Outcome, record: Record, cell: Cell, wall: float) -> Outcome:
    on_node = Counter(rank.node for rank in record.ranks)
    if "?" not in on_node and set(on_node.values()) != {cell.ppn}:
        placed = ", ".join(f"{count} on {node}" for node, count in on_node.most_common(4))
        return Outcome("invalid", f"{cell.ppn} ranks a node were asked for, but there were {placed}")
    if not 0 < record.elapsed < wall:
        return Outcome(
            "invalid", f"a run time of {record.elapsed} s in a launch of {wall} s: a clock is wrong"
        )
    outcome.warnings += filter(None, (wrong_mask(record), wrong_threads(record, cell.threads)))
    outcome.values |= {"elapsed_s": record.elapsed, "launch_s": round(wall - record.elapsed, 6)}
    return outcome
