"""hpcc-study compare"""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.analyse.options import Options, parse_alpha, parse_margin
from hpcc_study.store.folder import MEASUREMENTS, Results

MeasuredArgument = Annotated[Path, typer.Argument(metavar="DIR", help=f"A folder that holds {MEASUREMENTS}.")]
BaselineOption = Annotated[
    str | None,
    typer.Option("--baseline", metavar="NAME", help="The runtime to compare with. Default: the study's."),
]
AlphaOption = Annotated[
    float | None,
    typer.Option(
        "--alpha",
        parser=parse_alpha,
        metavar="PERCENT",
        help="The accepted chance of a false verdict, as 5% or 0.05. Default: the study's, or 5%.",
    ),
]
MarginOption = Annotated[
    float | None,
    typer.Option(
        "--margin",
        parser=parse_margin,
        metavar="PERCENT",
        help="The largest overhead that counts as equivalent, as 5% or 0.05. Default: the study's, or 5%.",
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Write here, and leave the results folder as it is."),
]

_MAX_REASONS = 20


class FailOn(StrEnum):
    slower = "slower"
    inconclusive = "inconclusive"


def compare(
    folder: MeasuredArgument,
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(help="Exit 1 on this verdict or a worse one, or if a cell cannot be compared."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    out: OutOption = None,
) -> None:
    """Write comparisons.csv and summary.csv, and print the verdicts and the answer."""
    from hpcc_study.analyse import compare as run
    from hpcc_study.analyse import gate
    from hpcc_study.analyse.answer_table import print_answer
    from hpcc_study.analyse.table import print_verdicts
    from hpcc_study.analyse.verdicts import Verdicts
    from hpcc_study.collect.pipeline import refreshed
    from hpcc_study.console import say
    from hpcc_study.store.outputs import Outputs

    results, options = Results(folder), Options(baseline, alpha, margin)
    outputs = Outputs.prepare(results, out)
    with refreshed(results, read_only=bool(out)) as current:
        answer, changed = run.compare(current, options, outputs)
    if changed and outputs.page.exists():
        say(
            "The verdicts have changed, and the report has not. Run 'hpcc-study report' with the same options."
        )
    verdicts = Verdicts.read(outputs)
    reasons = gate.failures(verdicts, fail_on) if fail_on else []
    if as_json:
        outcome = {"fail_on": fail_on, "passed": not reasons, "reasons": reasons} if fail_on else None
        document = {"summary": verdicts.summary, "comparisons": verdicts.comparisons, "gate": outcome}
        typer.echo(json.dumps(document | {"answer": asdict(answer)}, indent=1))
    else:
        print_verdicts(verdicts)
        print_answer(answer)
    if reasons:
        say("\n  ".join(["Gate failed:", *reasons[:_MAX_REASONS]]))
        if len(reasons) > _MAX_REASONS:
            say(f"  and {len(reasons) - _MAX_REASONS} more: see {outputs.comparisons}")
        raise typer.Exit(1)
    if fail_on:
        say(gate.passing_remark(verdicts))
