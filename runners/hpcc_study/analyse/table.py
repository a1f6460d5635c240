"""Print every verdict, in tables that fit 80 columns."""

from collections.abc import Container, Sequence
from itertools import groupby

from rich.table import Column, Table
from rich.text import Text

from hpcc_study.analyse.answer import Answer
from hpcc_study.analyse.shown import show_number, show_percent
from hpcc_study.analyse.terminal import STYLES, WIDTH, print_lines, rendered, wrapped
from hpcc_study.analyse.verdicts import Verdict, Verdicts, cell_label, worst_label

Cleared = Container[tuple[str, str]]  # the runtimes and benchmarks whose differences confound no verdict

_MOST_METRICS = 4
_RIGHT_ALIGNED = {"n", "baseline", "runtime", "overhead", "95% interval", "more", "before", "now", "change"}


def _amount(value: float | None) -> str:
    return "-" if value is None else show_number(value)


def interval(row: Verdict) -> str:
    low, high = row["ci_low_pct"], row["ci_high_pct"]
    if low is None or high is None:
        return "-"
    return f"{show_percent(low)} to {show_percent(high)}".replace(
        "%", ""
    )  # The signs would not fit 80 columns.


def _values(row: Verdict) -> dict[str, str]:
    overhead = row["overhead_pct"]
    return {
        "baseline": _amount(row["baseline_mean"]),
        "runtime": _amount(row["runtime_estimate"]),
        **({"unit": row["unit"]} if "cells" in row else {}),
        "overhead": "-" if overhead is None else show_percent(overhead),
        "95% interval": interval(row),
        "verdict": row["verdict"],
    }


def aligned(rows: Sequence[dict[str, str]]) -> list[Text]:
    """The header, then a line for each row. A very long name widens the table, so that nothing is cut off."""
    columns = {name: [name, *(row[name] for row in rows)] for name in rows[0]}
    roomy = sum(max(map(len, texts)) + 2 for texts in columns.values()) - 2 <= WIDTH
    sides = (Column(justify="right" if name in _RIGHT_ALIGNED else "left", no_wrap=True) for name in columns)
    table = Table.grid(*sides, padding=(0, 2 if roomy else 1))
    # Each column is one cell, which Rich renders in half the time of a cell for each value.
    cells = {name: Text("\n".join(texts)) for name, texts in columns.items()}
    for verdict, style in STYLES.items():
        cells["verdict"].highlight_words([verdict], style)
    table.add_row(*cells.values())
    return rendered(table)


def _with_remarks(
    rows: Sequence[Verdict], cells: Sequence[dict[str, str]], cleared: Cleared = ()
) -> list[Text]:
    header, *lines = aligned(cells)
    result = [header]
    previous = ""
    for row, line in zip(rows, lines, strict=True):
        remarks = [row["note"]]
        if "cells" in row and (more := row["blocks_needed"]):
            remarks.insert(0, f"needs about {more} more block{'' if more == 1 else 's'} a cell")
        if "cells" in row and row["verdict"] == "equivalent":
            remarks.append(f"one-sided bound {show_percent(row['bound_pct'])}")
        if row.get("worst_pct") is not None:
            remarks.append(
                f"worst of {row['cells']} cells: {show_percent(row['worst_pct'])} at {worst_label(row)}"
            )
        result += [line, *wrapped("; ".join(filter(None, remarks)), "    ")]
        if confounders := row["confounders"]:
            is_cleared = (row["runtime"], row["benchmark"]) in cleared
            verb, joint = ("differs", "in") if is_cleared else ("confounded", "by")
            cause = "as above" if confounders == previous else f"{joint} {confounders}"
            result += wrapped(f"{verb} {cause}", "    ")
        previous = confounders
    return result


def _legend(means: str) -> Text:
    return Text(f"Baseline is {means} mean; runtime is that with the overhead applied.", style="dim")


def _single(verdicts: Verdicts, cleared: Cleared) -> list[Text]:
    lines = wrapped(
        "Single comparisons. A cell is nodes x ranks a node x threads, then its size; n counts blocks, and "
        "'more' those that an inconclusive result still needs."
    )
    groups: dict[tuple[str, str, str], list[Verdict]] = {}
    for row in verdicts.comparisons:
        groups.setdefault((row["runtime"], row["benchmark"], row["metric"]), []).append(row)
    order = verdicts.runtimes
    for (runtime, benchmark, metric), rows in sorted(
        groups.items(), key=lambda item: order.index(item[0][0])
    ):
        unit = f" ({rows[0]['unit']})" if rows[0]["unit"] else ""
        cells = [
            {
                "cell": cell_label(row),
                "n": str(row["n"]),
                **_values(row),
                "more": str(row["blocks_needed"] or ""),
            }
            for row in rows
        ]
        lines += [
            Text(),
            *heading(f"{runtime}: {benchmark} {metric}{unit}"),
            *_with_remarks(rows, cells, cleared),
        ]
        lines.append(_legend("an arithmetic"))
    return lines


def heading(text: str) -> list[Text]:
    return [Text(line.plain, style="bold") for line in wrapped(text)]


def _pooled(verdicts: Verdicts, cleared: Cleared) -> list[Text]:
    first = verdicts.summary[0]
    lines = wrapped(
        "Each benchmark's headline metric, as a mean over its cells. Overhead is the extra "
        f"time for the same work. Equivalent means within {100 * first['margin']:g}%; alpha is "
        f"{first['alpha']:g}."
    )
    order = verdicts.runtimes
    ordered = sorted(verdicts.summary, key=lambda row: order.index(row["runtime"]))
    for runtime, group in groupby(ordered, key=lambda row: row["runtime"]):
        rows = list(group)
        role = " (the control: the machine's noise floor)" if rows[0]["control"] else ""
        lines += [Text(), *heading(f"{runtime} against {first['baseline']}{role}")]
        lines += _with_remarks(
            rows, [{"benchmark": row["benchmark"], **_values(row)} for row in rows], cleared
        )
        lines.append(_legend("a geometric"))
    return lines


def _closing(verdicts: Verdicts) -> list[str]:
    rows = verdicts.comparisons
    counts = {name: sum(row["verdict"] == name for row in rows) for name in (*STYLES, "inconclusive")}
    remarks = [
        f"Single comparisons, of all metrics: {', '.join(f'{n} {name}' for name, n in counts.items() if n)}."
    ]
    for verdict in ("slower", "faster"):
        if metrics := sorted({row["metric"] for row in rows if row["verdict"] == verdict}):
            more = f" and {len(metrics) - _MOST_METRICS} more" if metrics[_MOST_METRICS:] else ""
            remarks.append(f"The {verdict} ones are of {', '.join(metrics[:_MOST_METRICS])}{more}.")
    if verdicts.summary and any(row["blocks_needed"] for row in verdicts.summary + rows):
        remarks.append(
            "Single and pooled counts of more blocks differ: each kind has its own correction for the "
            "number of comparisons, and a pooled result draws on all its cells."
        )
    return remarks


def print_verdicts(verdicts: Verdicts, answer: Answer) -> None:
    """Print every single comparison and then the pooled verdicts, if the baseline has any measurements."""
    if all(row["baseline_mean"] is None for row in verdicts.comparisons):
        return
    cleared = {(entry.runtime, entry.benchmark) for entry in answer.table if not entry.mark}
    lines = [*_single(verdicts, cleared), Text()]
    if verdicts.summary:
        lines += [*_pooled(verdicts, cleared), Text()]
    for remark in _closing(verdicts):
        lines += wrapped(remark)
    print_lines([*lines, Text()])
