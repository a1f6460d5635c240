"""Problem sizes against a node's memory."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import partial

from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.workloads.base import Benchmark

_LARGEST = 1 << 31


def largest_size(benchmark: Benchmark, cells: Iterable[Cell], tuning: Tuning, memory: int) -> int:
    """The largest size at which every cell needs at most `memory` bytes a node; 0 if there is none."""

    def needs(cell: Cell, size: int) -> int:
        return benchmark.memory_per_node(cell._replace(size=size), tuning)

    size = _LARGEST - 1
    for cell in cells:
        if size and needs(cell, size) > memory:
            size = bisect_right(range(1, size), memory, key=partial(needs, cell))
    return size


def sound_size(benchmark: Benchmark, cells: Iterable[Cell], size: int) -> int:
    """`size`, or less where the benchmark warns of something that it does not warn of at small sizes."""

    def warnings(cell: Cell, size: int) -> int:
        return len(benchmark.cautions(cell._replace(size=size), 0))

    for cell in cells:
        if warnings(cell, size) > (least := warnings(cell, 1)):
            size = bisect_right(range(1, size), least, key=partial(warnings, cell))
    return size


def grows(benchmark: Benchmark, cell: Cell, tuning: Tuning) -> bool:
    """Whether a larger size takes more memory."""
    least, most = (benchmark.memory_per_node(cell._replace(size=size), tuning) for size in (1, _LARGEST - 1))
    return most > least


def rounded(size: int) -> int:
    """Down to three significant digits, which loses at most 2% of the memory."""
    unit: int = 10 ** max(0, len(str(size)) - 3)
    return size // unit * unit


def in_bytes(amount: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if amount < 1024:
            return f"{amount:.{0 if amount >= 100 or unit == 'B' else 1}f} {unit}"
        amount /= 1024
    return f"{amount:,.1f} TiB"
