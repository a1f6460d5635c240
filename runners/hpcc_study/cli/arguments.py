"""Arguments that several commands share, with their shell completion."""

from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.errors import InputError
from hpcc_study.model.budget import Budget
from hpcc_study.resources import HPCC_CONFIGS, SLURM_SCRIPTS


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


StudyArgument = Annotated[
    str,
    typer.Argument(metavar="STUDY", help="A shipped study's name, or a study file.", autocompletion=_studies),
]
SiteOption = Annotated[
    str | None,
    typer.Option("--site", metavar="FILE", help="A site's name, or a site file.", autocompletion=_sites),
]
OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="The results folder. Default: results/STUDY.")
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
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
