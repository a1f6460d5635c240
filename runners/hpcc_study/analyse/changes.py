"""The changes since an earlier study: read R's tables, and print them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rich.text import Text

from hpcc_study.analyse.shown import show_percent
from hpcc_study.analyse.table import aligned, heading, interval
from hpcc_study.analyse.terminal import print_lines, wrapped
from hpcc_study.analyse.verdicts import Verdict, cell_label, read_rows
from hpcc_study.store.outputs import Outputs

_MOVED = ("slower", "faster")
_MOST_CELLS = 10
ONLY_IN = {
    "new": "only the new study has a result that can be tested",
    "old": "only the old study has a result that can be tested",
    "neither": "neither study has a result that can be tested",
}


@dataclass(frozen=True)
class Changes:
    changes: list[Verdict]
    cell_changes: list[Verdict]
    unmatched_cells: list[Verdict]

    @classmethod
    def read(cls, outputs: Outputs) -> "Changes":
        return cls(
            read_rows(outputs.changes, "changes"),
            read_rows(outputs.cell_changes, "cell_changes"),
            read_rows(outputs.unmatched_cells, "unmatched_cells"),
        )


def _has_moved(row: Verdict) -> bool:
    return bool(row["paired"] and (row["verdict"] in _MOVED or row["method_changed"]))


def _shown(changes: Changes, runtime: str, *, chosen: bool) -> list[Verdict]:
    """Headline metrics, or those that were `chosen`, and whatever else has changed."""
    pooled = [row for row in changes.changes if row["runtime"] == runtime]
    counted = {row["metric"] for row in changes.changes if row["counts"]} if chosen else None
    led = {row["benchmark"] for row in pooled if row["headline"]}
    rows = [
        row
        for row in pooled
        if _has_moved(row)
        or (row["metric"] in counted if counted else row["headline"] or row["benchmark"] not in led)
    ]
    moved = {(row["benchmark"], row["metric"], row["verdict"]) for row in pooled if _has_moved(row)}
    return (
        rows
        + [
            row
            for row in changes.cell_changes
            if row["runtime"] == runtime
            and _has_moved(row)
            and (row["benchmark"], row["metric"], row["verdict"]) not in moved
        ][:_MOST_CELLS]
    )


def _cells(row: Verdict) -> dict[str, str]:
    name = [
        row["benchmark"],
        "" if row["headline"] else row["metric"],
        cell_label(row) if "nodes" in row else "",
    ]
    overheads = {"before": row["old_overhead_pct"], "now": row["new_overhead_pct"]} if row["paired"] else {}
    return {
        "benchmark": " ".join(filter(None, name)),
        **{key: show_percent(value) for key, value in (overheads | {"change": row["change_pct"]}).items()},
        "95% interval": interval(row),
        "verdict": row["verdict"],
    }


def _table(rows: list[Verdict], nothing: str) -> list[Text]:
    header, *lines = aligned([_cells(row) for row in rows])
    result = [header]
    for row, line in zip(rows, lines, strict=True):
        result += [line, *wrapped(row["note"] if row["paired"] else "", "    ")]
    moved = [row for row in rows if row["verdict"] in _MOVED or row["method_changed"]]
    for text in dict.fromkeys(row["differences"] for row in moved or rows[:1]):
        result += wrapped(f"What differs: {text or nothing}.", hanging="  ")
    return result


def _unmatched(rows: list[Verdict]) -> list[Text]:
    cells = [
        f"{benchmark} {cell} ({', '.join(row['runtime'] for row in same)}): {ONLY_IN[where]}"
        for (benchmark, cell, where), same in groupby(
            rows, lambda r: (r["benchmark"], cell_label(r), r["only_in"])
        )
    ]
    more = [f"and {len(cells) - _MOST_CELLS} more: see unmatched_cells.csv"] if cells[_MOST_CELLS:] else []
    listed = [line for text in cells[:_MOST_CELLS] + more for line in wrapped(text, "  ", hanging="  ")]
    return [Text(), *heading("Cells that are not compared"), *listed] if cells else []


def print_changes(changes: Changes, against: str, methods: Sequence[str], *, chosen: bool) -> None:
    rows = changes.changes
    lines = [Text(), *heading(f"Changes since {against}")]
    for method in methods:
        lines += wrapped(
            f"The two studies were measured in different ways. What changed is {method}. No difference "
            "between them is put down to a runtime."
        )
    if swings := [row["swing_pct"] for row in rows if row["paired"]]:
        lines += wrapped(
            "A change is the ratio of a runtime's two overheads. Slower means that the overhead has grown, as it "
            "also does when only the baseline gets faster. Verdicts and intervals allow for the noise and for the "
            f"usual swing between days, which alone reaches {show_percent(min(swings), signed=False)}."
        )
    else:
        lines += wrapped("No runtime has a result for the same cell in both studies.")
    nothing = "nothing but the method" if methods else "nothing that was recorded"
    titles = {
        "runtime": "{}",
        "control": "{} (the control: the machine's noise floor)",
        "baseline": "{} itself (unpaired across allocations, so it includes the machine's drift)",
    }
    roles = {row["runtime"]: row["role"] for row in rows}
    for runtime, role in sorted(roles.items(), key=lambda pair: list(titles).index(pair[1])):
        if shown := _shown(changes, runtime, chosen=chosen):
            lines += [Text(), *heading(titles[role].format(runtime)), *_table(shown, nothing)]
    print_lines(lines + _unmatched(changes.unmatched_cells))
