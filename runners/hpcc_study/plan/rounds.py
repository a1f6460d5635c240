"""Decide how a cell's launches are interleaved: in time slices, round by round, or not at all."""

from typing import NamedTuple

from hpcc_study.config.study import Study, Sweep
from hpcc_study.model.launch import Rounds
from hpcc_study.workloads.base import Benchmark

MOST_MEMORY = 0.9  # the share of a node's memory that a block's launches may fill together
SLICE_SECONDS = 0.02  # at first. The job then fits the length to what a stop costs the program.
CHECK_BLOCKS = 2  # of a sliced cell, which run whole. Fewer would not show how whole launches scatter.
FEWEST_BLOCKS_FOR_SLICES = CHECK_BLOCKS + 3  # With fewer, whole launches give the narrower interval.


class Turns(NamedTuple):
    asked: Rounds = 1
    planned: Rounds = 1  # for the blocks that are not sliced
    why_whole: str = ""  # a warning, where the plan differs from what was asked
    asks_for_slices: bool = False
    is_sliced: bool = False  # The job may still refuse, once it has seen the program run.
    too_large: bool = False  # A block's launches do not fit in memory together.

    @property
    def live_together(self) -> bool:
        """Whether a block's launches are alive at the same time."""
        return self.is_sliced or self.planned != 1


def times_itself(benchmark: Benchmark) -> bool:
    """Whether its headline is a value that only whole launches give."""
    return benchmark.headline not in ("", "elapsed_s")


def _why_no_slices(study: Study, benchmark: Benchmark) -> str:
    if benchmark.has_roles:
        return "its roles wait for each other"
    if benchmark.cold_start:
        return "it measures cold starts"
    if benchmark.mpi and benchmark.has_rounds:
        return "it takes turns in rounds of its own"
    if study.budget and times_itself(benchmark):
        return (
            f"the budget goes to its headline, {benchmark.headline}, which slices would distort. "
            'With headline = "elapsed_s" in its file, it can be sliced'
        )
    return ""


def plan_turns(
    study: Study, sweep: Sweep, benchmark: Benchmark, *, together: int, memory: int | None, apart: str = ""
) -> Turns:
    """`together` is the memory that a block's launches need on a node, which has `memory`.

    `apart` names a runtime of the study that has a kernel of its own.
    """
    rounds: Rounds = sweep.rounds or ("auto" if study.budget else 1)
    wants_slices = bool(study.budget and not sweep.rounds) if sweep.slices is None else sweep.slices
    obstacle, warning = _why_no_slices(study, benchmark), ""
    if sweep.slices and obstacle:
        warning = f"{benchmark.name} is not sliced, since {obstacle}."
    if not benchmark.has_rounds:
        if rounds not in (1, "auto"):
            warning = f"{benchmark.name} has no rounds, so its launches run whole."
        rounds = 1
    slices = wants_slices and not obstacle
    has_the_blocks = bool(study.budget) or study.first_blocks >= FEWEST_BLOCKS_FOR_SLICES
    turns = Turns(rounds, rounds, warning, asks_for_slices=slices, is_sliced=slices and has_the_blocks)
    if turns.live_together and apart:
        why = f"Launches run whole, which is less precise: {apart} has its own kernel, and cannot take turns."
        return turns._replace(planned=1, is_sliced=False, why_whole=why)
    if turns.live_together and memory and together > MOST_MEMORY * memory:
        return turns._replace(planned=1, is_sliced=False, too_large=True)
    return turns
