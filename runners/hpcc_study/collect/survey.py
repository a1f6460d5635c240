"""The state of a sweep: its plan, its launches' folders and its collected tables, taken together."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

from hpcc_study.collect.endings import compare_statuses
from hpcc_study.collect.jobs import job_end
from hpcc_study.collect.remembering import RememberingJudge
from hpcc_study.collect.stored_specs import StoredSpecs
from hpcc_study.collect.untraced import collected_rows, kept
from hpcc_study.errors import InputError
from hpcc_study.model.additions import Additions
from hpcc_study.model.cell import Cell
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.manifest import Manifest
from hpcc_study.model.names import block_key, parse_run_id, run_id, split_attempt
from hpcc_study.model.outcome import Cause, Launch, Outcome, Shape
from hpcc_study.store.folder import Results
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.store.memory import Memory, memory_of
from hpcc_study.store.plan_tables import read_plan
from hpcc_study.store.round_tables import pack_rounds
from hpcc_study.store.tables import Collected


@dataclass
class BlockState:
    cell: Cell
    number: int
    runtimes: list[str] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)  # of every attempt
    counted: int = 1  # the attempt that counts for the block

    @property
    def current(self) -> list[Launch]:
        return [launch for launch in self.launches if launch.attempt == self.counted]

    @property
    def finished(self) -> bool:
        return sum(launch.is_measured for launch in self.launches) == len(self.runtimes)

    @property
    def attempts(self) -> int:
        """Giving up turns costs no attempt, since the block at once runs again whole. Nor does a budget's end."""
        tried = [x for x in self.launches if x.outcome.status != "pending"]
        free = {x.attempt for x in tried if x.is_cut_off or x.outcome.cause in (Cause.NO_TURNS, Cause.CRASH)}
        return len({x.attempt for x in tried} - free)


@dataclass
class Survey:
    blocks: dict[str, BlockState] = field(default_factory=dict)
    planned: int = 0  # the number of blocks by the manifest, which is more if the plan's table is lost or cut
    plan_is_whole: bool = True
    # These have left the plan, since the budget ended while they ran. Those of their launches that had ended are kept.
    cut_off: list[BlockState] = field(default_factory=list)

    def _all_blocks(self) -> list[BlockState]:
        return [*self.blocks.values(), *self.cut_off]

    def launches(self) -> Iterator[Launch]:
        return (launch for block in self._all_blocks() for launch in block.launches)

    def current(self) -> Iterator[Launch]:
        """Each planned launch once, in the attempt that counts."""
        return (launch for block in self.blocks.values() for launch in block.current)

    def valid(self) -> Iterator[tuple[BlockState, Launch]]:
        """The launches that count, with those that will as soon as their other work is accepted."""
        return ((block, x) for block in self._all_blocks() for x in block.launches if x.is_measured)

    def crashes(self) -> list[Launch]:
        """The launches that crashed while they took turns. Their blocks then ran again whole."""
        return [launch for launch in self.launches() if launch.outcome.cause is Cause.CRASH]

    def statuses(self) -> Counter[str]:
        return Counter(launch.outcome.status for launch in self.current())

    @property
    def total(self) -> int:
        return max(self.planned, len(self.blocks))

    @property
    def finished(self) -> int:
        return sum(block.finished for block in self.blocks.values())

    @property
    def is_finished(self) -> bool:
        return self.finished == self.total > 0


def survey(results: Results, *, drop_untraced: bool = False) -> Survey:
    """Judge every launch. The files of one that is remembered are not read again."""
    with memory_of(results) as memory:
        return _Surveyor(results, memory, drop_untraced).survey()


def baselines_of(manifest: Manifest) -> set[str]:
    """Return the names of the baseline and its control."""
    analysis = manifest.analysis
    return {name for name in (analysis.baseline, analysis.control) if name} if analysis else set()


