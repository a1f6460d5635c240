"""HPCC's six benchmarks. Their estimates of run time assume slow cores and gigabit Ethernet."""

from abc import abstractmethod
from collections.abc import Mapping
from math import isqrt, log2

from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.outcome import Outcome
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.hpcc import sizes
from hpcc_study.workloads.hpcc.deck import DECK_NAME, block_size, tuning_lines, write_deck
from hpcc_study.workloads.hpcc.judge import (
    MEAN_OF_TRIALS,
    METRICS,
    check_later_round,
    check_run,
    judge_benchmark,
    wrong_deck,
    wrong_launch,
)
from hpcc_study.workloads.hpcc.output import BANNER, ROUND_BEGIN, LaterRound, Output
from hpcc_study.workloads.output_rules import UnsoundError, is_measurement
from hpcc_study.workloads.tables import shipped_benchmarks, shipped_metrics

_PROCESS_BYTES = 32 << 20  # a rank's code, stacks and MPI buffers
_LEAST_SECONDS = 2.0
_LEAST_ORDER = 32  # of a matrix
_LEAST_ELEMENTS = 256  # of a rank's vector or table


def _link_seconds(cell: Cell, total_bytes: float) -> float:
    return total_bytes / cell.nodes / (1e8 if cell.nodes > 1 else 1e9)


def _power(value: int) -> str:
    return f"2^{value.bit_length() - 1}"


class _Section(Benchmark):
    """One section of HPCC, run alone."""

    @abstractmethod
    def _rank_bytes(self, cell: Cell, tuning: Tuning) -> int: ...

    @abstractmethod
    def _seconds(self, cell: Cell) -> float: ...

    @property
    def _section(self) -> str:
        return (self.base or self).name

    def _too_small(self, cell: Cell) -> bool:
        return False

    def arguments(self, cell: Cell) -> list[str]:
        return [self._section]

    def inputs(self, cell: Cell, tuning: Tuning) -> dict[str, str]:
        return {DECK_NAME: write_deck(self.label, cell.size, cell.ranks, tuning)}

    def grid(self, cell: Cell) -> tuple[int, int]:
        return sizes.process_grid(cell.ranks)

    def memory_per_node(self, cell: Cell, tuning: Tuning) -> int:
        return cell.ppn * (_PROCESS_BYTES + self._rank_bytes(cell, tuning))

    def seconds(self, cell: Cell) -> float:
        return _LEAST_SECONDS + self._seconds(cell)

    def typical_seconds(self, cell: Cell) -> float:
        return self._seconds(cell) / 6

    def unsupported(self, cell: Cell) -> str:
        if cell.size > sizes.INT_MAX:
            return f"HPCC reads no N above {sizes.INT_MAX:,}"
        if cell.size < 1 or self._too_small(cell):
            return f"N = {cell.size:,} is too small to measure {self.label} on {cell.ranks} rank(s)"
        return ""

    def parse(self, text: str, cell: Cell, inputs: Mapping[str, str]) -> Outcome:
        try:
            return self._judge(self._checked(text, cell, inputs))
        except UnsoundError as error:
            return Outcome(error.status, str(error), error.cause)

    def _checked(self, text: str, cell: Cell, inputs: Mapping[str, str]) -> Output:
        """Return the output of a whole launch or of one round, or raise UnsoundError."""
        if ROUND_BEGIN in text and BANNER not in text:
            check_later_round(later := LaterRound(text))
            return later
        output = Output(text)
        if reason := wrong_launch(output, cell):
            raise UnsoundError(reason)
        check_run(output)
        if reason := wrong_deck(output, cell, inputs) or self._not_alone(output):
            raise UnsoundError(reason)
        return output

    def _judge(self, output: Output) -> Outcome:
        outcome = judge_benchmark(self._section, output)
        if not outcome:
            raise UnsoundError(f"{self.headline} was not measured (-1)")
        if outcome.status != "ok":
            raise UnsoundError(outcome.reason)
        metric = self.headline_in_turns
        mean = output.mean_of_trials(metric) if metric else None
        if mean is not None and is_measurement(metric, mean, outcome.warned, is_headline=True):
            outcome.values[metric] = mean
        return outcome

    def _not_alone(self, output: Output) -> str:
        witness = "StarDGEMM_Gflops"  # part of a whole run only
        if output.measurement(witness) is None:
            return ""
        return (
            f"all of HPCC ran, so the run time is not {self.label}'s: the argument '{self._section}' was lost"
        )


