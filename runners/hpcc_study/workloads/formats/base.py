"""What `import` needs from the reader of one program's output."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Protocol

from hpcc_study.model.cell import Metric
from hpcc_study.model.launch import short_hash
from hpcc_study.model.outcome import Cause, Status
from hpcc_study.model.warnings import LaunchWarning
from hpcc_study.workloads.formats.log import Log
from hpcc_study.workloads.output_rules import UnsoundError


class Layout(NamedTuple):
    """What the user says of a run, since output files do not."""

    nodes: int | None = None
    ppn: int | None = None
    threads: int | None = None


class Piece(NamedTuple):
    """One run's part of a file. Its texts are held compressed, since a log may have thousands of runs."""

    packed_text: bytes
    start: str  # when and where it started: shared by a cut-off copy and the whole run
    packed_content: bytes  # the text without what saving may change; it grows as the run goes on
    outcome: str  # a hash of what tells finished runs apart; empty if the run is cut off
    telling: bool = True  # no other run prints this very text, so a second sight of it is a copy
    open_ended: bool = False  # nothing marks the end, so it may grow even with an outcome
    measures: bool = True  # False for a program that prints no figure, which is passed over

    @classmethod
    def of(
        cls,
        text: str,
        start: str,
        content: str,
        outcome: str,
        *,
        telling: bool = True,
        open_ended: bool = False,
    ) -> "Piece":
        packed_text, packed_content = (zlib.compress(each.encode(), 1) for each in (text, content))
        return cls(packed_text, start, packed_content, outcome and short_hash(outcome), telling, open_ended)

    @property
    def text(self) -> str:
        return zlib.decompress(self.packed_text).decode()

    @property
    def content(self) -> str:
        return _unpacked(self.packed_content)


@lru_cache(maxsize=2048)
def _unpacked(packed: bytes) -> str:
    return zlib.decompress(packed).decode()


class Result(NamedTuple):
    """One benchmark's figures. Results of one size are comparable only if `problem` is equal too."""

    benchmark: str
    size: int
    values: dict[str, float]
    problem: str = ""
    tuning: str = ""  # may differ between comparable results, which earns a warning


@dataclass
class Reading:
    """What a run's own text says."""

    status: Status = "ok"
    reason: str = ""
    cause: Cause = Cause.OUTPUT
    benchmark: str = ""  # for the table of runs, if the format's name says too little
    known_as: str = ""  # what `import --only` matches, if not the benchmark
    row: tuple[str, str, str, str] | None = None  # of the table of benchmarks, if the shipped one will not do
    size: int | None = None
    has_size_rows: bool = False  # Its results are the rows of a table, one for each size.
    ranks: int | None = None
    idle_ranks: int | None = 0  # those that were started and took no part; None if the text cannot say
    is_serial: bool = False  # The program has no MPI, so its one rank is no sign of a failed launch.
    nodes: int | None = None
    ppn: int | None = None  # the ranks on its first node; others may have fewer
    threads: int | None = None
    work: dict[str, str] = field(default_factory=dict)  # as a format file's key of that name, like the next
    tuning: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    warnings: list[LaunchWarning] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # by the column of the environment table

    def fail(self, error: UnsoundError) -> None:
        self.status, self.reason, self.cause = error.status, str(error), error.cause

    def reject(self, reason: str) -> None:
        """Make the run invalid, unless it has a fault already."""
        if self.status == "ok":
            self.status, self.reason = "invalid", reason


class Format(Protocol):
    @property
    def name(self) -> str:
        """As an imported run records it."""

    @property
    def description(self) -> str: ...

    @property
    def file_name(self) -> str:
        """That of the raw text in a run's folder."""

    @property
    def definition(self) -> str:
        """The text of a user's format file. It is empty for a shipped format."""

    def starts(self, log: Log) -> list[int]:
        """The lines on which an output begins."""

    def spans(self, log: Log) -> list[range]:
        """The lines that are sure to belong to each output, from its banner to its end."""

    def needed_lines(self, log: Log) -> Iterable[range]:
        """The lines that reading a run may need, in a part of its text. They may go on past that part."""

    def split(self, text: str, where: str) -> list[Piece]:
        """The runs in a text, in order; none if it is not in this format."""

    def read(self, text: str) -> Reading:
        """Judge the text of one piece."""
