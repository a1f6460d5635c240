"""hpcc-study report"""

from typing import Annotated

import typer

from hpcc_study.analyse.options import Options
from hpcc_study.cli.compare import (
    AgainstOption,
    AlphaOption,
    BaselineOption,
    MarginOption,
    MeasuredArgument,
    OutOption,
    SwingOption,
    earlier_study,
)

TitleOption = Annotated[
    str | None, typer.Option("--title", metavar="TEXT", help="The study's title. The folder keeps it.")
]
AuthorOption = Annotated[
    list[str] | None,
    typer.Option("--author", metavar="NAME", help="An author; repeat it for more. The folder keeps them."),
]
LabelOption = Annotated[
    list[str] | None,
    typer.Option(
        "--label", metavar="NAME=TEXT", help="A runtime's name in figures and tables. The folder keeps it."
    ),
]


def report(
    folder: MeasuredArgument,
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
    out: OutOption = None,
    old: AgainstOption = None,
    swing: SwingOption = None,
    title: TitleOption = None,
    authors: AuthorOption = None,
    labels: LabelOption = None,
) -> None:
    """Compare the runtimes, print the answer, and write report/report.html and report/brief.pdf."""
    from hpcc_study.commands.report import answer_and_report
    from hpcc_study.commands.titles import keep_titles
    from hpcc_study.store.folder import Results
    from hpcc_study.store.outputs import Outputs

    results, options = Results(folder), Options(baseline, alpha, margin)
    outputs = Outputs.prepare(results, out)
    keep_titles(results, title, authors, labels)
    answer_and_report(results, options, outputs, earlier_study(folder, old, None, swing), read_only=bool(out))
