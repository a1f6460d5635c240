"""Find a benchmark by the name that a study or a results folder gives it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hpcc_study.benchmarks.base import Benchmark
from hpcc_study.benchmarks.hpcc.suite import hpcc_benchmarks
from hpcc_study.errors import InputError, suggest


@cache
def load_benchmark(reference: str, beside: Path = Path()) -> Benchmark:
    known = hpcc_benchmarks()
    if reference not in known:
        raise InputError(f"There is no benchmark '{reference}'. {suggest(reference, known)}")
    return known[reference]


def stored_benchmark(name: str, stored: Mapping[str, Any]) -> Benchmark:
    return load_benchmark(name)


def definition_of(benchmark: Benchmark) -> dict[str, Any] | None:
    """What a results folder must store to read this benchmark's output again. HPCC needs nothing."""
    return None
