"""The tables that R wrote, with their types."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcc_study.errors import InputError
from hpcc_study.store.outputs import Outputs
from hpcc_study.store.schema import VERDICT_FLAGS, VERDICT_NUMBERS

Verdict = dict[str, Any]


def _typed(column: str, text: str) -> object:
    if (
        column not in VERDICT_NUMBERS and column not in VERDICT_FLAGS
    ):  # A varied setting's column is text too.
        return text
    if column in VERDICT_FLAGS:
        return text == "true"
    if text in ("", "Inf", "-Inf"):
        return None
    return int(text) if text.isdecimal() else float(text)


def _read(path: Path) -> list[Verdict]:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            return [{key: _typed(key, text) for key, text in row.items()} for row in csv.DictReader(file)]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Run 'hpcc-study compare' to make it.") from None


@dataclass(frozen=True)
class Verdicts:
    summary: list[Verdict]
    comparisons: list[Verdict]

    @classmethod
    def read(cls, outputs: Outputs) -> "Verdicts":
        return cls(_read(outputs.summary), _read(outputs.comparisons))

    @property
    def runtimes(self) -> list[str]:
        return list(dict.fromkeys(row["runtime"] for row in self.summary + self.comparisons))

    @property
    def controls(self) -> set[str]:
        return {row["runtime"] for row in self.summary if row["control"]}


def tested(row: Verdict) -> bool:
    return row["p_adjusted"] is not None


def cell_label(row: Verdict) -> str:
    """Such as "2x8x4 60000": nodes, ranks a node and threads, then the size."""
    if row["nodes"] is None or row["ppn"] is None:
        shape = f"{row['ranks'] or '?'} ranks"
    else:
        shape = "x".join(str(row[column] or "?") for column in ("nodes", "ppn", "threads"))
    return f"{shape} {row['size'] or ''}".strip()