class _Hpl(_Section):
    """It solves a system of order N, in about 8 N^2 bytes.

    So that its rate is as in a whole HPCC run, a work space of up to 31 MiB a rank is paged in before its clock
    starts. That counts in `elapsed_s`. In rounds, it has the same matrix from a quicker generator.
    """

    def _rank_bytes(self, cell: Cell, tuning: Tuning) -> int:
        return sizes.hpl_bytes(cell.size, cell.ranks, block_size(tuning), tuning_lines(tuning)["depth"])

    def _seconds(self, cell: Cell) -> float:
        cores = cell.nodes * min(cell.ppn * cell.threads, max(cell.ppn, 16))  # more may share cores
        solve = 2 / 3 * cell.size**3 / (cores * 2e9)
        return solve + cell.size**2 / (cell.ranks * 1e7) + _link_seconds(cell, 24 * cell.size**2)

    def _too_small(self, cell: Cell) -> bool:
        return cell.size < _LEAST_ORDER

    def derived(self, cell: Cell) -> str:
        return f"matrix of order {cell.size:,}"


class _Stream(_Section):
    """It runs four kernels on three arrays of N^2 / (3 x ranks) elements a rank, in about 8 N^2 bytes.

    Rates are for one rank, and the mean is over trials 2 to 10 of all kernels. `plan` warns if the arrays are under
    four times the cache.
    """

    def _rank_bytes(self, cell: Cell, tuning: Tuning) -> int:
        return 24 * sizes.stream_wanted(cell.size, cell.ranks)

    def _seconds(self, cell: Cell) -> float:
        moved = 1000 * cell.ppn * sizes.stream_length(cell.size, cell.ranks)  # ten rounds, set-up and check
        return moved / (2e9 * min(cell.ppn * cell.threads, 4))

    def _too_small(self, cell: Cell) -> bool:
        return sizes.stream_length(cell.size, cell.ranks) < _LEAST_ELEMENTS

    def derived(self, cell: Cell) -> str:
        return f"arrays of {sizes.stream_length(cell.size, cell.ranks):,} a rank"

    def cautions(self, cell: Cell, cache_bytes: int) -> list[str]:
        if sizes.stream_wanted(cell.size, cell.ranks) > sizes.INT_MAX:
            return ["STREAM cuts each rank's arrays to 2^30 elements at this N. Use more ranks a node."]
        # STREAM's own rule: each array is at least four times the last-level cache.
        if 8 * cell.ppn * sizes.stream_length(cell.size, cell.ranks) < 4 * cache_bytes:
            enough = sizes.stream_size_beyond(cache_bytes, cell.nodes, cell.ranks)
            return [
                f"STREAM's arrays fit in cache, wholly or in part ({cache_bytes / 2**20:.0f} MiB a node), "
                f"so it overstates memory bandwidth. Use N of at least {enough:,}."
            ]
        return []


class _Ptrans(_Section):
    """It transposes a matrix of order N / 2 five times, in 4 to 8 N^2 bytes, the most on a square grid."""

    def _rank_bytes(self, cell: Cell, tuning: Tuning) -> int:
        return sizes.ptrans_bytes(cell.size, cell.ranks, block_size(tuning))

    def _seconds(self, cell: Cell) -> float:
        elements = 5 * sizes.ptrans_order(cell.size) ** 2  # it transposes five times
        return elements / (cell.ranks * 5e6) + _link_seconds(cell, 8 * elements)

    def _too_small(self, cell: Cell) -> bool:
        return sizes.ptrans_order(cell.size) < _LEAST_ORDER

    def derived(self, cell: Cell) -> str:
        return f"matrix of order {sizes.ptrans_order(cell.size):,}"


class _RandomAccess(_Section):
    """It updates a table of the largest power of two of at most N^2 words, each of 8 bytes.

    It cuts its updates to fit 60 s, and `elapsed_s` gets no verdict if that makes the work differ.
    """

    def inputs(self, cell: Cell, tuning: Tuning) -> dict[str, str]:
        # HPCC can hang on a few words a rank. Only a warm-up on many ranks is that small.
        least = isqrt(64 * cell.ranks) + 1
        return super().inputs(cell._replace(size=max(cell.size, least)), tuning)

    def _rank_bytes(self, cell: Cell, tuning: Tuning) -> int:
        return sizes.table_bytes(cell.size, cell.ranks)

    def _seconds(self, cell: Cell) -> float:
        words = sizes.table_words(cell.size, cell.ranks) / cell.ranks
        unbounded = 4 * words / 5e4
        # A trial of 1% has no time bound. It then aims at 60 s, and verifies what it did.
        return unbounded / 100 + min(unbounded, 240) + words / 2e7

    def _too_small(self, cell: Cell) -> bool:
        return sizes.table_words(cell.size, cell.ranks) < _LEAST_ELEMENTS * cell.ranks

    def derived(self, cell: Cell) -> str:
        return f"table of {_power(sizes.table_words(cell.size, cell.ranks))} words"


