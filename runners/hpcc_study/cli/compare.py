"""hpcc-study compare"""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcc_study import invocation
from hpcc_study.analyse.options import Options, parse_alpha, parse_margin, parse_swing
from hpcc_study.errors import InputError
from hpcc_study.model.against import Against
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
    typer.Option(
        "--out",
        metavar="DIR",
        help="Write here, as a read-only results folder needs, and leave that as it is.",
    ),
]
AgainstOption = Annotated[
    Path | None,
    typer.Option("--against", metavar="OLD", help="An earlier results folder: test what has changed since."),
]
SwingOption = Annotated[
    float | None,
    typer.Option(
        "--swing",
        parser=parse_swing,
        metavar="PERCENT",
        help="The standard deviation of a runtime's own speed between days, which 'history' measures. Default: 1.5%.",
    ),
]

_MAX_REASONS = 20


class FailOn(StrEnum):
    slower = "slower"
    inconclusive = "inconclusive"


def earlier_study(
    new: Path, old: Path | None, metrics: list[str] | None, swing: float | None
) -> Against | None:
    if not old:
        if swing is not None:
            raise InputError("--swing is for comparing two studies. Name the earlier one with --against.")
        return None
    if not old.is_dir():
        raise InputError(f"--against: there is no folder {old}. Name an earlier results folder.")
    if old.resolve() == new.resolve():
        raise InputError(f"--against: {old} is {new} itself. Name an earlier results folder.")
    return Against(
        folder=str(old.resolve()),
        label=old.resolve().name if old.is_symlink() else str(old),
        metrics=metrics,
        swing=swing,
    )


def compare(
    folder: MeasuredArgument,
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    margin: MarginOption = None,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(
            metavar="VERDICT",
            help="slower or inconclusive. Exit 1 on this verdict or a worse one, or if a cell cannot be compared.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    out: OutOption = None,
    old: AgainstOption = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", help="What the gate counts: headline, or names with commas. Default: all."
        ),
    ] = None,
    swing: SwingOption = None,
    junit: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the gate's result as JUnit XML. Default with --against: junit.xml in DIR.",
        ),
    ] = None,
) -> None:
    """Write comparisons.csv and summary.csv, and print the verdicts and the answer, or what has changed.

    It first collects any new launches, and needs only measurements.csv. Without a gate, the exit status is 1 only if
    no launch is valid.

    The gate '--fail-on slower' fails on any pooled or single comparison that is slower, launch_s and pooled first
    rounds included. It also fails where a cell's headline metric could not be tested. A noisy study passes it by
    showing nothing, so use '--fail-on inconclusive' to demand proof. The control is not judged.

    With --against, the gate fails where an overhead has grown, pooled or in a cell, even across a change of method.
    It also fails where a planned cell could not be tested, as with a new cell or runtime, and where the studies share
    nothing. 'inconclusive' then applies to pooled changes. OLD is only read, and is judged with this study's
    baseline. The folder remembers OLD until you delete changes.csv.
    """
    from hpcc_study.analyse import compare as run
    from hpcc_study.analyse import gate
    from hpcc_study.analyse.answer_table import print_answer
    from hpcc_study.analyse.changes import Changes, print_changes
    from hpcc_study.analyse.junit import discard_junit, write_junit
    from hpcc_study.analyse.rscript import checked_rows
    from hpcc_study.analyse.table import print_verdicts
    from hpcc_study.analyse.verdicts import Verdicts
    from hpcc_study.collect.pipeline import refreshed
    from hpcc_study.commands.against import checked_metrics, request_against
    from hpcc_study.console import say
    from hpcc_study.store.outputs import Outputs

    if junit and junit.is_dir():
        raise InputError(f"--junit: {junit} is a folder. Name a file, such as {junit / 'junit.xml'}.")
    if junit:
        discard_junit(junit)
    results, options = Results(folder), Options(baseline, alpha, margin)
    against = earlier_study(folder, old, metrics, swing)
    if not fail_on and (junit or (metrics and not against)):
        raise InputError(f"--{'junit' if junit else 'metrics'} is for the gate. Add --fail-on slower.")
    outputs = Outputs.prepare(results, out)
    with (
        refreshed(results, read_only=bool(out)) as current,
        request_against(current, against, options) as request,
    ):
        metrics = checked_metrics(metrics, current)
        answer, changed = run.compare(current, options, outputs, request)
        is_empty = bool(answer.lead) and not checked_rows(current, options)
    if against:
        outputs.note_against(against)
    if changed and outputs.page.exists():
        say(
            "The verdicts have changed, and the report has not. "
            f"Run this with the same options: {invocation.command('report', results.path)}"
        )
    verdicts, changes = Verdicts.read(outputs), Changes.read(outputs) if against else None
    checks = []
    if fail_on:
        checks = (
            gate.change_checks(changes, fail_on)
            if changes
            else gate.verdict_checks(verdicts, fail_on, metrics)
        )
    if fail_on and (junit or changes):
        write_junit(junit or outputs.junit, f"hpcc-study {folder.resolve().name}", checks)
    reasons = [check.text for check in checks if check.failed]
    if as_json:
        outcome = {"fail_on": fail_on, "passed": not reasons, "reasons": reasons} if fail_on else None
        document: dict[str, object] = {
            "summary": verdicts.summary,
            "comparisons": verdicts.comparisons,
            "gate": outcome,
        }
        document |= {"answer": asdict(answer)} | (asdict(changes) if changes else {})
        if request:
            listed = [
                {key: each[key] for key in ("runtime", "benchmark", "text")} for each in request.differences
            ]
            document |= {"against": str(old), "differences": listed, "method_changes": request.methods}
        typer.echo(json.dumps(document, indent=1))
    elif changes and against and request:
        print_answer(answer)
        print_changes(changes, against.label, request.methods, chosen=bool(metrics))
    else:
        print_verdicts(verdicts, answer)
        print_answer(answer)
    if reasons:
        say("\n  ".join(["Gate failed:", *reasons[:_MAX_REASONS]]))
        if len(reasons) > _MAX_REASONS:
            say(
                f"  and {len(reasons) - _MAX_REASONS} more: see {outputs.changes if changes else outputs.comparisons}"
            )
        if changes and fail_on and verdicts.summary:
            for advice in gate.failed_change_advice(changes, fail_on, verdicts.summary[0]["margin"]):
                say(advice)
        raise typer.Exit(1)
    if is_empty:  # No launch gave a valid result.
        raise typer.Exit(1)
    if fail_on:
        say(gate.unchanged_remark(changes) if changes else gate.passing_remark(verdicts, metrics))
