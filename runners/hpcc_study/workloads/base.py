"""The interface between the stages and any benchmark."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Status = Literal["ok", "invalid", "failed", "timeout", "incomplete", "pending"]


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


@dataclass
class Outcome:
    """What a benchmark's own output says about one launch."""

    status: Status = "ok"
    reason: str = ""
    values: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    work: str = ""  # how much work was done, where the program may cut it short


@dataclass(frozen=True, kw_only=True)
class Benchmark(ABC):
    """A program, its inputs, a parser and its metrics. No method does I/O."""

    name: str
    label: str
    level: str  # the level of the memory hierarchy that it stresses
    headline: str  # the one metric that is pooled over cells
    metrics: tuple[Metric, ...]  # without elapsed_s and launch_s, which every launch has
    program: str  # the name of a program that the suite builds, or a path
    size_unit: str  # "N", "bytes", or "" where it has no size
    output: str = ""  # the file in the launch's folder to parse; empty for standard output
    warmup_size: int = 0

    @abstractmethod
    def arguments(self, cell: Cell) -> list[str]:
        """The program's arguments."""

    @abstractmethod
    def parse(self, text: str, cell: Cell, inputs: Mapping[str, str]) -> Outcome:
        """Judge one launch's output against the cell and the input files that it was given."""

    @abstractmethod
    def seconds(self, cell: Cell) -> float:
        """A generous estimate of `elapsed_s`, for time limits."""

    def inputs(self, cell: Cell, tuning: Tuning) -> dict[str, str]:
        """Files to put in the launch's folder, by name."""
        return {}

    def grid(self, cell: Cell) -> tuple[int, int] | None:
        """The process grid P x Q, if it has one."""
        return None

    def memory_per_node(self, cell: Cell, tuning: Tuning) -> int:
        """Bytes that the fullest node needs. Never falls as `cell.size` grows."""
        return 0

    def derived(self, cell: Cell) -> str:
        """The sizes that the program will derive from the cell, in a few words."""
        return ""

    def unsupported(self, cell: Cell) -> str:
        """Why this cell would measure nothing; empty if it can run."""
        return ""

    def cautions(self, cell: Cell, cache_bytes: int) -> list[str]:
        """Warnings for the planner. `cache_bytes` is a node's last-level cache, 0 if unknown."""
        return []
