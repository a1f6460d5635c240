"""Decide whether the verdicts pass --fail-on."""

from hpcc_study.analyse.verdicts import Verdict, Verdicts, cell_label, tested
from hpcc_study.store.schema import CELL

# Each level also fails on what the one before it does.
_FAILING = {"slower": ("slower",), "inconclusive": ("slower", "inconclusive")}


def _describe(row: Verdict) -> str:
    where = cell_label(row) if "nodes" in row else "pooled"
    detail = f"{row['overhead_pct']:+.1f}%" if tested(row) and row["overhead_pct"] else row["note"]
    return f"{row['runtime']} is {row['verdict']} on {row['benchmark']} {row['metric']}, {where}: {detail}"


def _cell(row: Verdict) -> tuple[object, ...]:
    return tuple(row[column] for column in ("runtime", *CELL, "ranks"))


def failures(verdicts: Verdicts, fail_on: str) -> list[str]:
    """A sentence for each reason to fail. The control measures the machine, and is not judged."""
    controls = verdicts.controls
    rows = [row for row in verdicts.summary + verdicts.comparisons if row["runtime"] not in controls]
    if not rows:
        return ["nothing could be compared: there is no runtime besides the baseline and its control"]
    compared = {(row["runtime"], row["benchmark"]) for row in rows if tested(row)}
    # A runtime that crashes in a whole cell must not pass just because it gave no numbers.
    singles = [row for row in verdicts.comparisons if row["runtime"] not in controls]
    compared_cells = {_cell(row) for row in singles if tested(row)}
    untested: dict[str, str] = {}
    for row in (row for row in singles if _cell(row) not in compared_cells):
        cell = f", {cell_label(row)}" if (row["runtime"], row["benchmark"]) in compared else ""
        untested.setdefault(f"{row['runtime']} on {row['benchmark']}{cell}", row["note"])
    return [
        *(f"nothing could be compared for {where}: {note}" for where, note in sorted(untested.items())),
        *(
            _describe(row)
            for row in rows
            if row["verdict"] in _FAILING[fail_on] and (row["runtime"], row["benchmark"]) in compared
        ),
    ]


def passing_remark(verdicts: Verdicts) -> str:
    """What a pass does and does not show."""
    controls = verdicts.controls
    rows = [row for row in verdicts.comparisons if row["runtime"] not in controls]
    undecided = sum(row["verdict"] == "inconclusive" for row in rows)
    if not undecided:
        return "Gate passed: every comparison is equivalent or faster."
    untested = sum(not tested(row) for row in rows)
    among = f" ({untested} could not be tested)" if untested else ""
    return (
        f"Gate passed: nothing was shown to be slower. But {undecided} of {len(rows)} single comparisons are "
        f"inconclusive{among}; '--fail-on inconclusive' fails on those."
    )
