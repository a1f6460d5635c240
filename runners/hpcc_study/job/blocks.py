"""Run a job's blocks, one after the other. Whatever happens to a launch, the job goes on."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import count
from pathlib import Path

from hpcc_study.job.agents import HelperError
from hpcc_study.job.cold_start import LaunchColdStart
from hpcc_study.job.context import Context
from hpcc_study.job.events import write_log
from hpcc_study.job.fixtures import Fixtures
from hpcc_study.job.launch import Launch
from hpcc_study.job.luck import reload_code
from hpcc_study.job.networks import Network
from hpcc_study.job.notes import append, microseconds
from hpcc_study.job.plan import Block, Cell, ColdStart, Spec, WarmUp, read_spec
from hpcc_study.job.relay import Relay
from hpcc_study.job.sequential import run_sequential
from hpcc_study.job.sharing import Sharing
from hpcc_study.job.sharing_evidence import cpu_seconds
from hpcc_study.job.slice_cost import SliceCost
from hpcc_study.job.slice_order import Paces
from hpcc_study.job.slices import Slices
from hpcc_study.job.turns import GaveUp, Turns

_MOST_FAILED_IN_A_ROW = 3  # After so many blocks that gave up turns, the job tries no further one.
_MOST_FAILED_IN_A_CELL = 2
_MOST_NAMES = 20
_FEWEST_SLICES = 2  # A program that ends sooner takes turns by its own rounds.

Note = tuple[object, ...]


class Blocks:
    def __init__(self, job: Context, networks: dict[str, Network], fixtures: Fixtures) -> None:
        self.job, self._networks, self._fixtures = job, networks, fixtures
        self.live: list[Launch] = []  # the launches that are not closed yet
        self._folders: list[Path] = []  # of the current block
        self._spec = cache(partial(read_spec, job.scripts))
        self._relays: dict[str, Relay] = {}
        self._described: set[tuple[str, str]] = set()  # cells and runtimes
        self._endless: set[tuple[str, str]] = set()  # those that more time has not helped
        self._stray_of = ""  # the last launch, if it left a process that cannot be ended
        self._failed_in_a_row, self._failed_in_cell, self._last_problem = 0, Counter[str](), ""
        self._sharing = Sharing(job, self._spec, self.run_discarded)
        self._slice_failures: defaultdict[str, list[str]] = defaultdict(list)  # each cell's latest, in a row
        self._paces: dict[str, Paces] = {}  # by cell

    def warm_up(self, warm_up: WarmUp) -> None:
        job = self.job
        cell = job.plan.cell(warm_up.cell)._replace(limit_s=warm_up.limit_s, longest_s=warm_up.limit_s)
        if cell.slice_s and self._sharing.will_observe(warm_up.cell):
            return  # The observed launches warm it up.
        if any(self._spec(warm_up.cell, runtime).cold_start for runtime in job.runtimes):
            return
        folder = job.log("warm-up")
        for runtime in job.runtimes:
            spec = self._spec(warm_up.cell, runtime).warming_up(warm_up)
            self._run_sequential(self._new_launch(spec, runtime, cell, folder, block=0))
            notes = os.fsdecode((folder / "launch.txt").read_bytes()).splitlines()
            shown = " ".join(note.replace("\t", "=") for note in notes if not note.startswith("command"))
            write_log(1, f"warm-up {runtime}: {shown}")
            shutil.rmtree(folder, ignore_errors=True)

    def run_discarded(self, cell: str, runtime: str, folder: Path, variables: Mapping[str, str]) -> None:
        launch = self._new_launch(
            self._spec(cell, runtime), runtime, self.job.plan.cell(cell), folder, block=0
        )
        launch.variables |= variables
        self._run_sequential(launch)

    def run(self, blocks: Sequence[Block]) -> None:
        """Run each block that is expected to end within the job's part of the budget."""
        job, took = self.job, dict[str, float]()
        job.clock.note("ready_us")
        for block in blocks:
            cell = job.plan.cell(block.cell)
            # A block in rounds ends early by itself when the time is up, so it is enough if half of it fits.
            is_in_rounds = cell.rounds != 1 and not cell.slice_s and not self._has_given_up_turns(block.cell)
            ends_early = is_in_rounds and not block.sustain_s
            if not job.clock.has_time(took.get(block.cell, cell.block_s) / (2 if ends_early else 1)):
                continue
            took[block.cell] = self.run_next(block)

    def run_next(self, block: Block) -> float:
        """Run one block, and return its seconds."""
        job = self.job
        why_unsliced = self._why_unsliced(block) if job.plan.cell(block.cell).slice_s else ""
        began = job.events.now()
        self._run_block(block, why_unsliced)
        self._folders = []
        reload_code(job, self._spec(block.cell, block.order[0]).benchmark)
        job.clock.note("used_us", ("block", block.key))
        return job.events.now() - began

    def share_networks(self) -> None:
        """Give each runtime that was added later the network that it names."""
        runtimes = self.job.runtimes
        running = {runtimes[name].network: network for name, network in self._networks.items()}
        self._networks |= {name: running[each.network] for name, each in runtimes.items() if each.network}

    def _why_unsliced(self, block: Block) -> str:
        """Return why a block must not be sliced, or nothing. The first call for a cell may run each runtime whole."""
        failures = self._slice_failures[block.cell]
        return failures[-1] if len(failures) >= _MOST_FAILED_IN_A_CELL else self._sharing.why_not(block)

    def _run_block(self, block: Block, why_unsliced: str) -> None:
        if why_unsliced:
            self._run_unsliced(block, ("without_slices", why_unsliced))
        elif not self._gains_by_slices(block):
            self._run_unsliced(block)
        elif block.whole:
            self._run_whole(block, ("checks_slices", "yes"))
            self._slice_cost(block.cell).add(self._cpu_seconds(block))
        elif problem := self._run_in_slices(block):
            self._run_unsliced(block, ("without_slices", problem))

    def _gains_by_slices(self, block: Block) -> bool:
        cell = self.job.plan.cell(block.cell)
        if not cell.slice_s or cell.rounds == 1:
            return bool(cell.slice_s)
        return self._shortest_run_s(block) >= _FEWEST_SLICES * cell.slice_s

    def _shortest_run_s(self, block: Block) -> float:
        return min(self._sharing.seconds(block.cell, runtime) for runtime in block.order)

    def _slice_cost(self, cell: str) -> SliceCost:
        return SliceCost(self.job.results / f"logs/slice-cost-{cell}.json", self.job.log("slice-cost"))

    def _cpu_seconds(self, block: Block) -> dict[str, float]:
        """Return the CPU time of each launch of the block that has just ended."""
        return dict(zip(block.order, map(cpu_seconds, self._folders), strict=True))

    def _has_given_up_turns(self, cell: str) -> bool:
        return (
            self._failed_in_a_row >= _MOST_FAILED_IN_A_ROW
            or self._failed_in_cell[cell] >= _MOST_FAILED_IN_A_CELL
        )

    def _run_unsliced(self, block: Block, *notes: Note) -> None:
        if self.job.plan.cell(block.cell).rounds == 1:
            self._run_whole(block, *notes)
        elif self._has_given_up_turns(block.cell) or not self._run_in_turns(block, *notes):
            self._run_whole(block, *notes, ("without_turns", self._last_problem))

    def _run_whole(self, block: Block, *notes: Note) -> None:
        self._choose_folders(block)
        for slot in range(len(block.order)):
            self._run_sequential(self._launch_of(block, slot), block.cell, *notes)

    def _choose_folders(self, block: Block) -> None:
        """A block's launches share the first attempt number that has no folder."""
        launches = self.job.results / self.job.plan.launches
        for attempt in count(1):
            suffix = f"@{attempt}" if attempt > 1 else ""
            folders = [launches / f"{block.key}-{runtime}{suffix}" for runtime in block.order]
            if not any(folder.exists() for folder in folders):
                self._folders = folders
                return

    def _launch_of(self, block: Block, slot: int) -> Launch:
        runtime, cell = block.order[slot], self.job.plan.cell(block.cell)
        if (block.cell, runtime) in self._endless:
            cell = cell._replace(longest_s=cell.limit_s)
        is_first = (block.cell, runtime) not in self._described
        is_described = block.is_described or (self.job.plan.describes and is_first)
        spec, folder = self._spec(block.cell, runtime), self._folders[slot]
        return self._new_launch(spec, runtime, cell, folder, block=block.number, is_described=is_described)

    def _new_launch(
        self, spec: Spec, runtime: str, cell: Cell, folder: Path, *, block: int, is_described: bool = False
    ) -> Launch:
        launch = Launch(
            self.job,
            spec,
            self.job.runtimes[runtime],
            cell,
            folder,
            block=block,
            network=self._networks.get(runtime),
            fixtures=self._fixtures,
            is_described=is_described,
        )
        self.live.append(launch)
        return launch

    def _open(self, launch: Launch, *notes: Note) -> bool:
        if self._stray_of:
            notes = (*notes, ("disturbed_by", self._stray_of))
        return launch.open(*notes)

    def _run_sequential(self, launch: Launch, cell: str = "", *notes: Note) -> None:
        if not self._open(launch, *notes):
            self._close(cell, has_failed=True)
            return
        if launch.block and launch.spec.cold_start:
            status, seconds = self._run_cold(launch, cell, ColdStart(**launch.spec.cold_start))
        else:
            status, seconds = run_sequential(launch)
            self._close(cell, has_failed=bool(status))
        # The exit status comes last, as it marks the launch as ended.
        launch.note(("wall_us", microseconds(seconds)), ("exit", status))

    def _run_cold(self, launch: Launch, cell: str, plan: ColdStart) -> tuple[int, float]:
        """Fetch its image, run it, and run it again warm. Return its status, and its seconds with the steps'."""
        cold, status, seconds = LaunchColdStart(launch, plan), 1, 0.0
        try:
            fetching = cold.fetch()
            cold.prepare(launch)
            status, seconds = run_sequential(launch)
            if not status:
                seconds += fetching
                cold.note_cold()
            self._close(cell, has_failed=bool(status))
            if not status:
                self._run_warm(launch, cold)
        except HelperError as error:
            launch.note(("cold_start_problem", error))
            if self.live:
                self._close(cell, has_failed=True)
        cold.close()
        return status, seconds

    def _run_warm(self, first: Launch, cold: LaunchColdStart) -> None:
        folder = self.job.log("warm-up")
        launch = self._new_launch(first.spec, first.runtime.name, first.cell, folder, block=0)
        cold.prepare(launch)
        self._run_sequential(launch)
        shutil.rmtree(folder, ignore_errors=True)
        if not launch.children or any(child.returncode for child in launch.children):
            raise HelperError("as its second, warm start ended badly")
        cold.note_warm(launch)

    def _run_in_turns(self, block: Block, *notes: Note) -> bool:
        """Return False if the launches must run one after the other."""

        def open_launch(slot: int) -> Launch | None:
            launch = self._launch_of(block, slot)
            return launch if self._open(launch, *notes) else None

        self._choose_folders(block)
        turns = Turns(self.job, block, self._relays)
        try:
            turns.run(open_launch)
        except GaveUp as reason:
            self._failed_in_a_row += 1
            self._failed_in_cell[block.cell] += 1
            self._last_problem = self._give_up(block, reason)
            if reason.failed and not _timers_objection(reason.failed.launch):
                reason.failed.launch.note(("crashed", reason.failed.status))
            return False
        self._failed_in_a_row = self._failed_in_cell[block.cell] = 0
        self._close(block.cell, has_failed=any(player.status for player in turns.players))
        _note_ends(turns)
        return True

    def _run_in_slices(self, block: Block) -> str:
        """Return why the block must run again without slices, or nothing.

        A launch that fails is not held against its runtime, since the stops may be the cause.
        """

        def open_launch(slot: int) -> Launch | None:
            launch = self._launch_of(block, slot)
            launch.variables["HPCC_STUDY_SLICES"] = "yes"
            return launch if self._open(launch) else None

        cost, run_s = self._slice_cost(block.cell), self._shortest_run_s(block)
        slice_s = cost.slice_s(self.job.plan.cell(block.cell).slice_s, run_s)
        self._choose_folders(block)
        paces = self._paces.setdefault(block.cell, Paces(partial(self._sharing.seconds, block.cell)))
        slices = Slices(self.job, block, self._relays, slice_s, paces)
        try:
            slices.run(open_launch)
        except GaveUp as reason:
            problem = self._give_up(block, reason)
            self._slice_failures[block.cell].append(problem)
            return problem
        self._slice_failures[block.cell].clear()
        self._close(block.cell, has_failed=any(player.status for player in slices.players))
        folders = {player.name: player.launch.folder for player in slices.players}
        if problem := self._sharing.why_not_after(block, folders):
            for player in slices.players:
                player.launch.note(("gave_up_turns", problem))
        else:
            _note_ends(slices)
            if not 0 < run_s <= slice_s:  # Only stops show what they cost.
                cost.add(self._cpu_seconds(block), slices.mean_slice_s)
        return problem

    def _give_up(self, block: Block, reason: GaveUp) -> str:
        """End and close the block's launches, and return why."""
        launches = list(self.live)
        self.job.events.end([child for launch in launches for child in launch.children])
        for launch in launches:
            launch.is_described = False
        self._close(block.cell, has_failed=True)
        problem = str(reason)
        if reason.failed and (objection := _timers_objection(reason.failed.launch)):
            problem = f"{reason.failed.name} {objection}"
        for launch in launches:
            launch.note(("gave_up_turns", problem))
        return problem

    def _close(self, cell: str, *, has_failed: bool) -> None:
        """Close the live launches. Nothing that they started may run during the next one."""
        if has_failed:
            self.job.nodes.check()
        for launch in self.live:
            launch.fixtures.take_down()
        self._end_leftovers(has_failed)
        for launch in self.live:
            launch.close(has_failed=has_failed)
            if launch.write_facts():
                self._described.add((cell, launch.runtime.name))
            if launch.has_timed_out:
                self._endless.add((cell, launch.runtime.name))
        self.live = []

    def _end_leftovers(self, has_failed: bool) -> None:
        groups = dict.fromkeys(launch.agents for launch in self.live)
        spared = [name for runtime in self.job.runtimes.values() for name in runtime.lasting_processes]
        answers = [
            answer
            for agents in groups
            for answer in agents.call("end_leftovers", has_failed=has_failed, spared=spared)
        ]
        last, self._stray_of = self.live[-1], ""
        for key in ("left_behind", "stray"):
            if names := [name for answer in answers for name in answer[key]]:
                last.note((key, " ".join(" ".join(names[:_MOST_NAMES]).split())))
                if key == "stray":
                    self._stray_of = last.folder.name

    def abandon(self, *, is_out_of_time: bool) -> None:
        """Tidy the folders of a block that the job's end has cut short. Their processes must have ended."""
        for launch in self.live:
            with suppress(OSError):
                launch.fixtures.remove_volume()
                launch.hide_secret_inputs()
            self.job.secrets.mask(launch.folder)
        shutil.rmtree(self.job.log("warm-up"), ignore_errors=True)
        if is_out_of_time:
            for folder in filter(Path.exists, self._folders):
                append(folder / "launch.txt", ("cut_off", "yes"))


def _timers_objection(launch: Launch) -> str:
    """Return why the timer has ended a launch that cannot go on in turns, or nothing. That is no crash."""
    note = launch.folder / "launch-no-turns.txt"
    return os.fsdecode(note.read_bytes()).strip() if note.exists() else ""


def _note_ends(turns: Turns) -> None:
    for slot, player in enumerate(turns.players):
        player.launch.note(*turns.notes(slot), ("exit", player.status))
