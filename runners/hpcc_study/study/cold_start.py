"""Refuse a study whose cold starts could not be measured."""

from itertools import product

from hpcc_study.errors import InputError
from hpcc_study.plan.study import LoadedStudy
from hpcc_study.provision.programs import is_own_program


def check_cold_starts(study: LoadedStudy) -> None:
    for benchmark, runtime in product(study.benchmarks.values(), study.runtimes):
        if not (asked := benchmark.cold_start):
            continue
        if benchmark.mpi and is_own_program(benchmark.program):
            raise InputError(
                f"Benchmark {benchmark.name}: the suite's MPI programs do not note when they start. "
                'Name another program, such as "true" with mpi = false.'
            )
        spec = runtime.spec
        if spec.pod or spec.fixtures:
            raise runtime.source.error(
                ["pod" if spec.pod else "fixtures"],
                f"{benchmark.name} measures cold starts, which do not go with this. Use two studies.",
            )
        if spec.image and not runtime.route(asked.source):
            raise runtime.source.error(
                ["cold_start", asked.source],
                f"{benchmark.name} needs the steps that bring this runtime's image to a node. "
                "Add them, as docs/reference/cold-start.md shows, or leave the runtime out.",
            )
