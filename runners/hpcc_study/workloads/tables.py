"""The metric and benchmark tables that both Python and R read."""

from functools import cache

from hpcc_study.model.cell import Metric
from hpcc_study.resources import definition_rows


@cache
def shipped_metrics() -> dict[str, Metric]:
    return {row["metric"]: Metric(**row) for row in definition_rows("metrics.csv")}


@cache
def shipped_benchmarks() -> dict[str, dict[str, str]]:
    """Each shipped benchmark's label, headline metric, memory level and unit of size."""
    return {row.pop("benchmark"): row for row in map(dict, definition_rows("benchmarks.csv"))}
