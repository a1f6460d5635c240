"""Decide what a sweep does next. This is a pure function, so it is tested with no cluster."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from hpcc_study.model.job import Job
from hpcc_study.plan.blocks import Block


@dataclass(frozen=True)
class Plan:
    blocks: Sequence[Block]
    max_attempts: int
    is_open: bool = False  # A further stage may add blocks.
    has_budget: bool = False


@dataclass(frozen=True)
class Stored:
    """What the results folder holds, by the key of the block."""

    finished: Set[str] = frozenset()
    attempts: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Done:
    """What this run of `sweep` has done so far."""

    prepared: bool = False
    submitted: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Prepare:
    """Build what the study needs, and check its runtimes. That may drop a runtime, and so change the plan."""


@dataclass(frozen=True)
class Submit:
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Wait:
    """Wait until the queue is empty. `blocks` are those that an earlier sweep submitted."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class PlanStage:
    """Add the next stage's blocks to the plan, or close the study."""


Action = Prepare | Submit | Wait | PlanStage


def queued_blocks(queue: Sequence[Job]) -> set[str]:
    return {key for job in queue for key in job.blocks}


def to_run(plan: Plan, store: Stored, queue: Sequence[Job]) -> list[Block]:
    """The plan minus the blocks that are finished, are in the queue, or have had all their attempts."""
    settled = queued_blocks(queue).union(store.finished)
    return [
        block
        for block in plan.blocks
        if (key := block.key) not in settled and store.attempts.get(key, 0) < plan.max_attempts
    ]


def next_actions(plan: Plan, store: Stored, queue: Sequence[Job], done: Done) -> list[Action]:
    """Return what to do next, which is nothing once the sweep is over.

    One sweep submits a block at most once, or with a budget once in each stage.
    """
    left = to_run(plan, store, queue)
    # What is left of a budget is known only when its jobs have ended.
    waits = plan.is_open and plan.has_budget and queue
    if due := [block for block in left if block.key not in done.submitted and not waits]:
        if not done.prepared:
            return [Prepare()]
    elif not queue and plan.is_open:
        # A block that never began belongs to a job that was cancelled or died, and the user should hear of that.
        return [PlanStage()] if all(store.attempts.get(block.key) for block in left) else []
    elif not queue:
        return []
    queued = queued_blocks(queue).difference(store.finished)
    wait = Wait([block for block in plan.blocks if block.key in queued])
    return [Submit(due), wait] if due else [wait]
