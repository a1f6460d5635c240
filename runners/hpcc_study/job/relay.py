"""The job's side of the relays, which wake one launch at a time. runners/native/relay/relay.c has their commands."""

from math import ceil
from pathlib import Path

from hpcc_study.job.agents import Agents


class RelayLost(Exception):
    """The relay of some node has ended."""


class Busy(Exception):
    """Something used CPU time that it should not have. `slot` is the waiting launch, or None for a daemon."""

    def __init__(self, slot: int | None, percent: str, process: str) -> None:
        self.slot, self.percent, self.process = slot, percent, process


class Relay:
    """After `open` and `turn`, the job waits until `is_done`."""

    def __init__(self, agents: Agents, program: str, scratch: Path) -> None:
        self._helper = agents.start_helper([program, str(scratch)], scratch)
        self._block = 0
        self._awaited: list[str] = []
        self._missing = 0

    @property
    def is_lost(self) -> bool:
        return bool(self._helper.ended)

    def begin_block(self, ppn: int, cpus: int, idle_share: float) -> None:
        """`cpus` is what a launch holds on each node."""
        self._block += 1
        self._helper.tell(f"block {self._block} {ppn} {ceil(1000 * idle_share)}")

    def _expect(self, kind: str, slot: int) -> None:
        self._awaited, self._missing = [kind, str(self._block), str(slot)], self._helper.agents.count

    def open(self, slot: int, step: int) -> None:
        """Make the pipes of a launch that is about to start. `step` is its HPCC_STUDY_STEP."""
        self._expect("opened", slot)
        self._helper.tell(f"open {slot}")

    def expect_sleep(self, slot: int) -> None:
        """The launch has been started, and is to go to sleep."""
        self._expect("asleep", slot)

    def turn(self, slot: int, sustained_rounds: int) -> None:
        """Wake a launch for so many sustained rounds, or with 0 for one ordinary round."""
        self._expect("asleep", slot)
        self._helper.tell(f"turn {slot} {sustained_rounds}")

    def close(self, slot: int) -> None:
        self._missing = 0
        self._helper.tell(f"close {slot}")

    def is_done(self) -> bool:
        """Return whether every node has answered the last order. It raises Busy or RelayLost."""
        while self._helper.lines:
            words = self._helper.lines.popleft()[1].split()
            if words[:3] != self._awaited:
                continue
            if len(words) == 6:
                raise Busy(None if words[3] == "-1" else int(words[3]), words[4], words[5])
            self._missing -= 1
        if self.is_lost:
            raise RelayLost
        return self._missing <= 0

    def stop(self) -> None:
        self._helper.stop(seconds=1)
