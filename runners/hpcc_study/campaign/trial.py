"""Run a user's benchmark once, to find a mistake in its file before a study spends node-hours on it."""

from collections.abc import Sequence
from typing import NamedTuple

from hpcc_study import invocation
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.collect.judge import judge
from hpcc_study.collect.messages import last_words
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.model.names import run_id
from hpcc_study.model.outcome import Cause, Launch, Outcome, Shape
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Timing
from hpcc_study.plan.rounds import Turns
from hpcc_study.progress import progress
from hpcc_study.resources import DEFINITIONS
from hpcc_study.store.freshness import await_output
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolder, LaunchFolders
from hpcc_study.workloads.described import Described

_LONGEST = 120  # seconds for which a sweep tries a benchmark
_BUDGET_SHARE = 0.1
_MISTAKES = (Cause.MISSING_LINE, Cause.REPEATED_LINE, Cause.NO_OUTPUT)


class Trial(NamedTuple):
    planned: PlannedCell
    launch: Launch
    folder: LaunchFolder
    job_log: str


def run_once(
    campaign: Campaign, cells: Sequence[PlannedCell], runtimes: Sequence[str], limit: int
) -> list[Trial]:
    """The runtimes' scripts must have been written. The launches are kept with those of the check."""
    executor, files = campaign.executor, JobFiles(campaign.results)
    folders = LaunchFolders(campaign.results, checks=True)
    whole = [PlannedCell(p.cell, p.benchmark, p.tuning, p.placement, turns=Turns()) for p in cells]
    specs = {(spec.cell.name, spec.runtime.name): spec for spec in campaign.specs(whole)}
    blocks = [Block(planned, 1, tuple(runtimes)) for planned in whole]
    names = {run_id(block.key, name): (block.planned, name) for block in blocks for name in runtimes}
    files.write_specs(specs.values())
    timing = Timing(limit, campaign.cluster.max_time, {})
    executor.submit(executor.write_jobs(blocks, timing, campaign.software, checks=True))
    with progress("Trying the benchmarks", len(names)) as update:
        jobs = executor.wait(lambda queue: update(len(names.keys() & folders.names()), queue))
    await_output(campaign.results, lambda: all("exit" in folders[name].notes() for name in names))
    trials, log = [], "".join(map(files.log, sorted(jobs)))
    for name, (planned, runtime) in names.items():
        cell, folder = planned.cell, folders[name]
        launch = Launch(name, runtime, Shape(*cell, cell.ranks), Outcome())
        judge(launch, folder, folder.notes(), specs[cell.name, runtime], planned.benchmark)
        trials.append(Trial(planned, launch, folder, log))
    return trials


def _untried(campaign: Campaign) -> list[PlannedCell]:
    """The smallest cell of each user's benchmark that has patterns, and that would soon end."""
    cells = sorted(campaign.cells.cells.values(), key=lambda p: (p.cell.nodes, p.cell.size, -p.cell.ppn))
    smallest = {planned.benchmark.name: planned for planned in reversed(cells)}
    measured = {planned.benchmark.name for planned in cells if planned.cell.name in campaign.locked.blocks}
    return [
        planned
        for name, planned in smallest.items()
        if isinstance(benchmark := planned.benchmark, Described)
        and name not in measured
        and not benchmark.file.resolve().is_relative_to(DEFINITIONS.resolve())
        and (benchmark.spec.metrics or benchmark.spec.passed)
        and benchmark.spec.estimate <= _LONGEST
    ]


def try_benchmarks(campaign: Campaign) -> None:
    """Refuse a pattern that matches nothing, or too much. Any other failure may be chance, and is left to the study."""
    if not (cells := _untried(campaign)):
        return
    limit = min(_LONGEST, campaign.study.spec.timeout or _LONGEST)
    if ledger := campaign.ledger:
        weight = sum(ledger.budget.weight(planned.cell.nodes) for planned in cells)
        limit = max(1, min(limit, int(_BUDGET_SHARE * ledger.left.seconds / weight)))
    for planned, launch, folder, _ in run_once(campaign, cells, [campaign.runtimes[0].name], limit):
        outcome, benchmark = launch.outcome, planned.benchmark
        if outcome.cause in _MISTAKES and isinstance(benchmark, Described):
            said = last_words(folder.raw(benchmark.output).output)
            where = (
                f"The program wrote no '{benchmark.output}'." if benchmark.output else "It printed nothing."
            )
            size = ["--size", planned.cell.size] if benchmark.size_unit else []
            raise InputError(
                f"{benchmark.file}: in a trial under {launch.runtime}, {outcome.reason}. "
                f"{f'Its output ends: {said}' if said else where}\nNothing was measured. Correct that. "
                f"To see what each pattern matches: {invocation.at_site('benchmarks', 'check', benchmark.file, *size)}"
            )
        if outcome.status in ("failed", "invalid"):
            warn(
                f"The trial of {benchmark.name} gave no valid result, and the study goes on: {outcome.reason}"
            )
