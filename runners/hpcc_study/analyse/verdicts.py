"""The tables that R wrote, with their types."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcc_study import invocation
from hpcc_study.errors import InputError
from hpcc_study.store.outputs import Outputs
from hpcc_study.store.schema import column_types

Verdict = dict[str, Any]


def _typed(text: str, kind: str) -> object:
    if kind == "flag":
        return text == "true"
    if kind == "text":
        return text
    if text in ("", "Inf", "-Inf"):
        return None
    return int(text) if text.isdecimal() else float(text)


def read_rows(path: Path, table: str) -> list[Verdict]:
    """Read a table by its name in definitions/tables.csv. A varied setting's column is text."""
    types = column_types(table)
    try:
        with path.open(encoding="utf-8", newline="") as file:
            return [
                {key: _typed(text, types.get(key, "text")) for key, text in row.items()}
                for row in csv.DictReader(file)
            ]
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). To make it: {invocation.command('compare', path.parent)}"
        ) from None


@dataclass(frozen=True)
class Verdicts:
    summary: list[Verdict]
    comparisons: list[Verdict]

    @classmethod
    def read(cls, outputs: Outputs) -> "Verdicts":
        return cls(read_rows(outputs.summary, "summary"), read_rows(outputs.comparisons, "comparisons"))

    @property
    def runtimes(self) -> list[str]:
        return list(dict.fromkeys(row["runtime"] for row in self.summary + self.comparisons))

    @property
    def controls(self) -> set[str]:
        return {row["runtime"] for row in self.summary if row["control"]}


def tested(row: Verdict) -> bool:
    return row["p_adjusted"] is not None


def worst_label(row: Verdict) -> str:
    """The label of a pooled row's worst cell."""
    return cell_label({key.removeprefix("worst_"): row[key] for key in row if key.startswith("worst_")})


def cell_label(row: Verdict) -> str:
    """Such as "2x8x4 60000": nodes, ranks a node and threads, then the size."""
    if row["nodes"] is None or row["ppn"] is None:
        shape = f"{row['ranks'] or '?'} ranks"
    else:
        shape = "x".join(str(row[column] or "?") for column in ("nodes", "ppn", "threads"))
    return f"{shape} {row['size'] or ''}".strip()
