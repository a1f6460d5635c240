"""Write plan.csv, and the study's own metric and benchmark tables."""

from collections.abc import Iterable, Iterator, Sequence

from hpcc_study.plan.blocks import Block
from hpcc_study.store import schema
from hpcc_study.store.files import as_text, write_table
from hpcc_study.store.folder import Results
from hpcc_study.store.launches import run_id
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.tables import shipped_metrics


def _plan_rows(blocks: Sequence[Block]) -> Iterator[tuple[object, ...]]:
    for block in blocks:
        planned = block.planned
        grid = planned.benchmark.grid(planned.cell) or ("", "")
        rest = (*planned.cell, *grid, str(planned.placement.overcommitted).lower(), ";".join(planned.also))
        for runtime in block.order:
            yield run_id(block.key, runtime), block.number, runtime, *rest


def write_plan(results: Results, blocks: Sequence[Block]) -> None:
    write_table(results / "plan.csv", schema.PLAN, _plan_rows(blocks))


def write_benchmarks(results: Results, benchmarks: Iterable[Benchmark]) -> None:
    used = {benchmark.name: benchmark for benchmark in benchmarks}.values()
    metrics = {m.metric: m for b in used for m in b.metrics if m.metric not in shipped_metrics()}
    write_table(results / "metrics.csv", schema.METRICS, [tuple(map(as_text, m)) for m in metrics.values()])
    rows = [(b.name, as_text(b.label), b.headline, as_text(b.level), b.size_unit) for b in used]
    write_table(results / "benchmarks.csv", schema.BENCHMARKS, rows)
