"""What is measured: a cell of a sweep, and its metrics."""

from dataclasses import dataclass
from typing import NamedTuple


class Cell(NamedTuple):
    """One configuration to measure. `threading` says how `threads` was chosen."""

    benchmark: str
    nodes: int
    ppn: int
    threads: int
    threading: str
    size: int

    @property
    def ranks(self) -> int:
        return self.nodes * self.ppn

    @property
    def name(self) -> str:
        return f"{self.benchmark}-n{self.nodes}-p{self.ppn}-t{self.threads}-s{self.size}"


class Metric(NamedTuple):
    """A row of the metric table. `better` is "higher" or "lower"."""

    metric: str
    label: str
    unit: str
    better: str


@dataclass(frozen=True)
class Tuning:
    """A sweep's choices for a benchmark's input, beyond the cell."""

    nb: int | None = None
    deck: str | None = None  # the text of a user's own deck, already checked
