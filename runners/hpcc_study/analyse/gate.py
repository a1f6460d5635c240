"""Decide whether the verdicts, or the changes since an earlier study, pass --fail-on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hpcc_study.analyse.changes import ONLY_IN, Changes
from hpcc_study.analyse.shown import show_percent
from hpcc_study.analyse.table import interval
from hpcc_study.analyse.verdicts import Verdict, Verdicts, cell_label, tested, worst_label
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


def _first_rounds(verdicts: Verdicts) -> list[Verdict]:
    """The pooled first rounds, which summary.csv holds beside the headline metric, as rows of their own."""
    return [
        {
            **{key: row[key] for key in ("runtime", "benchmark")},
            **{key: row[f"first_round_{key}"] for key in ("verdict", "ci_low_pct", "ci_high_pct")},
            "overhead_pct": row["first_round_pct"],
            "metric": "first_round_s",
            "headline": False,
            "note": "",
        }
        for row in verdicts.summary
        if row["first_round_ci_high_pct"] is not None and row["metric"] != "first_round_s"
    ]


def _untested_checks(singles: list[Verdict], pooled: list[Verdict]) -> list[Check]:
    """A runtime must not pass because it gave no numbers: in a benchmark, in a cell, or for a headline."""
    compared = {(row["runtime"], row["benchmark"]) for row in pooled + singles if tested(row)}
    compared_cells = {_cell(row) for row in singles if tested(row)}
    pooled_cells = {(row["runtime"], row["benchmark"]): row["cells"] for row in pooled if tested(row)}
    cells = Counter((row["runtime"], row["benchmark"]) for row in singles if row["headline"])
    untested: dict[tuple[str, str], str] = {}
    for row in sorted(singles, key=lambda row: not row["headline"]):
        series = row["runtime"], row["benchmark"]
        is_left_out = row["headline"] and not tested(row) and pooled_cells.get(series) != cells[series]
        if is_left_out or _cell(row) not in compared_cells:
            cell = f", {cell_label(row)}" if series in compared else ""
            untested.setdefault((row["runtime"], f"{row['benchmark']}{cell}"), row["note"])
    return [_untested(*where, note) for where, note in sorted(untested.items())]


def _verdict_check(row: Verdict, failing: Sequence[str]) -> Check:
    text = f"{row['runtime']} is {row['verdict']} on {_name(row)}: "
    figures = "" if row["ci_high_pct"] is None else f"{show_percent(row['overhead_pct'])} ({interval(row)})"
    remarks = [figures, row["note"]]
    if row.get("worst_pct") is not None:
        remarks.append(
            f"the worst of its {row['cells']} cells is {worst_label(row)}, with {show_percent(row['worst_pct'])}"
        )
    return Check(
        row["runtime"], _name(row), text + "; ".join(filter(None, remarks)), row["verdict"] in failing
    )


def verdict_checks(verdicts: Verdicts, fail_on: str, metrics: Sequence[str] | None = None) -> list[Check]:
    singles = _counted(verdicts.comparisons, verdicts, metrics)
    pooled = _counted(verdicts.summary, verdicts, metrics)
    if not pooled + singles:
        if _counted(verdicts.comparisons, verdicts, None):
            return _nothing("no result is of the metrics in --metrics")
        return _nothing("there is no runtime besides the baseline and its control")
    compared = {(row["runtime"], row["benchmark"]) for row in pooled + singles if tested(row)}
    rows = pooled + _counted(_first_rounds(verdicts), verdicts, metrics) + singles
    return _untested_checks(singles, pooled) + [
        _verdict_check(row, _FAILING[fail_on])
        for row in rows
        if (row["runtime"], row["benchmark"]) in compared
    ]


def _has_grown(row: Verdict) -> bool:
    """Whether the overhead is larger. Across a change of method that has no verdict, and still fails."""
    return bool(row["verdict"] == "slower" or (row["method_changed"] and row["change_pct"] > 0))


def _change_check(row: Verdict, failing: Sequence[str]) -> Check:
    runtime, name = row["runtime"], _name(row)
    figures = (
        f"from {show_percent(row['old_overhead_pct'])} to {show_percent(row['new_overhead_pct'])}, "
        f"a change of {show_percent(row['change_pct'])} ({interval(row)})"
    )
    states = {
        "slower": "has grown",
        "faster": "has shrunk",
        "equivalent": "has stayed within the margin",
        "inconclusive": "may or may not have changed",
    }
    text = f"the overhead of {runtime} {states[row['verdict']]} on {name}: {figures}"
    if row["method_changed"]:
        text = f"a change of {runtime} could not be tested on {name}: its overhead went {figures}"
    if row["note"]:
        text += f"; {row['note']}"
    if row["verdict"] == "slower":
        text += f". What differs: {row['differences'] or 'nothing that was recorded'}"
    return Check(runtime, name, text, row["verdict"] in failing or _has_grown(row))


def _change_checks(changes: Changes, fail_on: str) -> Iterator[Check]:
    for row in changes.unmatched_cells:
        if row["counts"]:
            metrics = f" (of {row['metrics'].replace(' ', ', ')})" if row["metrics"] else ""
            where = f"{row['benchmark']}, {cell_label(row)}"
            yield _untested(row["runtime"], where, ONLY_IN[row["only_in"]] + metrics)
    pooled = [row for row in changes.changes if row["counts"] and tested(row)]
    for row in pooled:
        yield _change_check(row, _FAILING[fail_on])
    # One cell can be slower where the mean is not. Nobody sizes a study to show that each cell is unchanged.
    grown = {(row["runtime"], row["benchmark"], row["metric"]) for row in pooled if _has_grown(row)}
    for row in changes.cell_changes:
        if (
            row["counts"]
            and _has_grown(row)
            and (row["runtime"], row["benchmark"], row["metric"]) not in grown
        ):
            yield _change_check(row, _FAILING[fail_on])


def change_checks(changes: Changes, fail_on: str) -> list[Check]:
    return list(_change_checks(changes, fail_on)) or _nothing(
        "no runtime besides the baseline and its control has the same cell and metric in both studies"
    )


def failed_change_advice(changes: Changes, fail_on: str, margin: float) -> list[str]:
    """Say what to do about failures that more blocks cannot mend."""
    rows = [row for row in changes.changes + changes.cell_changes if row["counts"]]
    advice = []
    if any(row["method_changed"] for row in rows):
        advice.append("Name a study that this release has measured with --against.")
    swing = min((row["swing_pct"] for row in rows), default=0)
    if fail_on == "inconclusive" and swing > 100 * margin:
        advice.append(
            f"The swing between days alone reaches {show_percent(swing, signed=False)}, and the margin is "
            f"{100 * margin:g}%. Give the swing that 'history' measures at your site with --swing, or a "
            "wider --margin."
        )
    return advice


def passing_remark(verdicts: Verdicts, metrics: Sequence[str] | None = None) -> str:
    """What a pass does and does not show."""
    rows = _counted(verdicts.comparisons, verdicts, metrics)
    pooled = _counted(verdicts.summary + _first_rounds(verdicts), verdicts, metrics)
    counts = [
        f"{undecided} of {len(some)} {kind}"
        for kind, some in (("pooled results", pooled), ("single comparisons", rows))
        if (undecided := sum(row["verdict"] == "inconclusive" for row in some))
    ]
    if not counts:
        return "Gate passed: every comparison is equivalent or faster."
    untested = sum(not tested(row) for row in rows)
    among = f" ({untested} could not be tested)" if untested else ""
    return (
        f"Gate passed: nothing was shown to be slower. But {' and '.join(counts)} are inconclusive{among}; "
        "'--fail-on inconclusive' fails on those."
    )


def unchanged_remark(changes: Changes) -> str:
    rows = [row for row in changes.changes if row["counts"]]
    undecided = sum(row["verdict"] == "inconclusive" for row in rows)
    rest = f" But {undecided} of {len(rows)} pooled changes are inconclusive." if undecided else ""
    return f"Gate passed: no runtime's overhead was shown to have grown.{rest}"
