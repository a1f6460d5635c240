"""hpcc-study paper"""

from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.analyse.options import Options
from hpcc_study.cli.compare import AlphaOption, BaselineOption, MarginOption, MeasuredArgument
from hpcc_study.cli.report import LabelOption


def paper(
    folder: MeasuredArgument,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Figures and tables, such as answer. Default: all."),
    ] = None,
    columns: Annotated[
        int | None, typer.Option(metavar="1|2", help="The width in columns of a paper. Default: 1.")
    ] = None,
    width: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="Another width, such as 85mm, 3.5in or 241pt.")
    ] = None,
    grey: Annotated[bool, typer.Option("--grey", "--gray", help="Draw in shades of grey.")] = False,
    labels: LabelOption = None,
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write here. Default: DIR/paper.")] = None,
) -> None:
    """Write figures and LaTeX tables at the width of a paper's columns, and a methods paragraph."""
    from hpcc_study.commands.paper import Wishes, write_for_paper
    from hpcc_study.commands.titles import keep_titles
    from hpcc_study.store.folder import Results

    results, options = Results(folder), Options(baseline, alpha, margin)
    wishes = Wishes.parse(names or [], columns, width, grey=grey)
    keep_titles(results, labels=labels)
    write_for_paper(results, options, wishes, out)
