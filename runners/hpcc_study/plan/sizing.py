"""Problem sizes against a node's memory."""

from bisect import bisect_right

from hpcc_study.benchmarks.base import Benchmark, Cell, Tuning

_LARGEST = 1 << 31


def largest_size(benchmark: Benchmark, cell: Cell, tuning: Tuning, memory: int) -> int:
    """The largest size at which the cell needs at most `memory` bytes a node; 0 if there is none."""

    def needs(size: int) -> int:
        return benchmark.memory_per_node(cell._replace(size=size), tuning)

    return bisect_right(range(1, _LARGEST), memory, key=needs)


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