class _Fft(_Section):
    """It transforms a vector whose length is a power of two, on a power of two of the ranks, in 56 bytes an element.

    The mean is over the transform and its inverse. In rounds, it keeps its plan.
    """

    def _rank_bytes(self, cell: Cell, tuning: Tuning) -> int:
        return sizes.fft_bytes(cell.size, cell.ranks)

    def memory_per_node(self, cell: Cell, tuning: Tuning) -> int:
        working = min(cell.ppn, sizes.fft_ranks(cell.ranks))  # the lowest ranks, which fill the first node
        return cell.ppn * _PROCESS_BYTES + working * self._rank_bytes(cell, tuning)

    def _seconds(self, cell: Cell) -> float:
        length = sizes.fft_length(cell.size, cell.ranks)
        forth_and_back = 10 * length * log2(length) / (sizes.fft_ranks(cell.ranks) * 2e8)
        return forth_and_back + _link_seconds(cell, 6 * 16 * length)

    def _too_small(self, cell: Cell) -> bool:
        each = sizes.fft_length(cell.size, cell.ranks) // sizes.fft_ranks(cell.ranks)
        return each < _LEAST_ELEMENTS or not sizes.fft_factor(cell.size, cell.ranks)

    def derived(self, cell: Cell) -> str:
        used = sizes.fft_ranks(cell.ranks)
        subset = f" on {used} of {cell.ranks} ranks" if used < cell.ranks else ""
        return f"length {_power(sizes.fft_length(cell.size, cell.ranks))}{subset}"

    def cautions(self, cell: Cell, cache_bytes: int) -> list[str]:
        used, cautions = sizes.fft_ranks(cell.ranks), []
        each = sizes.fft_length(cell.size, cell.ranks) // used
        if each >= sizes.LOCAL_LIMIT:
            cautions.append(
                f"FFT has {_power(each)} elements a rank, and HPCC 1.5.0 can overflow 32-bit lengths "
                "from 2^30. Lower N or use more ranks."
            )
        if used < cell.ranks:
            cautions.append(f"FFT runs on {used} of {cell.ranks} ranks: it needs a power of two.")
        return cautions


class _Beff(_Section):
    """It passes messages of 8 B and 2 MB round rings of ranks, at any N, in 8 MB a rank.

    The mean is over eight trials of each random ring. Its ping-pong, among up to 17 ranks and a fixed sample beyond,
    counts only in the `elapsed_s` of whole launches. In rounds on two or three ranks, which form only one ring, it
    times 7 rings for the latency instead of 30, and the bandwidth once.
    """

    def _rank_bytes(self, cell: Cell, tuning: Tuning) -> int:
        return sizes.RING_BYTES

    def _seconds(self, cell: Cell) -> float:
        ping_pong = min(0.2 * cell.ranks**2, 60)  # every pair of up to 17 ranks
        return ping_pong + _link_seconds(cell, 8e8 * cell.ranks)

    def derived(self, cell: Cell) -> str:
        return "messages of 8 B and 2 MB at any N"

    def unsupported(self, cell: Cell) -> str:
        return "b_eff measures nothing on one rank" if cell.ranks < 2 else super().unsupported(cell)


# Each benchmark's class, and an N that loads its code and connects its ranks in next to no time.
_SECTIONS: dict[str, tuple[type[_Section], int]] = {
    "hpl": (_Hpl, 400),
    "stream": (_Stream, 400),
    "ptrans": (_Ptrans, 400),
    "randomaccess": (_RandomAccess, 64),
    "fft": (_Fft, 400),
    "beff": (_Beff, 400),
}


def hpcc_benchmarks() -> dict[str, Benchmark]:
    rows = shipped_benchmarks()
    return {
        name: section(
            name=name,
            label=rows[name]["label"],
            level=rows[name]["level"],
            headline=rows[name]["headline"],
            headline_in_turns=MEAN_OF_TRIALS.get(name, ""),
            size_unit=rows[name]["size_unit"],
            metrics=tuple(
                shipped_metrics()[key] for key in (*METRICS[name], MEAN_OF_TRIALS.get(name)) if key
            ),
            program="hpcc",
            has_rounds=True,
            output="hpccoutf.txt",
            warmup_size=warmup_size,
            uses_blas=name == "hpl",
            tuning_keys=("deck", "nb") if name in ("hpl", "ptrans") else ("deck",),
        )
        for name, (section, warmup_size) in _SECTIONS.items()
    }
