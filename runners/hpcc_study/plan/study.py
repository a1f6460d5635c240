"""A study with all that it names, which is what planning starts from."""

from dataclasses import dataclass

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.source import Source
from hpcc_study.config.study import Study
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.hpcc.deck import UserDeck

VARIANT_MARK = "\0"  # With [sweep.vary], this and a variant's name follow a benchmark's reference.


@dataclass(frozen=True)
class LoadedStudy:
    name: str
    source: Source
    spec: Study
    runtimes: list[Runtime]  # the baseline first, then its control if there is one
    benchmarks: dict[str, Benchmark]  # by the reference in the file
    decks: dict[str, UserDeck]
    pod_image: str | None = None

    @property
    def control(self) -> str | None:
        return self.runtimes[1].name if self.spec.control else None

    @property
    def uses_mpi(self) -> bool:
        return any(benchmark.mpi for benchmark in self.benchmarks.values())
