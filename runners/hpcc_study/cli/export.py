"""hpcc-study export"""

from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.cli.compare import MeasuredArgument


def export(
    folder: MeasuredArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.tar.gz", help="Default: the folder's name, with .tar.gz, here."),
    ] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out the names of users, authors, hosts and accounts.")
    ] = False,
) -> None:
    """Write a small copy for a co-author or an archive: the tables and definitions, with no secrets."""
    from hpcc_study.commands import export as run
    from hpcc_study.store.folder import Results

    default = "study" if anonymous else folder.resolve().name
    run.export(Results(folder), out or Path(f"{default}.tar.gz"), anonymous=anonymous)
