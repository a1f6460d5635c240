"""Find a benchmark by the name that a study or a results folder gives it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hpcc_study.config.source import by_name, is_path, locate
from hpcc_study.errors import InputError, suggest
from hpcc_study.names import check_name
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.described import Described
from hpcc_study.workloads.file import FOLDERS, read_benchmark_file
from hpcc_study.workloads.file_keys import BenchmarkFile
from hpcc_study.workloads.hpcc.suite import hpcc_benchmarks


def known_benchmarks() -> list[str]:
    return sorted({*hpcc_benchmarks(), *by_name(FOLDERS)})


def load_benchmark(reference: str, beside: Path = Path()) -> Benchmark:
    """By name (shipped, or in the working folder's definitions/benchmarks) or by path."""
    if not is_path(reference) and reference not in by_name(FOLDERS):
        if reference in hpcc_benchmarks():
            return hpcc_benchmarks()[reference]
        raise InputError(
            f"There is no benchmark '{reference}'. {suggest(reference, known_benchmarks())} Or give a file's path."
        )
    path = locate(reference, "benchmark", FOLDERS, beside)
    if path.stem in hpcc_benchmarks():
        raise InputError(f"{path}: '{path.stem}' is one of HPCC's benchmarks. Rename the file.")
    return Described.of(check_name(path.stem, str(path)), read_benchmark_file(path), path)


def definition_of(benchmark: Benchmark) -> dict[str, Any] | None:
    """What a results folder must store to read this benchmark's output again. HPCC needs nothing."""
    if not isinstance(benchmark, Described):
        return None
    # The estimate of the run time affects no measurement, so a study may be resumed with a better one.
    # A launch's spec has its rounds, its runtime's program and the hashes of its files apart.
    apart = {"estimate", "has_rounds", "programs", "from_host", "files", "build", "packages", "otherwise"}
    return benchmark.spec.model_dump(exclude=apart, exclude_defaults=True)


def stored_benchmark(name: str, definition: Mapping[str, Any] | None) -> Benchmark | None:
    """The benchmark that `definition_of` described. No benchmark file is read, as it may have changed."""
    if definition is None:
        return hpcc_benchmarks().get(name.partition("+")[0])  # Its variants are judged alike.
    try:
        return Described.of(name, BenchmarkFile.model_validate(definition))
    except ValidationError:
        return None


def check_metrics_agree(benchmarks: Iterable[Benchmark]) -> None:
    """A study has one metric table, so a name must mean one thing."""
    first: dict[str, tuple[str, str, str]] = {}
    for benchmark in benchmarks:
        for metric in benchmark.metrics:
            owner, *meaning = first.setdefault(metric.metric, (benchmark.name, metric.unit, metric.better))
            if meaning != [metric.unit, metric.better]:
                raise InputError(
                    f"{owner} and {benchmark.name} give the metric '{metric.metric}' different units or "
                    "directions. Rename it in one file."
                )
