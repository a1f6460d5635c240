"""The interface between the stages and any benchmark."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from hpcc_study.config.cold_start import ColdStartTable
from hpcc_study.model.cell import Cell, Metric, Tuning
from hpcc_study.model.outcome import Outcome
from hpcc_study.workloads.tables import shipped_metrics

# The suite's benchmark programs without MPI
SYSTEM_COSTS, GPU_COSTS = "system-costs", "gpu-costs"


class Part(NamedTuple):
    role: str
    node: int  # from 0
    ready: str
    is_timed: bool
    program: str
    arguments: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Benchmark(ABC):
    """A program, its inputs, a parser and its metrics. No method does I/O."""

    name: str
    label: str
    level: str  # the level of the memory hierarchy that it stresses
    headline: str  # the one metric that is pooled over cells
    headline_in_turns: str = ""  # the one that takes its place in a study where it has rounds
    metrics: tuple[Metric, ...]  # without elapsed_s and launch_s, which every launch has
    program: str  # the name of a program that the suite builds, or a path
    programs: Mapping[str, str] = field(default_factory=dict, hash=False)  # by runtime, where it differs
    from_host: tuple[str, ...] = ()  # the programs that are never looked for in an image
    files: Mapping[str, str] = field(default_factory=dict, hash=False)  # paths, by name in the working folder
    build: str = ""  # a folder whose script makes further files
    has_roles: bool = False  # It has several programs, each of which is one process.
    size_unit: str  # "N", "bytes", or "" where it has no size
    output: str = ""  # the file in the launch's folder to parse; empty for standard output
    warmup_size: int = 0
    mpi: bool = True
    has_rounds: bool = False  # It can run round after round in one launch, and sleep between them.
    shares_a_file: bool = False
    uses_gpu: bool = False
    cold_start: ColdStartTable | None = None  # With it, what `build` makes is added to each image.
    otherwise: str = ""  # the benchmark that stands in where the site lacks its program
    uses_blas: bool = False  # Its threads are those of the BLAS that the suite links.
    tuning_keys: tuple[str, ...] = ()  # those of a sweep's `deck` and `nb` that affect it
    packages: tuple[str, ...] = ()  # the entries of definitions/packages.toml that it needs on the host

    # These are set for a variant that [sweep.vary] makes.
    base: "Benchmark | None" = None
    settings: Mapping[str, str] = field(default_factory=dict, hash=False)
    variables: Mapping[str, str] = field(
        default_factory=dict, hash=False
    )  # those settings that are variables

    @abstractmethod
    def arguments(self, cell: Cell) -> list[str]:
        """The program's arguments."""

    @abstractmethod
    def parse(self, text: str, cell: Cell, inputs: Mapping[str, str]) -> Outcome:
        """Judge one launch's output against the cell and the input files that it was given."""

    @abstractmethod
    def seconds(self, cell: Cell) -> float:
        """A generous estimate of `elapsed_s`, for time limits."""

    def parts(self, cell: Cell) -> list[Part]:
        """What each of its roles runs, in the order in which they start."""
        return []

    def typical_seconds(self, cell: Cell) -> float:
        """A guess at `elapsed_s` on a current machine, for the expected cost."""
        return self.seconds(cell) / 10

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of every metric that a launch may have."""
        return {metric.metric: metric.unit for metric in (*shipped_metrics().values(), *self.metrics)}

    def figures(self, text: str, cell: Cell) -> dict[str, float] | None:
        """The values in an output, whatever else it says. None where the output's own end shows that it is whole."""
        return None

    def gpu_facts(self, text: str, cell: Cell) -> dict[str, str]:
        """What an output says of the GPU's driver and device, by the column in environment.csv."""
        return {}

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
