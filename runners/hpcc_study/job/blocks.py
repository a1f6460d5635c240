"""Run a job's blocks, one after the other. Whatever happens to a launch, the job goes on."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import count
from pathlib import Path

from hpcc_study.job.context import Context
from hpcc_study.job.events import write_log
from hpcc_study.job.fixtures import Fixtures
from hpcc_study.job.launch import Launch
from hpcc_study.job.networks import Network
from hpcc_study.job.notes import append, microseconds
from hpcc_study.job.plan import Block, Cell, Spec, WarmUp, read_spec
from hpcc_study.job.relay import Relay
from hpcc_study.job.sequential import run_sequential
from hpcc_study.job.turns import GaveUp, Turns

_MOST_FAILED_IN_A_ROW = 3  # After so many blocks that gave up turns, the job tries no further one.
_MOST_FAILED_IN_A_CELL = 2
_MOST_NAMES = 20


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

    def warm_up(self, warm_up: WarmUp) -> None:
        job = self.job
        cell = job.plan.cell(warm_up.cell)._replace(limit_s=warm_up.limit_s, longest_s=warm_up.limit_s)
        folder = job.log("warm-up")
        for runtime in job.runtimes:
            spec = self._spec(warm_up.cell, runtime).warming_up(warm_up)
            self._run_sequential(self._new_launch(spec, runtime, cell, folder, block=0))
            notes = os.fsdecode((folder / "launch.txt").read_bytes()).splitlines()
            shown = " ".join(note.replace("\t", "=") for note in notes if not note.startswith("command"))
            write_log(1, f"warm-up {runtime}: {shown}")
            shutil.rmtree(folder, ignore_errors=True)

    def run(self, blocks: Sequence[Block]) -> None:
        """Run each block that is expected to end within the job's part of the budget."""
        job, took = self.job, dict[str, float]()
        job.clock.note("ready_us")
        for block in blocks:
            if not job.clock.has_time(took.get(block.cell, job.plan.cell(block.cell).block_s)):
                continue
            began = job.events.now()
            self._run_block(block)
            self._folders = []
            job.clock.note("used_us", ("block", block.key))
            took[block.cell] = job.events.now() - began

    def _run_block(self, block: Block) -> None:
        notes: list[tuple[object, ...]] = []
        if self.job.plan.cell(block.cell).rounds != 1:
            is_hopeless = (
                self._failed_in_a_row >= _MOST_FAILED_IN_A_ROW
                or self._failed_in_cell[block.cell] >= _MOST_FAILED_IN_A_CELL
            )
            if not is_hopeless and self._run_in_turns(block):
                return
            notes.append(("without_turns", self._last_problem))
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
        is_described = self.job.plan.describes and (block.cell, runtime) not in self._described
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

    def _open(self, launch: Launch, *notes: tuple[object, ...]) -> bool:
        if self._stray_of:
            notes = (*notes, ("disturbed_by", self._stray_of))
        return launch.open(*notes)

    def _run_sequential(self, launch: Launch, cell: str = "", *notes: tuple[object, ...]) -> None:
        if not self._open(launch, *notes):
            self._close(cell, has_failed=True)
            return
        status, seconds = run_sequential(launch)
        self._close(cell, has_failed=bool(status))
        # The exit status comes last, as it marks the launch as ended.
        launch.note(("wall_us", microseconds(seconds)), ("exit", status))

    def _run_in_turns(self, block: Block) -> bool:
        """Return False if the launches must run one after the other."""

        def open_launch(slot: int) -> Launch | None:
            launch = self._launch_of(block, slot)
            return launch if self._open(launch) else None

        self._choose_folders(block)
        turns = Turns(self.job, block, self._relays)
        try:
            turns.run(open_launch)
        except GaveUp as reason:
            self._give_up(block, reason)
            return False
        self._failed_in_a_row = self._failed_in_cell[block.cell] = 0
        self._close(block.cell, has_failed=any(player.status for player in turns.players))
        for player in turns.players:
            player.launch.note(*player.notes(), ("exit", player.status))
        return True

    def _give_up(self, block: Block, reason: GaveUp) -> None:
        launches = list(self.live)
        self.job.events.end([child for launch in launches for child in launch.children])
        self._failed_in_a_row += 1
        self._failed_in_cell[block.cell] += 1
        for launch in launches:
            launch.is_described = False
        self._close(block.cell, has_failed=True)
        self._last_problem = str(reason)
        if player := reason.failed:
            # The timer leaves this file when the next round would not start from the same files. That is no crash.
            note = player.launch.folder / "launch-no-turns.txt"
            if note.exists() and (why := os.fsdecode(note.read_bytes()).strip()):
                self._last_problem = f"{player.name} {why}"
            else:
                player.launch.note(("crashed", player.status))
        for launch in launches:
            launch.note(("gave_up_turns", self._last_problem))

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
        answers = [
            answer for agents in groups for answer in agents.call("end_leftovers", has_failed=has_failed)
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
