"""hpcc-study report"""

from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.analyse.options import Options
from hpcc_study.cli.compare import AlphaOption, BaselineOption, MarginOption, OutOption


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds measurements.csv.")],
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
    out: OutOption = None,
) -> None:
    """Compare the runtimes, draw the figures and write report/report.html."""
    from hpcc_study import console
    from hpcc_study.analyse import report as run
    from hpcc_study.analyse.table import print_verdicts
    from hpcc_study.collect.tables import refresh
    from hpcc_study.store.folder import Results
    from hpcc_study.store.outputs import Outputs

    results, options = Results(folder), Options(baseline, alpha, margin)
    outputs = Outputs.prepare(results, out)
    if not out:
        refresh(results)
    page = run.report(results, options, outputs)
    print_verdicts(outputs, detail=False)
    console.out.print(f"Report: {page}")
