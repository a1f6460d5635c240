"""Keep the collected rows of launches whose raw output is gone."""

import csv
import io
from collections.abc import Mapping

from hpcc_study.console import warn
from hpcc_study.store.files import table_text
from hpcc_study.store.folder import Results
from hpcc_study.store.measurements import read_measurements


def _rows(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


def with_lost_launches(results: Results, texts: Mapping[str, str]) -> dict[str, str]:
    """The new tables, with the old rows of each launch that had values and would now have none."""
    if not (results / "measurements.csv").exists():
        return dict(texts)
    measured = {row["run_id"] for row in read_measurements(results / "measurements.csv")}
    lost = measured - {row["run_id"] for row in _rows(texts["measurements.csv"])}
    if not lost:
        return dict(texts)
    warn(f"The raw output of {len(lost):,} launch(es) is missing or unreadable. Their values are kept.")
    merged = {}
    for name, text in texts.items():
        old = _rows((results / name).read_text()) if (results / name).exists() else []
        rows = [row for row in _rows(text) if row["run_id"] not in lost]
        rows += [row for row in old if row["run_id"] in lost]
        columns = text.partition("\n")[0].split(",")
        merged[name] = table_text(columns, ([row.get(column) for column in columns] for row in rows))
    return merged
