"""Run one benchmark once, and say what each of its patterns matched."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from hpcc_study.campaign.launches import build_all, write_launches
from hpcc_study.campaign.opening import new_campaign
from hpcc_study.campaign.planning import write_plan
from hpcc_study.campaign.resuming import resume
from hpcc_study.campaign.trial import Trial, run_once
from hpcc_study.collect.diagnosis import Finding
from hpcc_study.collect.messages import last_words
from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.config.values import parse_size
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_THREADS
from hpcc_study.model.cell import Cell
from hpcc_study.model.outcome import Cause, Outcome
from hpcc_study.plan.ignored import ignored_programs
from hpcc_study.workloads.base import Benchmark
from hpcc_study.workloads.catalog import load_benchmark
from hpcc_study.workloads.described import Described
from hpcc_study.workloads.output_rules import UnsoundError, plain_number
from hpcc_study.workloads.patterns import SlowPatternError, line_at, search, tidy

_SHOWN_LINES, _SHOWN_WIDTH = 40, 200
_IF_IT_CRASHES = "It runs in an empty folder, so list its scripts and inputs under 'files'."


class Report(NamedTuple):
    title: str
    output: list[str]
    findings: list[Finding]


def _shown(text: str) -> list[str]:
    """The output as the patterns see it, without the middle of a long one."""
    lines = ["".join(filter(str.isprintable, line[:_SHOWN_WIDTH])) for line in tidy(text).splitlines()]
    if (hidden := len(lines) - _SHOWN_LINES) > 1:
        return [
            *lines[: _SHOWN_LINES // 4],
            f"... {hidden:,} lines ...",
            *lines[hidden + _SHOWN_LINES // 4 :],
        ]
    return lines or ["(no output)"]


def _pattern_findings(benchmark: Described, cell: Cell, text: str, outcome: Outcome) -> Iterator[Finding]:
    spec, fix = benchmark.spec, "Copy some words of a line above. Runs of spaces count as one."
    fixes = {
        Cause.MISSING_LINE: fix,
        Cause.REPEATED_LINE: 'Narrow the pattern, or add pick = "first" or "last".',
    }
    for name, metric in spec.metrics.items():
        if not metric.pattern:
            if name in outcome.values:
                yield Finding(
                    "ok", name, f"{outcome.values[name]:g} {metric.unit}, by the format {spec.format}"
                )
            continue
        try:
            printed = benchmark.printed(name, text, cell)
            yield Finding("ok", name, f"{plain_number(name, printed):g} {metric.unit}, from '{printed.line}'")
        except UnsoundError as error:
            yield Finding("FAILED", name, str(error), fixes.get(error.cause, ""))
    patterns = [*(("passed", p) for p in spec.passed), *(("failed", p) for p in spec.failed)]
    for key, pattern in patterns + ([("work", spec.work)] if spec.work else []):
        matches = search(pattern, cell, text)
        said = f"'{pattern}' matches " + (f"'{line_at(text, matches[0])}'" if matches else "no line")
        if bool(matches) != (key == "failed"):
            yield Finding("ok", key, said)
        else:
            yield Finding("warning" if key == "work" else "FAILED", key, said, "" if matches else fix)


def _report(trial: Trial) -> Report:
    (cell, benchmark), launch = (trial.planned.cell, trial.planned.benchmark), trial.launch
    raw, outcome = trial.folder.raw(benchmark.output), launch.outcome
    findings: list[Finding] = []
    has_crashed = outcome.cause is Cause.EXIT_STATUS
    if isinstance(benchmark, Described) and not has_crashed:
        try:
            findings += _pattern_findings(benchmark, cell, tidy(raw.output), outcome)
        except SlowPatternError as error:
            findings.append(Finding("FAILED", "patterns", str(error)))
    findings += [Finding("warning", "launch", warning) for warning in outcome.warnings]
    if launch.ok:
        times = (
            f"{outcome.values['elapsed_s']:.3g} s, and {outcome.values['launch_s']:.3g} s to start and end"
        )
        findings.append(Finding("ok", "launch", f"{launch.facts.get('program', 'it')} ran for {times}"))
    else:
        reason = outcome.reason if trial.folder.has() else f"it never began: {last_words(trial.job_log)}"
        findings.append(Finding("FAILED", "launch", reason, _IF_IT_CRASHES * has_crashed))
    title = (
        f"{benchmark.name} under {launch.runtime}, as {cell.ppn} process(es) on each of {cell.nodes} node(s)"
    )
    return Report(title, _shown(raw.output or raw.log), findings)


def _sweep(benchmark: Benchmark, nodes: int, ppn: int | None, size: str | None) -> dict[str, Any]:
    if bool(size) != bool(benchmark.size_unit):
        raise InputError(
            f"{benchmark.name} {'has no size. Leave out' if size else 'needs a size. Add'} --size."
        )
    try:
        number = parse_size(size) if size else 0
    except ValueError as error:
        raise InputError(f"--size: {error}") from None
    choices = [ppn] if ppn else range(1, MAX_THREADS)
    cells = [Cell(benchmark.name, nodes, each, 1, "", number) for each in choices]
    if not (cell := next((cell for cell in cells if not benchmark.unsupported(cell)), None)):
        raise InputError(
            f"{benchmark.name}: {benchmark.unsupported(cells[0])}. See --nodes, --ppn and --size."
        )
    reference = os.path.abspath(benchmark.file) if isinstance(benchmark, Described) else benchmark.name  # noqa: PTH100
    return {"benchmarks": [reference], "nodes": nodes, "ppn": cell.ppn} | ({"size": number} if size else {})


def check_benchmark(
    name: str,
    runtimes: Sequence[str],
    nodes: int,
    ppn: int | None,
    size: str | None,
    site: str | None,
    limit: int,
) -> list[Report]:
    sweep = _sweep(load_benchmark(name), nodes, ppn, size)
    files = [str(load_runtime(runtime).source.path.absolute()) for runtime in dict.fromkeys(runtimes)]
    (cache := load_site(site).spec.cache).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="check-", dir=cache, ignore_cleanup_errors=True) as folder:
        study = Path(folder, "check.toml")
        study.write_text(tomli_w.dumps({"runtimes": files, "repetitions": 1, "sweep": [sweep]}), "utf-8")
        campaign = new_campaign(str(study), site, Path(folder, "results"), planning_only=False)
        for warning in ignored_programs(campaign.study):
            warn(warning)
        with campaign.results.locked():
            campaign = resume(campaign)
            write_plan(campaign)
            campaign, built = build_all(campaign)
            write_launches(campaign, built)
            executor, names = campaign.executor, [runtime.name for runtime in campaign.runtimes]
            with executor.started(campaign.runtimes):
                try:
                    return [*map(_report, run_once(campaign, [*campaign.cells.cells.values()], names, limit))]
                except KeyboardInterrupt:
                    executor.cancel(executor.jobs())
                    raise
