"""Arguments that several commands share, with their shell completion."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcc_study import invocation
from hpcc_study.errors import InputError, StudyError
from hpcc_study.model.budget import Budget
from hpcc_study.resources import HPCC_CONFIGS, SLURM_SCRIPTS

_LARGE_NODE_HOURS = 10


def confirm_cost(node_hours: float) -> None:
    """Ask before a large submission."""
    if node_hours <= _LARGE_NODE_HOURS:
        return
    if not sys.stdin.isatty():
        raise InputError(
            f"This may cost {node_hours:,.1f} node-hours, and there is no terminal to ask at. "
            "Add --yes (for make: YES=1) to go ahead."
        )
    if not typer.confirm(f"Spend up to {node_hours:,.1f} node-hours?", err=True):
        raise StudyError("Nothing was submitted.")


def _names(folder: Path, typed: str) -> list[str]:
    found = [file.stem for file in folder.glob("*.toml")] + [str(file) for file in Path().glob("*.toml")]
    return sorted(name for name in found if name.startswith(typed))


def _studies(incomplete: str) -> list[str]:
    return _names(HPCC_CONFIGS / "studies", incomplete)


def _sites(incomplete: str) -> list[str]:
    return _names(SLURM_SCRIPTS / "sites", incomplete)


def _budget(text: str) -> Budget:
    from hpcc_study.config.values import parse_budget

    try:
        return parse_budget(text)
    except ValueError as error:
        raise InputError(f"--budget: {error}") from None


def _remembered(key: str) -> Callable[[Any], Any]:
    def remember(value: Any) -> Any:
        invocation.remember(key, value)
        return value

    return remember


StudyArgument = Annotated[
    str,
    typer.Argument(
        metavar="STUDY",
        help="A shipped study's name, or a study file.",
        autocompletion=_studies,
        callback=_remembered("study"),
    ),
]
SiteOption = Annotated[
    str | None,
    typer.Option(
        "--site",
        metavar="FILE",
        help="A site's name, or a site file.",
        autocompletion=_sites,
        callback=_remembered("site"),
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="DIR",
        help="The results folder. Default: results/STUDY.",
        callback=_remembered("out"),
    ),
]
BudgetOption = Annotated[
    Budget | None,
    typer.Option(
        "--budget",
        parser=_budget,
        metavar="AMOUNT",
        help='The most that the jobs may run in all, as 10m or "50 node-hours". Default: the study\'s.',
    ),
]
SearchBudgetOption = Annotated[
    Budget | None,
    typer.Option(
        "--budget",
        parser=_budget,
        metavar="AMOUNT",
        help="The most that the folder's searches may run in all, as 5m. Default: by the length of a launch.",
    ),
]
CheckOption = Annotated[
    bool,
    typer.Option(
        help="First try the jobs with sbatch --test-only, and the runtimes in a short job, unless nothing has changed."
    ),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before a large submission.")]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
