"""A job as an executor reports it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple


class Job(NamedTuple):
    name: str  # of its script
    task: int  # its place in the script's array
    id: str
    state: str
    reason: str
    blocks: frozenset[str] = frozenset()  # the keys of the blocks that it runs
    array_id: str = ""  # Slurm's id of its array, if it is in one


class JobTime(NamedTuple):
    id: str
    name: str  # of its script
    task: int
    nodes: int
    seconds: int  # what it is charged for
    setup: float  # the seconds before its first block
    measuring: float  # the seconds after that
    ended: bool  # It came to its end, or to that of its part of the budget.
    is_check: bool
    blocks: frozenset[str] = frozenset()  # the keys of those that it ran to their end


def summarise(jobs: Sequence[Job], held: int = 0) -> str:
    """The jobs by state, for people. `held` counts those that are yet to be submitted."""
    states = Counter(
        job.state.lower() + (f" ({job.reason})" if job.state == "PENDING" and job.reason != "None" else "")
        for job in jobs
    )
    parts = [f"{count} {state}" for state, count in states.items()] + [f"{held} to submit"] * bool(held)
    return f"jobs: {', '.join(parts)}" if parts else "done"
