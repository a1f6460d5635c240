"""hpcc-study report"""

from pathlib import Path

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


def report(
    folder: MeasuredArgument,
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
    out: OutOption = None,
    old: AgainstOption = None,
    swing: SwingOption = None,
) -> None:
    """Compare the runtimes, write report/report.html and report/brief.pdf, and print the answer."""
    from hpcc_study import console
    from hpcc_study.analyse import report as run
    from hpcc_study.analyse.answer import Answer
    from hpcc_study.analyse.answer_table import print_answer
    from hpcc_study.collect.pipeline import refreshed
    from hpcc_study.commands.against import request_against
    from hpcc_study.store.folder import Results
    from hpcc_study.store.outputs import Outputs

    results, options = Results(folder), Options(baseline, alpha, margin)
    outputs = Outputs.prepare(results, out)
    against = earlier_study(folder, old, None, swing) or outputs.last_against()
    if against and not Path(against.folder).is_dir():
        console.warn(f"{against.folder} is gone, so the report leaves out the changes since then.")
        against = None
    with (
        refreshed(results, read_only=bool(out)) as current,
        request_against(current, against, options) as request,
    ):
        page = run.report(current, options, outputs, request)
    if against:
        outputs.note_against(against)
    console.out.print(f"Report: {page}\nBrief: {outputs.brief}\n")
    print_answer(Answer.read(outputs.answer))
