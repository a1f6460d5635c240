"""The experiments of a search for the cause of a gap, and all that the search has learnt from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from hpcc_study.model.cell import Cell
from hpcc_study.model.switch import Direction


class Experiment(NamedTuple):
    """The runtime with some switches undone, or the baseline with some applied."""

    direction: Direction
    keys: tuple[str, ...] = ()  # of the switches, sorted

    def plus(self, keys: Iterable[str]) -> "Experiment":
        return Experiment(self.direction, tuple(sorted({*self.keys, *keys})))


PLAIN_RUNTIME = Experiment("undo")
PLAIN_BASELINE = Experiment("apply")

Block = tuple[Experiment, ...]  # one launch of each, in this order


class Observation(NamedTuple):
    """One launch of an experiment."""

    experiment: Experiment
    cost_s: float  # what it took from the budget, with its part of the block's own cost
    time: float | None = None  # positive, and larger if worse: of a rate, its reciprocal
    output: Literal["baseline", "runtime", "other", ""] = ""  # whose output it gave, in a search for that
    problem: str = ""  # why it failed, or did other work
    run_id: str = ""

    @property
    def is_ok(self) -> bool:
        return not self.problem and bool(self.output or self.time)


class Suspect(NamedTuple):
    """A switch that may be a cause, or a few that the search could not tell apart."""

    direction: Direction
    keys: tuple[str, ...]
    context: tuple[str, ...] = ()  # It has its effect only while these are moved too.

    @property
    def unmoved(self) -> Experiment:
        return Experiment(self.direction).plus(self.context)

    @property
    def moved(self) -> Experiment:
        return self.unmoved.plus(self.keys)


class Claim(NamedTuple):
    """The design of a confirmation, which is fixed before its first launch."""

    suspects: tuple[Suspect, ...]
    first_block: int  # as an index of the search's blocks
    blocks: int
    cut_short: bool  # The budget ended before the search did.

    @property
    def experiments(self) -> tuple[Experiment, ...]:
        """The plain sides, each suspect unmoved and moved, and all suspects of each direction at once."""
        together = {"undo": PLAIN_RUNTIME, "apply": PLAIN_BASELINE}
        for suspect in self.suspects:
            together[suspect.direction] = together[suspect.direction].plus(suspect.moved.keys)
        single = [experiment for each in self.suspects for experiment in (each.unmoved, each.moved)]
        return tuple(dict.fromkeys([PLAIN_RUNTIME, PLAIN_BASELINE, *single, *together.values()]))

    def has_block(self, index: int) -> bool:
        return self.first_block <= index < self.first_block + self.blocks


@dataclass(frozen=True)
class Search:
    """All the state of the search for one gap."""

    runtime: str
    baseline: str
    cell: Cell
    about: Literal["time", "output"] = "time"
    expected_pct: float = 0  # the overhead that the study found in this cell
    blocks: tuple[tuple[Observation, ...], ...] = ()
    claims: tuple[Claim, ...] = ()

    @property
    def is_confirming(self) -> bool:
        """Whether the next block belongs to the last claim."""
        return bool(self.claims) and self.claims[-1].has_block(len(self.blocks))

    def with_block(self, observations: Iterable[Observation]) -> "Search":
        return replace(self, blocks=(*self.blocks, tuple(observations)))


class Estimate(NamedTuple):
    """The share of the gap that an experiment moves, for steering the search. It supports no claim."""

    share: float
    low: float
    high: float
    is_sure: bool  # Its effect is far beyond the noise.
    blocks: int  # that a confirmation would need


@dataclass(frozen=True)
class Judgement:
    """What the statistics make of a search's launches. The R function judge_search describes it."""

    gap: Literal["there", "gone", "unsure"]
    estimates: dict[Experiment, Estimate]
    confirmed: tuple[Suspect, ...] = ()  # of the last claim


class Standing(NamedTuple):
    """What a search has learnt of one switch. docs/reference/columns.md lists the states."""

    state: Literal["claimed", "needed", "holds", "suspected", "minor", "ruled out", "not movable", "untested"]
    direction: Direction | None = None
    at_most: float | None = None  # the upper limit on the share of one that is ruled out
    reason: str = ""  # why it cannot be moved


Ending = Literal["finished", "budget", "no gap", "broken"]


@dataclass(frozen=True)
class Step:
    """Where a search stands, and what it wants next."""

    search: Search
    block: Block  # It is empty when the search is over.
    ending: Ending  # if it were to stop here
    standings: dict[str, Standing]  # by the key of each switch that the search has come to
    reach: float | None  # the share of the gap that goes when all is moved that can be
