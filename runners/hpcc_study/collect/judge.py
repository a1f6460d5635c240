"""Judge one launch by its spec and by what it left in its folder."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

from hpcc_study.collect.cold_start import why_not_cold
from hpcc_study.collect.endings import bad_ending, crash_in_turns, read_ending, status_words
from hpcc_study.collect.extra import add_metrics, off_network
from hpcc_study.collect.inside import why_outside
from hpcc_study.collect.messages import last_words, matches, without_cut_figures, world_advice
from hpcc_study.collect.nccl import nccl_transport
from hpcc_study.collect.record import (
    Record,
    exit_status,
    facts,
    library_of,
    parse_record,
    world_size,
    wrong_mask,
    wrong_threads,
)
from hpcc_study.collect.rounds import judge_rounds, split_rounds
from hpcc_study.collect.usage import usage_of
from hpcc_study.model.launch import GPU_USE, LaunchSpec, MpiMessages
from hpcc_study.model.outcome import Cause, Launch, Measurement, Outcome, Slices
from hpcc_study.model.warnings import LaunchWarning, WarningCode
from hpcc_study.store.launch_folder import RECORD, LaunchFolder, Raw
from hpcc_study.workloads.base import Benchmark

_NO_INPUT = re.compile(r"cannot open file \S+")
_KILLED = re.compile(r"oom.kill|out of memory|signal 9 \(Killed\)|: Killed$", re.IGNORECASE | re.MULTILINE)
_STATIC = "\nstatic_mpi\t"
_NO_MESSAGES = MpiMessages()


def _number(notes: Mapping[str, str], key: str) -> int | None:
    return int(notes[key]) if notes.get(key, "").isdecimal() else None


def _has_rounds(notes: Mapping[str, str], benchmark: Benchmark) -> bool:
    """Whether the output has the lines that begin a round. The timer prints one before a sliced run too."""
    return "turns_us" in notes or ("slices" in notes and not benchmark.mpi and not benchmark.output)


def judge(
    launch: Launch,
    folder: LaunchFolder,
    notes: Mapping[str, str],
    spec: LaunchSpec,
    benchmark: Benchmark,
    job_end: Callable[[str], str] = lambda job: "",
) -> Launch:
    """Fill in `launch`. `notes` are the job's, and `job_end` says why a job ended early, if that is known."""
    started, wall, status = (_number(notes, key) for key in ("started_us", "wall_us", "exit"))
    launch.job_id, launch.nodelist = notes.get("job_id", ""), notes.get("nodelist", "")
    launch.started = started and started / 1e6
    launch.is_cut_off = "cut_off" in notes
    if launch.is_cut_off and status is None:
        launch.outcome = Outcome("incomplete", "the budget ended before it did", Cause.BUDGET)
    elif crashed := _number(notes, "crashed"):
        raw = folder.raw(benchmark.output)
        outputs = [raw.output] if benchmark.mpi else folder.process_outputs(spec.cell.ranks)
        launch.outcome = crash_in_turns(crashed, outputs, raw.log)
    elif problem := notes.get("gave_up_turns"):
        launch.outcome = Outcome("incomplete", f"the block gave up taking turns: {problem}", Cause.NO_TURNS)
    elif problem := notes.get("network_problem"):
        reason = f"its network could not be set up: {notes.get('network')} failed {problem}"
        launch.outcome = Outcome("failed", reason, Cause.NO_NETWORK)
    elif (problem := notes.get("fixture_problem")) is not None:
        launch.outcome = Outcome("failed", f"a fixture could not be set up: {problem.strip()}", Cause.FIXTURE)
    elif problem := notes.get("cold_start_problem"):
        launch.outcome = Outcome("failed", f"its cold start failed {problem.strip()}", Cause.COLD_START)
    elif wall is None or status is None:
        why = job_end(launch.job_id) or "its job is still running, or was ended"
        launch.outcome, launch.raw_is_cut = (
            Outcome("incomplete", f"the launch did not end: {why}", Cause.NOT_ENDED),
            True,
        )
    else:
        processes = 0 if benchmark.mpi else 1 if benchmark.has_roles else spec.cell.ranks
        raw, launch.wall = folder.raw(benchmark.output, processes), wall / 1e6
        outputs, has_rounds = [raw.output], _has_rounds(notes, benchmark)
        if has_rounds and not benchmark.mpi:
            outputs = folder.process_outputs(spec.cell.ranks)
            raw = raw._replace(output="".join(outputs))
        if benchmark.mpi and not (status or raw.records[0]) and _STATIC in folder.process_records(1)[0]:
            raw = raw._replace(records=folder.process_records(spec.cell.ranks))
        ended = _EndedLaunch(spec, benchmark, notes, raw, outputs, launch.wall, status)
        outcome = ended.outcome()
        if outcome.status == "ok" and ended.record and spec.must_match_baseline:
            printed = raw.output if has_rounds else raw.log
            launch.ending = read_ending(folder, spec, ended.record, raw.records, printed)
            outcome = bad_ending(launch.ending, sum(ended.record.round_seconds)) or outcome
        launch.outcome = outcome
        launch.raw_is_cut = not all(text.endswith("\n") for text in (raw.output, *raw.records))
        if outcome.status == "ok" and ended.record:
            launch.facts = facts(ended.record) | {"work": outcome.work}
            of_nccl = folder.nccl_log() if spec.start and GPU_USE in spec.start.variables else ""
            launch.facts |= benchmark.gpu_facts(raw.output + of_nccl, spec.cell)
            if "NCCL INFO" in (logged := raw.log + of_nccl):
                launch.facts["nccl_transport"] = nccl_transport(logged, spec.cell.nodes)
            launch.usage, launch.described_in = (
                usage_of(raw.records),
                folder.path if "described" in notes else "",
            )
            units, cell = benchmark.units, spec.cell
            launch.measurements = [
                Measurement(cell.benchmark, cell.size, metric, value, units[metric])
                for metric, value in outcome.values.items()
            ]
        elif outcome.status in ("failed", "incomplete") and (why := job_end(launch.job_id)):
            outcome.reason += f" (later, {why})"
    launch.raw_bytes = folder.size
    return launch


