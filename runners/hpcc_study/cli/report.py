"""hpcc-study report"""

from hpcc_study.analyse.options import Options
from hpcc_study.cli.compare import AlphaOption, BaselineOption, MarginOption, MeasuredArgument, OutOption


def report(
    folder: MeasuredArgument,
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
    out: OutOption = None,
) -> None:
    """Compare the runtimes, write report/report.html and report/brief.pdf, and print the answer."""
    from hpcc_study import console
    from hpcc_study.analyse import report as run
    from hpcc_study.analyse.answer import Answer
    from hpcc_study.analyse.answer_table import print_answer
    from hpcc_study.collect.pipeline import refreshed
    from hpcc_study.store.folder import Results
    from hpcc_study.store.outputs import Outputs

    results, options = Results(folder), Options(baseline, alpha, margin)
    outputs = Outputs.prepare(results, out)
    with refreshed(results, read_only=bool(out)) as current:
        page = run.report(current, options, outputs)
    console.out.print(f"Report: {page}\nBrief: {outputs.brief}\n")
    print_answer(Answer.read(outputs.answer))
