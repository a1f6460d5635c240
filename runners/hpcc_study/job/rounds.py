"""Decide which launch of a block gets the next turn, and when there have been enough."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, inf

from hpcc_study.job.orders import balanced_orders

_FEWEST_PILOT_ROUNDS = 4
_MOST_PILOT_ROUNDS = 200
_MOST_SUSTAINED_ROUNDS = 2000  # MAX_ROUNDS in runners/native/record/turns.h has room for these.
_LONG_ROUND = 2  # seconds: a round that takes so long is sustained by itself


@dataclass
class Rounds:
    """The rounds of one block whose launches have started."""

    launches: int
    planned: int | str  # a count, or "auto"
    starting_s: float  # what starting the launches has cost
    # Gives a launch one round, or else so many sustained ones, and returns the seconds that this took.
    take_turn: Callable[[int, int], float]
    has_time: Callable[[float], bool]
    sustain_s: float = 0
    pilot_block_s: float = inf

    def run(self) -> None:
        # The first round is judged apart, so it has the block's own order, and the cycle begins after it.
        first_turns = [self.take_turn(slot, 0) for slot in range(self.launches)]
        done, seconds = 1, sum(first_turns)
        cycle = balanced_orders(self.launches)
        while self._wants_round(done, seconds):
            if done == 1:
                self._run_sustained(first_turns)
            seconds += sum(self.take_turn(slot, 0) for slot in cycle[(done - 1) % len(cycle)])
            done += 1

    def _wants_round(self, done: int, seconds: float) -> bool:
        """In a pilot, the rounds go on until they have taken twice as long as starting the launches.

        There are at least four unless they are costly, and one is enough where that start costs next to nothing.
        """
        if done >= 2 and not self.has_time(self.starting_s + 2 * seconds / done):
            return False
        if isinstance(self.planned, int):
            return done < self.planned
        if done == 1:
            return seconds < 20 * self.starting_s
        is_within_pace = self.starting_s + seconds < self.pilot_block_s
        if done < _FEWEST_PILOT_ROUNDS:
            return seconds < done * self.starting_s or is_within_pace
        return done < _MOST_PILOT_ROUNDS and seconds < 2 * self.starting_s and is_within_pace

    def _run_sustained(self, turns: list[float]) -> None:
        """Give each launch one long turn, all with the same number of rounds.

        That shows what short turns hide, such as a CPU quota that refills between them. A first round is cold, so the
        number can prove too small, and a longer turn follows then. A very slow runtime shortens it, as it would use
        up the job's time.
        """
        if not self.sustain_s or min(turns) >= _LONG_ROUND:
            return
        count, total = 1, 0
        while total < _MOST_SUSTAINED_ROUNDS:
            pace = max(min(turns), max(turns) / 8)
            count = min(ceil(count * self.sustain_s / pace), _MOST_SUSTAINED_ROUNDS - total)
            turns = [self.take_turn(slot, count) for slot in range(self.launches)]
            total += count
            if 3 * min(turns) >= 2 * self.sustain_s or max(turns) >= 5 * self.sustain_s:
                return
