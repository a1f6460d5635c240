"""hpcc-study explain"""

import json
from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.cli.arguments import FolderArgument, JsonOption, SearchBudgetOption, YesOption, confirm_cost
from hpcc_study.console import say
from hpcc_study.errors import InputError, suggest
from hpcc_study.model.budget import Budget
from hpcc_study.store.folder import Results


def _check_runtime(folder: Path, runtime: str | None, names: list[str]) -> None:
    if not names:
        raise InputError(f"{folder} has no runtime besides the baseline, so there is nothing to explain.")
    if runtime and runtime not in names:
        raise InputError(
            f"--runtime: {folder} compares no runtime '{runtime}' with the baseline. {suggest(runtime, names)}"
        )


def search(results: Results, runtime: str | None, budget: Budget | None, *, yes: bool) -> None:
    """The caller holds the folder's lock."""
    from hpcc_study.explain.causes import find_causes

    try:
        find_causes(results, runtime, budget, lambda node_hours: None if yes else confirm_cost(node_hours))
    except KeyboardInterrupt:
        say("\nThe search's job has ended. Finished experiments are kept, and the same command resumes.")
        raise


def show_explanations(folder: Path, runtime: str | None = None, *, as_json: bool = False) -> None:
    from hpcc_study.analyse import explanation
    from hpcc_study.collect.pipeline import refreshed

    with refreshed(Results(folder), read_only=False) as current:
        found = explanation.explain(current, folder)
    _check_runtime(folder, runtime, [each["runtime"] for each in found])
    found = [each for each in found if runtime in (None, each["runtime"])]
    if as_json:
        typer.echo(json.dumps({"runtimes": found}, indent=1))
    else:
        explanation.print_explanations(found)


def explain(
    folder: FolderArgument,
    runtime: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this runtime. Default: all.")
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Find the cause by experiment. Run it again to resume.")
    ] = False,
    budget: SearchBudgetOption = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Say where each runtime's extra time went and what differed. With --test, find the cause.

    A runtime is searched on each benchmark where it is slower, pooled or in a cell, or inconclusive with an estimate
    above the margin. The search takes the cheapest cell with a clear gap. Where a runtime did other work, it finds
    the cause of that instead. Imported runs and pods cannot be searched.

    Without --budget, each call may spend 5 minutes on a search, or the time of 100 launches of each side if that is
    longer. The launches are kept in explain/search/, and count for no verdict.
    """
    from hpcc_study.analyse.session import r_session, start_r_early
    from hpcc_study.collect.pipeline import refreshed

    if budget and not test:
        raise InputError("--budget limits the experiments, which only --test runs. Add --test.")
    with r_session():
        if test:
            results = Results(folder).require()
            if runtimes := results.manifest().runtimes:
                _check_runtime(folder, runtime, [each.name for each in runtimes[1:]])
            start_r_early()
            with refreshed(results, read_only=False), results.locked():
                search(results, runtime, budget, yes=yes)
        show_explanations(folder, runtime, as_json=as_json)
        if test:
            from hpcc_study.commands.report import renew_report

            renew_report(Results(folder))
