"""The metric and benchmark tables that both Python and R read."""

import csv
from functools import cache

from hpcc_study.model.cell import Metric
from hpcc_study.resources import DEFINITIONS


def _rows(name: str) -> list[dict[str, str]]:
    with (DEFINITIONS / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def shipped_metrics() -> dict[str, Metric]:
    return {row["metric"]: Metric(**row) for row in _rows("metrics.csv")}


@cache
def shipped_benchmarks() -> dict[str, dict[str, str]]:
    """Each shipped benchmark's label, headline metric, memory level and unit of size."""
    return {row.pop("benchmark"): row for row in _rows("benchmarks.csv")}