class _Surveyor:
    def __init__(self, results: Results, memory: Memory, drop_untraced: bool) -> None:
        self.results, self.manifest, self.memory = results, results.manifest(), memory
        self.baselines = baselines_of(self.manifest)
        self.specs, self.collected = StoredSpecs(results, self.manifest), Collected(results)
        self.rows = {} if drop_untraced else collected_rows(self.collected)
        self.skipped = set(self.manifest.spending.skipped if self.manifest.spending else ())
        self.folders = LaunchFolders(results)
        self.names = set(self.folders.names())
        self.judge = RememberingJudge(memory, cache(partial(job_end, JobFiles(results))))
        self.attempts = defaultdict(set)
        for first, attempt in map(split_attempt, self.names | self.rows.keys()):
            self.attempts[first].add(attempt)

    def survey(self) -> Survey:
        blocks: dict[str, BlockState] = {}
        for cell, number, runtime in read_plan(self.results):
            if (key := block_key(cell.name, number)) not in blocks:
                blocks[key] = BlockState(cell, number)
            blocks[key].runtimes.append(runtime)
        additions = self.manifest.additions
        runtimes = {offset: additions.runtimes_at(offset) for offset in additions.offsets}
        # A plan is empty only if its budget had no time for any block.
        whole = len(blocks) >= max(self.manifest.blocks, 0 if self.skipped else 1)
        for key, block in blocks.items():
            expected = runtimes[additions.offset_of(block.number)]
            if absent := [name for name in expected if name not in block.runtimes]:
                block.runtimes, whole = block.runtimes + absent, False
            self._fill(key, block)
        unplanned = self._unplanned(blocks, additions)
        blocks |= unplanned
        _exclude_other_setups(blocks)
        for launches in users_launches(blocks).values():
            compare_statuses((launch for launch, _ in launches), self.baselines)
        for block in blocks.values():
            _count_one_attempt(block)
        self._compare_outputs(blocks)
        cut_off = [blocks.pop(key) for key in unplanned if key in self.skipped]
        for block in cut_off:
            begun = (launch for launch in block.launches if launch.outcome.status != "pending")
            block.launches = [launch for launch in begun if launch.outcome.cause is not Cause.BUDGET]
        return Survey(blocks, self.manifest.blocks, whole and len(unplanned) == len(cut_off), cut_off)

    def _compare_outputs(self, blocks: dict[str, BlockState]) -> None:
        if not (by_cell := users_launches(blocks)):
            return
        from hpcc_study.collect.same_work.cells import compare_outputs  # Its patterns are slow to compile.

        rejected = {name for name, row in self.rows.items() if row.get("cause") == Cause.OTHER_WORK}
        for cell, launches in by_cell.items():
            same_output = self.manifest.benchmarks.get(cell.benchmark, {}).get("same_output", True)
            compare_outputs(
                launches,
                self.baselines,
                self.folders,
                self.memory,
                same_output=same_output,
                rejected=rejected,
            )

    def _unplanned(self, planned: dict[str, BlockState], additions: Additions) -> dict[str, BlockState]:
        """The blocks that have a valid launch, and are not in the plan's table."""
        blocks: dict[str, BlockState] = {}
        names = list(filter(None, map(parse_run_id, self.attempts)))
        for name in sorted(names, key=lambda name: (name.block, name.cell, name.runtime)):
            if (key := block_key(name.cell.name, name.block)) not in planned:
                runtimes = additions.runtimes_of(name.block)
                block = blocks.setdefault(key, BlockState(name.cell, name.block, list(runtimes)))
                block.runtimes += [name.runtime] * (not runtimes)
        for key, block in list(blocks.items()):
            with suppress(InputError):  # Its benchmark was dropped from the study.
                self._fill(key, block)
            if not any(launch.ok for launch in block.launches):
                del blocks[key]
        return blocks

    def _fill(self, key: str, block: BlockState) -> None:
        attempts = {n for runtime in block.runtimes for n in self.attempts.pop(run_id(key, runtime), ())}
        shape = Shape(*block.cell, block.cell.ranks)
        for attempt in sorted(attempts or {1}):
            for runtime in block.runtimes:
                name = run_id(key, runtime, attempt)
                launch, row = (
                    Launch(name, runtime, shape, Outcome("pending"), block.number, attempt),
                    self.rows.get(name),
                )
                if name in self.names:
                    launch = self._judged(launch, block.cell)
                # The plan has lost this block, and its name does not tell the threading.
                if not shape.threading:
                    threading = launch.spec.cell.threading if launch.spec else row["threading"] if row else ""
                    launch.shape = shape._replace(threading=threading)
                pack_rounds(launch := kept(launch, row, self.collected))
                block.launches.append(launch)

    def _judged(self, launch: Launch, cell: Cell) -> Launch:
        folder = self.folders[launch.run_id]
        try:
            notes = folder.notes()
            launch.identity = notes.get("identity", "")
            stored = self.specs.stored(folder, launch.identity)
            spec, benchmark = stored or self.specs.from_manifest(cell)
            if stored and (spec.runtime.name, spec.cell.name) != (launch.runtime, cell.name):
                reason = f"the folder holds a launch of {spec.cell.name} under {spec.runtime.name}"
                launch.outcome = Outcome("invalid", reason, Cause.OTHER_SETUP)
                return launch
            launch.spec = spec if stored else None
            return self.judge.judged(launch, folder, notes, spec, benchmark)
        except OSError as error:
            reason = f"its output cannot be read: {error.strerror} ({error.filename})"
            launch.outcome = Outcome("incomplete", reason, Cause.UNREADABLE)
            return launch


