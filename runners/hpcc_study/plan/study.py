"""A study with all that it names, which is what planning starts from."""

from dataclasses import dataclass, field

from hpcc_study.config.runtime import Runtime
from hpcc_study.config.source import Source
from hpcc_study.config.study import Study, Sweep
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
    missing: dict[str, Benchmark] = field(
        default_factory=dict
    )  # those of optional sweeps that the site lacks

    @property
    def control(self) -> str | None:
        return self.runtimes[1].name if self.spec.control else None

    def benchmarks_of(self, sweep: Sweep) -> list[Benchmark]:
        return [self.benchmarks[name] for name in sweep.benchmarks if name not in self.missing]

    @property
    def uses_gpu(self) -> bool:
        return any(benchmark.uses_gpu for benchmark in self.benchmarks.values())

    @property
    def uses_mpi(self) -> bool:
        return any(benchmark.mpi for benchmark in self.benchmarks.values())
