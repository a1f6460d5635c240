"""Why each runtime is slower or gives other results, as far as it is known. R works it out and words it."""

import json
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from rich.table import Column, Table
from rich.text import Text

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import SCRIPTS, run_r
from hpcc_study.analyse.terminal import print_lines, rendered, wrapped
from hpcc_study.store.folder import STUDY, Results

Explanation = dict[str, Any]  # docs/reference/files.md describes it.

_SHOWN_CANDIDATES = 5


def _command(*words: str | Path) -> str:
    return shlex.join(["hpcc-study", *map(str, words)])


def next_step(step: Mapping[str, Any], results: Results, folder: Path) -> dict[str, str]:
    """Give R's next step its command."""
    text, command = step["text"], ""
    if results.manifest().is_export:
        text = "An export cannot be tested. Search in the folder that it came from."
    elif not results.is_sweep:
        text = "Imported runs cannot be tested. Measure the program with 'hpcc-study run --explain COMMAND'."
    elif results.manifest().site.kubernetes:
        text = "A search cannot run in pods. See docs/guide/3-your-application.md#a-test-of-your-own."
    elif step["action"] == "test":
        command = _command("explain", folder, "--test")
    elif step["action"] == "measure again":
        new = next(path for number in count(2) if not (path := Path(f"{folder.resolve()}-{number}")).exists())
        command = f"{_command('sweep', folder / STUDY, '--out', new)} && {_command('explain', new, '--test')}"
    return {"text": text, "command": command}


def explain(results: Results, folder: Path) -> list[Explanation]:
    """One for each runtime but the baseline. The commands that it advises name the results as `folder`."""
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        run_r(SCRIPTS / "explain.R", results, Options(), file := Path(scratch, "explanation.json"))
        found = list(json.loads(file.read_bytes()))
    for benchmark in (benchmark for each in found for benchmark in each["benchmarks"]):
        if "next" in benchmark:
            benchmark["next"] = next_step(benchmark["next"], results, folder)
    return found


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


def _listed(title: str, rows: Sequence[Mapping[str, Any]]) -> list[Text]:
    items = [line for row in rows for line in wrapped(f"- {row['text']}", "    ", hanging="  ")]
    return [*wrapped(title, "  "), *items] if rows else []


def _benchmark(benchmark: Mapping[str, Any]) -> list[Text]:
    lines = [*wrapped(benchmark["sentence"], "  ", hanging="  "), *_parts(benchmark)]
    lines += _listed("Inside, against the baseline:", benchmark["traces"])
    lines += _listed("Untested candidates:", benchmark["causes"][:_SHOWN_CANDIDATES])
    for point in benchmark.get("points", ()):
        lines += wrapped(f"{point['lead']} {point['text']}", "  ", hanging="  ")
    return lines


def print_explanations(explanations: list[Explanation]) -> None:
    """Confirmed causes come first, and the list of differences last. Each next step is given once, at the end."""
    lines, steps = [], []
    for each in explanations:
        lines.append(Text(each["runtime"], "bold"))
        gaps = (benchmark for benchmark in each["benchmarks"] if benchmark["sentence"])
        for benchmark in sorted(gaps, key=lambda gap: not gap["confirmed"]):
            lines += [*_benchmark(benchmark), Text()]
            if "next" in benchmark and benchmark["next"] not in steps:
                steps.append(benchmark["next"])
        lines += [*wrapped(each["sentence"], "  "), Text()]
    for step in steps:
        lines += wrapped(step["text"])
        lines += [Text(f"  {step['command']}")] if step["command"] else []
    print_lines(lines)
