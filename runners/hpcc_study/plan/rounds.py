"""Decide whether a cell's launches take turns round by round, or whole."""

from typing import NamedTuple

from hpcc_study.config.study import Study, Sweep
from hpcc_study.model.launch import Rounds
from hpcc_study.plan.sizing import in_bytes
from hpcc_study.workloads.base import Benchmark

_MOST_MEMORY = 0.9  # the share of a node's memory that a block's launches may fill together


class Turns(NamedTuple):
    asked: Rounds = 1
    planned: Rounds = 1
    why_whole: str = ""  # a warning, where the two differ


def plan_turns(
    study: Study, sweep: Sweep, benchmark: Benchmark, *, together: int, memory: int | None
) -> Turns:
    """`together` is the memory that a block's launches need on a node, which has `memory`."""
    asked: Rounds = sweep.rounds or ("auto" if study.budget else 1)
    if asked == 1 or not benchmark.has_rounds:
        return Turns(
            why_whole=f"{benchmark.name} has no rounds, so its launches run whole."
            * (asked not in (1, "auto"))
        )
    if memory and together > _MOST_MEMORY * memory:
        return Turns(
            asked,
            why_whole=f"Some blocks of {benchmark.name} do not fit in a node's {in_bytes(memory)} together, so their "
            "launches run whole, which is less precise. Lower the size to let them take turns.",
        )
    return Turns(asked, asked)
