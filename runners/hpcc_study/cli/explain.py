"""hpcc-study explain"""

import json
from typing import Annotated, Any

import typer

from hpcc_study.cli.arguments import FolderArgument, JsonOption
from hpcc_study.console import warn
from hpcc_study.errors import InputError, StudyError, suggest
from hpcc_study.store.folder import Results


def _is_worth_a_test(benchmark: dict[str, Any]) -> bool:
    """A confounder that no rule knows has a low score, and may still be the cause."""
    if benchmark["outcome"] != "not explained":
        return bool(benchmark["outcome"] == "likely")
    return any(cause["class"] == "confounder" and cause["score"] > 0 for cause in benchmark["causes"][:1])


def _add_follow_up(results: Results, explanation: dict[str, Any]) -> None:
    from hpcc_study.explain.follow_up import write_follow_up

    untested = [b for b in explanation["benchmarks"] if _is_worth_a_test(b)]
    if not untested or not results.is_sweep:
        return
    best = max(untested, key=lambda benchmark: benchmark["causes"][0]["score"])
    try:
        test = write_follow_up(results, explanation["runtime"], best["benchmark"], best["causes"][0])
    except StudyError as error:
        warn(f"The study that tests the explanation of {explanation['runtime']} was not written. {error}")
        return
    paths = {"study": test.study and str(test.study), "out": test.out and str(test.out)}
    explanation["follow_up"] = {
        "benchmark": best["benchmark"],
        "text": test.text,
        "command": test.command,
        **paths,
    }


def explain(
    folder: FolderArgument,
    runtime: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this runtime. Default: all.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say where each runtime's extra time went and what differed, and write a study that tests the cause."""
    from hpcc_study.analyse import explanation
    from hpcc_study.collect.pipeline import refreshed

    with refreshed(results := Results(folder), read_only=False) as current:
        found = explanation.explain(current)
    if not (names := [each["runtime"] for each in found]):
        raise InputError(f"{folder} has no runtime besides the baseline, so there is nothing to explain.")
    if runtime and runtime not in names:
        raise InputError(
            f"--runtime: {folder} compares no runtime '{runtime}' with the baseline. {suggest(runtime, names)}"
        )
    found = [each for each in found if runtime in (None, each["runtime"])]
    for each in found:
        _add_follow_up(results, each)
    if as_json:
        typer.echo(json.dumps({"runtimes": found}, indent=1))
    else:
        explanation.print_explanations(found)
