"""Where each runtime's extra time went, and which difference fits that, as R has worked it out."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.table import Column, Table
from rich.text import Text

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import SCRIPTS, run_r
from hpcc_study.analyse.terminal import print_lines, rendered, wrapped
from hpcc_study.store.folder import Results

Explanation = dict[str, Any]  # docs/explain.md describes it.

_SHOWN_CAUSES = 5


def explain(results: Results) -> list[Explanation]:
    """One for each runtime but the baseline."""
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        run_r(SCRIPTS / "explain.R", results, Options(), file := Path(scratch, "explanation.json"))
        return list(json.loads(file.read_bytes()))


def _parts(benchmark: Mapping[str, Any]) -> list[Text]:
    table = Table(
        Column("    extra time"),
        Column("a launch", justify="right"),
        Column("95% interval", justify="right"),
        box=None,
    )
    for part in benchmark["parts"]:
        table.add_row(f"    {part['label']}", part["shown"], part["shown_interval"])
    return rendered(table) if benchmark["parts"] else []


def _benchmark(benchmark: Mapping[str, Any]) -> list[Text]:
    lines = [*wrapped(benchmark["sentence"], "  ", hanging="  "), *_parts(benchmark)]
    for cause in benchmark["causes"][:_SHOWN_CAUSES]:
        lines += wrapped(
            f"{cause['rank']}. {cause['text']} (score {cause['score']:.2f})", "    ", hanging="   "
        )
    if (more := len(benchmark["causes"]) - _SHOWN_CAUSES) > 0:
        lines += wrapped(f"and {more} more: see differences.csv", "    ")
    return lines


def print_explanations(explanations: list[Explanation]) -> None:
    lines = []
    for each in explanations:
        lines += [Text(each["runtime"], "bold"), *wrapped(each["sentence"], "  ")]
        for benchmark in (b for b in each["benchmarks"] if b["verdict"] == "slower"):
            lines += _benchmark(benchmark)
        if follow_up := each.get("follow_up"):
            lines += wrapped(follow_up["text"], "  ")
            lines += [Text(f"    {follow_up['command']}")] if follow_up["command"] else []
        lines.append(Text())
    print_lines(lines)