@dataclass
class _EndedLaunch:
    spec: LaunchSpec
    benchmark: Benchmark
    notes: Mapping[str, str]
    raw: Raw
    outputs: list[str]  # those that hold the rounds
    wall: float  # without the time that it waited for its turns
    status: int

    def __post_init__(self) -> None:
        self.cell = self.spec.cell
        self.messages = self.spec.mpi.messages if self.spec.mpi else _NO_MESSAGES
        self.is_static = _STATIC in self.raw.records[0]
        recorded = self.messages if self.spec.mpi and not self.is_static else None
        self.record = parse_record(self.raw.records, recorded)

    def outcome(self) -> Outcome:
        if (
            stopped := self._stopped()
            or self._wrong_world()
            or self._outside_image()
            or self._changed_input()
        ):
            return stopped
        has_rounds = _has_rounds(self.notes, self.benchmark)
        outcome = self._parse_rounds() if has_rounds else self._parse(self.raw.output)
        # An MPI program has done its work once it writes its record. For any other, only its status tells.
        if not self.spec.mpi and (own_status := exit_status(self.raw.records)):
            self.status = own_status
            return self._explained(outcome)
        if outcome.status != "ok" or not self.record:
            return self._explained(outcome)
        return (
            self._cut_figure(outcome)
            or self._unvouched_status()
            or self._wrong_setting(self.record)
            or self._completed(outcome, self.record)
        )

    def _parse(self, text: str) -> Outcome:
        return self.benchmark.parse(text, self.cell, self.spec.roles[0].inputs)

    def _parse_rounds(self) -> Outcome:
        if not self.record:
            return Outcome()  # The missing record is then given as the reason.
        texts, seconds = split_rounds(self.outputs), self.record.round_seconds
        if "slices" not in self.notes:
            return judge_rounds(texts, seconds, self.notes, self._parse)
        if len(texts) != len(seconds):
            return Outcome("incomplete", "its run was timed, but its output is missing", Cause.CUT_OFF)
        return self._parse("".join(texts))

    def _said(self, count: int = 6) -> str:
        return last_words(self.raw.log, count, self.messages)

    def _stopped(self) -> Outcome | None:
        """The job stopped the launch, for its time or for its output."""
        if most := _number(self.notes, "too_much_output"):
            reason = f"it was stopped for printing over {most >> 20} MiB. Its output is cut to the first MiB"
            return Outcome("failed", reason, Cause.TOO_MUCH_OUTPUT)
        if problem := self.notes.get("role_problem"):
            return Outcome("failed", problem.strip(), Cause.ROLE)
        if (
            "turns_us" in self.notes
        ):  # The limit is for each turn, and a block that passes it gives up its turns.
            return None
        if not (self.status and (limit := _number(self.notes, "limit_s")) and self.wall >= limit):
            return None
        reason = f"no end after {limit} s; if it was slow and not stuck, raise 'timeout' in the study"
        reason += f". Its last output: {said}" if (said := self._said(2)) else ""
        return self._without_deck() or Outcome("timeout", reason, Cause.TIME_LIMIT)

    def _wrong_world(self) -> Outcome | None:
        text = self.raw.records[0]
        if not self.spec.mpi or (seen := world_size(text)) in (None, self.cell.ranks):
            return None
        advice = world_advice(self.spec.mpi, library_of(text))
        reason = f"{self.cell.ranks} ranks were asked for, but the program saw {seen}: {advice}"
        return Outcome("invalid", reason, Cause.NO_WORLD)

    def _outside_image(self) -> Outcome | None:
        if self.record and (reason := why_outside(self.spec.expectations.inside, self.record)):
            return Outcome("invalid", reason, Cause.OUTSIDE_IMAGE)
        return None

    def _changed_input(self) -> Outcome | None:
        if (name := self.notes.get("changed_file")) is None:
            return None
        reason = (
            f"'{name}' was written to, and the launches share that one copy of a large entry of 'files'. "
            "Have the program write elsewhere, or list that file by itself, so that each launch gets a copy"
        )
        return Outcome("invalid", reason, Cause.CHANGED_INPUT)

    def _without_deck(self) -> Outcome | None:
        """Without its deck, HPCC runs its own defaults, which may take any time."""
        if not (unseen := _NO_INPUT.search(self.raw.log)):
            return None
        reason = f"the deck is not visible to the program ('{unseen[0]}'): mount {{workdir}}"
        return Outcome("invalid", reason, Cause.NO_INPUT)

    def _explained(self, outcome: Outcome) -> Outcome:
        """Why a launch gave no whole result. The most specific signs are tried first."""
        status, log, said = self.status, self.raw.log, self._said()
        if unseen := self._without_deck():
            return unseen
        if status == 137 or (status and _KILLED.search(log)):
            reason = f"killed, most likely for lack of memory: lower the size. Last output: {said}"
            return Outcome("failed", reason, Cause.OUT_OF_MEMORY)
        if status and self.spec.mpi and matches(self.messages.no_world, log):
            advice = world_advice(self.spec.mpi)
            reason = f"{self.cell.ranks} ranks were asked for, but they formed no world: {advice}. Last output: {said}"
            return Outcome("invalid", reason, Cause.NO_WORLD)
        if (
            outcome.status == "invalid"
            and self.raw.output
            and not (status and outcome.cause is Cause.MISSING_LINE)
        ):
            return outcome
        if status:
            return Outcome("failed", f"exit status {status}: {said or 'no output'}", Cause.EXIT_STATUS)
        if not self.raw.output and (self.spec.mpi or not self.record):
            reason = "it ended with no output in its folder: the runtime must run {program} in {workdir}"
            return Outcome("invalid", reason + (f". Last output: {said}" if said else ""), Cause.NO_OUTPUT)
        if outcome.status != "ok":
            return outcome
        if not self.spec.mpi:
            reason = (
                "a process left no record: is the disk full? The runtime must run {program} in {workdir}, and pass "
                "on the variables HPCC_STUDY_*: remove any flag that clears the environment, or use 'env_flag'"
            )
            return Outcome("incomplete", reason, Cause.NO_RECORD)
        reason = (
            f"it left no whole {RECORD}. If the program does not use MPI, set mpi = false in its file. "
            "If it does: does it call MPI_Finalize, or is the disk full?"
        )
        return Outcome("incomplete", reason, Cause.NO_RECORD)

    def _cut_figure(self, outcome: Outcome) -> Outcome | None:
        """A program that crashes while it prints may leave the first digits of a figure."""
        # A launch in turns has ended every round before it crashes, and a sliced one gives no figure.
        if not self.status or outcome.rounds or "slices" in self.notes:
            return None
        text = without_cut_figures(self.raw.output, self.messages)
        if text == self.raw.output or self.benchmark.figures(text, self.cell) in (None, outcome.values):
            return None
        reason = f"it ended with exit status {self.status} inside a line, so a figure may be cut short: {self._said(2)}"
        return Outcome("invalid", reason, Cause.CUT_FIGURE)

    def _unvouched_status(self) -> Outcome | None:
        """A bad exit status after a whole run does no harm only where `passed` shows the output to be sound."""
        definition = self.spec.expectations.definition or {}
        if not (self.status and self.spec.must_match_baseline) or definition.get("passed"):
            return None
        reason = (
            f"{status_words(self.status)}, and no 'passed' pattern vouches for its output: {self._said()}"
        )
        return Outcome("failed", reason, Cause.EXIT_STATUS)

    def _wrong_setting(self, record: Record) -> Outcome | None:
        """The output is sound, but the launch did not run as it was planned."""
        cell = self.cell
        if earlier := self.notes.get("disturbed_by"):
            reason = f"a process of the launch {earlier} could not be ended, and was still on the node"
            return Outcome("invalid", reason, Cause.STRAY_PROCESS)
        if cell.ppn > 1 and matches(self.messages.no_single_copy, self.raw.log):
            reason = "MPI tried single-copy transfers between ranks that cannot read each other's memory"
            return Outcome(
                "invalid",
                f"{reason}: measure into a new folder, and let the check run, which turns them off for this runtime",
                Cause.SINGLE_COPY,
            )
        if absent := self._not_preloaded(record):
            reason = f"{absent} was to be preloaded, but the program ran without it"
            return Outcome("invalid", reason, Cause.NOT_PRELOADED)
        on_node = Counter(rank.node for rank in record.ranks)
        if "?" not in on_node and set(on_node.values()) != {cell.ppn}:
            placed = ", ".join(f"{count} on {node}" for node, count in on_node.most_common(4))
            return Outcome(
                "invalid", f"{cell.ppn} ranks a node were asked for, but there were {placed}", Cause.PLACEMENT
            )
        if not (min(record.round_seconds) > 0 and sum(record.round_seconds) < self.wall):
            reason = (
                f"a run time of {sum(record.round_seconds)} s in a launch of {self.wall} s: a clock is wrong"
            )
            return Outcome("invalid", reason, Cause.CLOCK)
        if self.benchmark.cold_start and (reason := why_not_cold(self.spec, self.raw.extra)):
            return Outcome("invalid", reason, Cause.NOT_COLD)
        network = "" if self.notes.get("keeps_fabric") else self.notes.get("network")
        return (
            off_network(self.raw.extra, network, self.benchmark, cell) if network and self.spec.mpi else None
        )

    def _not_preloaded(self, record: Record) -> str | None:
        """The loader only warns when it cannot preload a library. Format 1 noted the names beside the launch."""
        wanted = self.spec.expectations.preloaded or [
            *filter(None, self.notes.get("must_load", "").split("/"))
        ]
        if not wanted:
            return None
        if self.is_static:
            return wanted[0]
        if not self.spec.mpi:  # The timer cannot see the program's libraries.
            return wanted[0] if "cannot be preloaded" in self.raw.log else None
        loaded = {path.rpartition("/")[2] for path in record.process.libraries}
        return next((name for name in wanted if name not in loaded), None)

    def _warnings(self, record: Record, *, took_turns: bool) -> Iterator[LaunchWarning]:
        if self.status:
            yield WarningCode.EXIT_STATUS(status=self.status)
        yield from filter(None, (wrong_mask(record), wrong_threads(record, self.cell.threads)))
        if left := self.notes.get("left_behind"):
            yield WarningCode.LEFT_PROCESSES(who="its block" if took_turns else "it", processes=left[:200])
        if program := self.notes.get("hosts_program"):
            yield WarningCode.HOSTS_PROGRAM(program=program)
        if "unused_volume" in self.notes:
            yield WarningCode.UNUSED_VOLUME()
        if self.is_static:
            yield WarningCode.STATIC_MPI()
        if why := self.notes.get("without_turns"):
            yield WarningCode.WITHOUT_TURNS(why=why)
        if why := self.notes.get("without_slices"):
            yield WarningCode.WITHOUT_SLICES(why=why)

    def _completed(self, outcome: Outcome, record: Record) -> Outcome:
        outcome.warned += self._warnings(record, took_turns=bool(outcome.rounds) or "slices" in self.notes)
        if self.is_static:
            # Run times are compared only where this is the same, and so not with one that leaves out MPI_Init.
            outcome.work = f"{outcome.work} timed with MPI's start".strip()
        if "slices" in self.notes:
            # The program's own clock went on while it was stopped, so only the timer's value counts.
            seconds, skew_us = record.round_seconds, _number(self.notes, "stop_skew_us") or 0
            outcome.values = {"elapsed_s": round(fmean(seconds), 9)}
            outcome.slices = Slices(_number(self.notes, "slices") or 0, skew_us / 1e6)
            return outcome
        outcome.checks_slices = "checks_slices" in self.notes
        if outcome.rounds:
            running = (_number(self.notes, "turns_us") or 0) / 1e6
        else:
            outcome.values["elapsed_s"] = running = record.round_seconds[0]
        outcome.values["launch_s"] = round(self.wall - running, 6)
        if self.raw.extra:
            add_metrics(outcome, self.raw.extra, self.benchmark)
        return outcome
