"""The time limits of a job and of its launches."""

from collections.abc import Callable
from math import inf
from pathlib import Path

from hpcc_study.job.notes import append, microseconds

Clock = Callable[[], float]

RESERVE = (
    4  # the seconds at the end of a job's part of the budget, in which it ends a launch and clears the nodes
)
_LEAST_BUSY = 0.02  # of a core: a launch that uses less, and prints nothing, makes no progress
_WATCHED = 2  # the seconds before its limit in which a launch must show progress


class JobClock:
    """Logs how long the job has run, and keeps it within its part of a budget."""

    def __init__(self, clock: Clock, log: Path, used: float, time_limit: float, budget: float | None) -> None:
        """`used` is the seconds that the job has run before, as in loading its modules."""
        self._clock, self._log, self._began = clock, log, clock() - used
        self.deadline = self._began + budget - RESERVE if budget is not None else inf
        self.last_moment = min(self.deadline, self._began + time_limit - RESERVE)

    def note(self, key: str, *before: tuple[object, ...]) -> None:
        append(self._log, *before, (key, microseconds(self._clock() - self._began)))

    def has_time(self, seconds: float) -> bool:
        return self._clock() + seconds < self.deadline


class TimeLimit:
    """The time limit of a launch, or of one turn. A slow runtime is a result, so progress extends it."""

    def __init__(
        self, clock: Clock, seconds: int, longest: int, last_moment: float, work_done: Callable[[], float]
    ) -> None:
        """`work_done` grows by 1 for each second of CPU time, and by at least that whenever the launch prints."""
        self._clock, self._work_done, self._began = clock, work_done, clock()
        self.seconds, self._step = seconds, seconds
        self._longest = int(min(longest, last_moment - self._began))
        self._earlier_work: float | None = None

    @property
    def _can_grow(self) -> bool:
        return self.seconds < self._longest

    def until_next_look(self) -> float:
        """Return the seconds after which `has_passed` must be called again."""
        left = self._began + self.seconds - self._clock()
        if self._can_grow and self._earlier_work is None:
            return max(0, left - _WATCHED)
        return max(0, left)

    def has_passed(self) -> bool:
        if self.until_next_look() > 0:
            return False
        if not self._can_grow:
            return True
        if self._earlier_work is None:
            self._earlier_work = self._work_done()
            return False
        if abs(self._work_done() - self._earlier_work) < _LEAST_BUSY * _WATCHED:
            return True
        self.seconds, self._earlier_work = min(self.seconds + self._step, self._longest), None
        return False