def users_launches(blocks: dict[str, BlockState]) -> dict[Cell, list[tuple[Launch, LaunchSpec]]]:
    """The valid launches whose work is to be compared with the baseline's, by cell."""
    found = defaultdict(list)
    for block in blocks.values():
        for launch in block.launches:
            if launch.ok and launch.spec and launch.spec.must_match_baseline:
                found[block.cell].append((launch, launch.spec))
    return found


def _exclude_other_setups(blocks: dict[str, BlockState]) -> None:
    """A sweep refuses to mix two set-ups, but folders can be copied together. The earliest set-up counts."""
    first: dict[tuple[Cell, str], Launch] = {}
    valid = ((block.cell, launch) for block in blocks.values() for launch in block.launches if launch.ok)
    for cell, launch in sorted(valid, key=lambda pair: pair[1].started or 0):
        if (
            launch.identity
            and (model := first.setdefault((cell, launch.runtime), launch)).identity != launch.identity
        ):
            reason = f"it ran with other settings, programs or images than {model.run_id}"
            launch.outcome = Outcome("invalid", reason, Cause.OTHER_SETUP)


def _count_one_attempt(block: BlockState) -> None:
    """Launches are paired only within one allocation, so only one attempt of a block counts."""
    together = defaultdict(list)
    # A launch of which only the values are left has no job id. It was counted with the rest of its attempt.
    jobs = {launch.attempt: launch.job_id for launch in block.launches if launch.ok and launch.job_id}
    for launch in block.launches:
        if launch.ok:
            together[launch.attempt, launch.job_id or jobs.get(launch.attempt)].append(launch)
    # The first whole attempt counts, so that a result never changes. Failing that, the latest of the fullest does.
    whole = [group for group in together.values() if len(group) == len(block.runtimes)]
    best = whole[0] if whole else max(reversed(together.values()), key=len, default=[])
    block.counted = best[0].attempt if best else block.launches[-1].attempt
    for launch in (launch for group in together.values() if group is not best for launch in group):
        reason = f"not counted: attempt {block.counted} (job {best[0].job_id}) counts for this block"
        launch.outcome = Outcome("incomplete", reason, Cause.NOT_COUNTED)
    block.launches = [
        x for x in block.launches if x.attempt == block.counted or x.outcome.status != "pending"
    ]
