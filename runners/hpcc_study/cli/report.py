"""hpcc-study report"""

from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.analyse.options import Options
from hpcc_study.cli.compare import AlphaOption, BaselineOption, MarginOption


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds measurements.csv.")],
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
) -> None:
    """Compare the runtimes, draw the figures and write report/report.html."""
    from hpcc_study.analyse import report as run
    from hpcc_study.analyse.table import print_verdicts
    from hpcc_study.collect.tables import refresh
    from hpcc_study.console import out
    from hpcc_study.store.folder import Results

    refresh(results := Results(folder))
    page = run.report(results, Options(baseline, alpha, margin))
    print_verdicts(results, detail=False)
    out.print(f"Report: {page}")
