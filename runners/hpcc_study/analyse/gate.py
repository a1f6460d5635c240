"""Decide whether the verdicts, or the changes since an earlier study, pass --fail-on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hpcc_study.analyse.changes import Changes
from hpcc_study.analyse.verdicts import Verdict, Verdicts, cell_label, tested
from hpcc_study.store.schema import CELL

# Each level also fails on what the one before it does.
_FAILING = {"slower": ("slower",), "inconclusive": ("slower", "inconclusive")}


class Check(NamedTuple):
    """One thing that the gate has judged."""

    runtime: str
    name: str
    text: str
    failed: bool


def _name(row: Verdict) -> str:
    return f"{row['benchmark']} {row['metric']}, {cell_label(row) if 'nodes' in row else 'pooled'}"


def _cell(row: Verdict) -> tuple[object, ...]:
    return tuple(row[column] for column in ("runtime", *CELL, "ranks"))


def _nothing(why: str) -> list[Check]:
    return [Check("", "any result", f"nothing could be compared: {why}", True)]


def _untested(runtime: str, where: str, why: str) -> Check:
    return Check(runtime, where, f"nothing could be compared for {runtime} on {where}: {why}", True)


def _counted(rows: list[Verdict], verdicts: Verdicts, metrics: Sequence[str] | None) -> list[Verdict]:
    """The control measures the machine, and is not judged."""
    controls, wanted = verdicts.controls, set(metrics or ["all"])
    return [
        row
        for row in rows
        if row["runtime"] not in controls
        and wanted & {"all", row["metric"], "headline" * row.get("headline", True)}
    ]


def verdict_checks(verdicts: Verdicts, fail_on: str, metrics: Sequence[str] | None = None) -> list[Check]:
    singles = _counted(verdicts.comparisons, verdicts, metrics)
    if not (rows := _counted(verdicts.summary, verdicts, metrics) + singles):
        if _counted(verdicts.comparisons, verdicts, None):
            return _nothing("no result is of the metrics in --metrics")
        return _nothing("there is no runtime besides the baseline and its control")
    compared = {(row["runtime"], row["benchmark"]) for row in rows if tested(row)}
    # A runtime that crashes in a whole cell must not pass just because it gave no numbers.
    compared_cells = {_cell(row) for row in singles if tested(row)}
    untested: dict[tuple[str, str], str] = {}
    for row in (row for row in singles if _cell(row) not in compared_cells):
        cell = f", {cell_label(row)}" if (row["runtime"], row["benchmark"]) in compared else ""
        untested.setdefault((row["runtime"], f"{row['benchmark']}{cell}"), row["note"])
    checks = [_untested(*where, note) for where, note in sorted(untested.items())]
    for row in (row for row in rows if (row["runtime"], row["benchmark"]) in compared):
        detail = f"{row['overhead_pct']:+.1f}%" if tested(row) and row["overhead_pct"] else row["note"]
        text = f"{row['runtime']} is {row['verdict']} on {_name(row)}: {detail}"
        checks.append(Check(row["runtime"], _name(row), text, row["verdict"] in _FAILING[fail_on]))
    return checks


def _change_check(row: Verdict, failing: Sequence[str]) -> Check:
    state = (
        f"has become {row['verdict']}" if row["verdict"] in ("slower", "faster") else f"is {row['verdict']}"
    )
    text = f"{row['runtime']} {state} on {_name(row)}: a change of {row['change_pct']:+.1f}%"
    if row["verdict"] == "slower":
        text += f". What differs: {row['differences'] or 'nothing that was recorded'}"
    return Check(row["runtime"], _name(row), text, row["verdict"] in failing)


def _change_checks(changes: Changes, controls: set[str], fail_on: str) -> Iterator[Check]:
    for row in (row for row in changes.unmatched_cells if row["is_lost"] and row["runtime"] not in controls):
        yield _untested(
            row["runtime"], f"{row['benchmark']}, {cell_label(row)}", "the new study has no result"
        )
    pooled = [row for row in changes.changes if row["counts"]]
    compared = {(row["runtime"], row["benchmark"]) for row in pooled if tested(row)}
    untested = {(row["runtime"], row["benchmark"]): row["note"] for row in pooled}
    yield from (_untested(*where, note) for where, note in untested.items() if where not in compared)
    for row in (row for row in pooled if (row["runtime"], row["benchmark"]) in compared):
        yield _change_check(row, _FAILING[fail_on])
    # One cell can be slower where the mean is not. Nobody sizes a study to show that each cell is unchanged.
    slower = {
        (row["runtime"], row["benchmark"], row["metric"]) for row in pooled if row["verdict"] == "slower"
    }
    for row in (row for row in changes.cell_changes if row["counts"] and row["verdict"] == "slower"):
        if (row["runtime"], row["benchmark"], row["metric"]) not in slower:
            yield _change_check(row, _FAILING[fail_on])


def change_checks(changes: Changes, controls: set[str], fail_on: str) -> list[Check]:
    return list(_change_checks(changes, controls, fail_on)) or _nothing(
        "no runtime besides the baseline and its control has the same cell and metric in both studies"
    )


def passing_remark(verdicts: Verdicts, metrics: Sequence[str] | None = None) -> str:
    """What a pass does and does not show."""
    rows = _counted(verdicts.comparisons, verdicts, metrics)
    undecided = sum(row["verdict"] == "inconclusive" for row in rows)
    if not undecided:
        return "Gate passed: every comparison is equivalent or faster."
    untested = sum(not tested(row) for row in rows)
    among = f" ({untested} could not be tested)" if untested else ""
    return (
        f"Gate passed: nothing was shown to be slower. But {undecided} of {len(rows)} single comparisons are "
        f"inconclusive{among}; '--fail-on inconclusive' fails on those."
    )


def unchanged_remark(changes: Changes) -> str:
    rows = [row for row in changes.changes if row["counts"]]
    undecided = sum(row["verdict"] == "inconclusive" for row in rows)
    rest = f" But {undecided} of {len(rows)} pooled changes are inconclusive." if undecided else ""
    return f"Gate passed: no runtime was shown to have become slower.{rest}"
