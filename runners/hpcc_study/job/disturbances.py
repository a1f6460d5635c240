"""Judge how much a round was disturbed, by what the kernel says was taken from its turns.

docs/method.md#disturbed-rounds has the rule.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log
from statistics import median

from hpcc_study.job.notes import microseconds

_LEAST_LOSS_S = 3e-4
_LEAST_LOSS_SHARE = 0.03  # of the launch's usual turn
_LONGEST_ORDINARY_TURN = 1.5  # times the launch's usual turn
_BEYOND_CHANCE = 0.005

# The marks of the turns of a round that is left out, since it was run again.
REPEATED, DISTURBED = "repeated", "disturbed"


@dataclass
class Turn:
    """A turn that a launch has had, and what it lost on the node that lost most."""

    seconds: float
    steal_s: float = 0
    other_s: float = 0
    process: str = ""  # the busiest other one
    rounds: int = 1
    mark: str = ""

    def word(self) -> str:
        """Return its entry in the note `turns_lost`."""
        return f"{self.rounds},{microseconds(self.steal_s)},{microseconds(self.other_s)},{self.mark}"


Round = Mapping[str, Turn]  # by runtime


class HiddenHelpers:
    """Finds the processes that work for a runtime though it has not started them, such as a node's log daemon.

    Such a process runs in that runtime's turns more often than chance allows. The counts last for the whole job.
    """

    def __init__(self) -> None:
        # All three are by process and runtime.
        self._in_own_turns, self._in_all_turns = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        self._expected = defaultdict[tuple[str, str], float](float)

    def note_block(self, rounds: Sequence[Round]) -> None:
        seconds, seen = defaultdict[str, float](float), Counter[str]()
        for runtime, turn in (item for each in rounds for item in each.items()):
            seconds[runtime] += turn.seconds
            if turn.other_s >= _LEAST_LOSS_S:
                seen[turn.process] += 1
                self._in_own_turns[turn.process, runtime] += 1
        for process, count in seen.items():
            for runtime, own in seconds.items():
                self._in_all_turns[process, runtime] += count
                self._expected[process, runtime] += count * own / sum(seconds.values())

    def works_for(self, process: str, runtime: str) -> bool:
        key = process, runtime
        own, total, expected = self._in_own_turns[key], self._in_all_turns[key], self._expected.get(key, 0)
        if own <= expected + 0.5:
            return False
        # This is Chernoff's bound on the logarithm of the chance of so many.
        log_chance = own * log(expected / own)
        if own < total:
            log_chance += (total - own) * log((total - expected) / (total - own))
        return log_chance < log(_BEYOND_CHANCE)

    def loss(self, runtime: str, turn: Turn) -> float:
        """Return the seconds that a turn lost through no fault of its runtime."""
        is_own = turn.other_s > 0 and self.works_for(turn.process, runtime)
        return min(turn.steal_s + (0 if is_own else turn.other_s), 0.99 * turn.seconds)


class Severity:
    """Rates turns against what is usual for their launches in one block. Above 1, a turn counts as disturbed."""

    def __init__(self, rounds: Sequence[Round], helpers: HiddenHelpers) -> None:
        self._helpers = helpers
        self._usual_s: dict[str, float] = {}  # a turn, without what it lost
        self._usual_rate: dict[str, float] = {}  # the seconds lost for each of those
        for runtime in rounds[0]:
            parts = [self._parts(runtime, each[runtime]) for each in rounds]
            self._usual_s[runtime] = median(own for own, _ in parts)
            self._usual_rate[runtime] = median(lost / own for own, lost in parts)
        self._last_ordinary = dict.fromkeys(rounds[0], 0.0)

    def _parts(self, runtime: str, turn: Turn) -> tuple[float, float]:
        lost = self._helpers.loss(runtime, turn)
        return turn.seconds - lost, lost

    def rate(self, turns: Round) -> dict[str, float]:
        """Return each turn's severity. Give the rounds in the order in which they ran.

        A turn in which the runtime stalls is long, and so meets more disturbances. It gets the severity of its
        launch's last ordinary turn instead of its own, and is thus left out exactly as often as an ordinary one.
        """
        parts = {runtime: self._parts(runtime, turn) for runtime, turn in turns.items()}
        # A round that is long for all launches, as when the benchmark renews its memory, is no runtime's stall.
        stretch = max(1, min(own / self._usual_s[runtime] for runtime, (own, _) in parts.items()))
        for runtime, (own, lost) in parts.items():
            usual = self._usual_s[runtime] * stretch
            unusual_loss = max(0, lost - self._usual_rate[runtime] * own)
            # A disturbance costs more than its own time, since it also empties the caches.
            if own <= _LONGEST_ORDINARY_TURN * usual + unusual_loss / 2:
                self._last_ordinary[runtime] = unusual_loss / max(_LEAST_LOSS_S, _LEAST_LOSS_SHARE * usual)
        return dict(self._last_ordinary)
