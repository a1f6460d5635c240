"""What a study's jobs have cost, and what that says about the next ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from statistics import fmean, median_high

from hpcc_study.collect.survey import Survey
from hpcc_study.model.budget import Budget
from hpcc_study.model.job import JobTime
from hpcc_study.model.manifest import Spending
from hpcc_study.model.outcome import Launch

_END_SECONDS = 1.5  # to clear the nodes, and Slurm's rounding


@dataclass(frozen=True)
class BlockCost:
    start_s: float
    round_s: float
    rounds: int

    @property
    def seconds(self) -> float:
        return self.start_s + self.rounds * self.round_s


def opened(old: Spending | None, budget: Budget, terms: str, benchmarks: Set[str]) -> Spending:
    """The record with which a sweep goes on. New terms end an earlier budget, and open another."""
    given: dict[str, object] = {"budget": budget.seconds, "counts_nodes": budget.counts_nodes, "terms": terms}
    spending = old or Spending(budget=budget.seconds)
    still_open = spending.open_benchmarks
    if spending.terms != terms and (spending.is_last_stage or not spending.is_open):
        given |= {"is_open": True, "looks": 0, "is_last_stage": False, "pilots": 1, "to_settle": None}
        still_open = []
    first = {name: 1 for name in benchmarks if name not in spending.budgets}
    given |= {"budgets": spending.budgets | first, "open_benchmarks": sorted({*still_open, *first})}
    return spending.model_copy(update=given)


def charged(spending: Spending, times: Sequence[JobTime], unrun: Iterable[str]) -> Spending:
    """Add these jobs to the record. Of the jobs that checked the runtimes, only the last counts."""
    jobs = spending.jobs | {"check" if job.is_check else job.id: (job.nodes, job.seconds) for job in times}
    weight = Budget(spending.budget, spending.counts_nodes).weight
    spent = sum(weight(nodes) * seconds for nodes, seconds in jobs.values())
    return spending.model_copy(update={"jobs": jobs, "spent": spent, "skipped": sorted({*spending.skipped, *unrun})})


def left_of(spending: Spending) -> Budget:
    return Budget(max(0, int(spending.budget - spending.spent)), spending.counts_nodes)


def job_seconds(times: Sequence[JobTime]) -> float:
    """What a job costs besides its blocks."""
    return max((job.setup for job in times[-2:] if job.setup), default=0) + _END_SECONDS


def _cost(launches: Sequence[Launch]) -> BlockCost:
    wall = sum(launch.wall or 0 for launch in launches)
    start = sum(m.value for launch in launches for m in launch.measurements if m.metric == "launch_s")
    rounds = max(len(launch.outcome.rounds) for launch in launches) or 1
    return BlockCost(start, (wall - start) / rounds, rounds)


def block_costs(state: Survey, times: Sequence[JobTime]) -> Mapping[str, BlockCost]:
    """The mean cost of each cell's blocks, with its part of what the jobs did between launches."""
    found = defaultdict(list)
    for block in state.blocks.values():
        if valid := [launch for launch in block.launches if launch.ok and launch.wall]:
            found[block.cell.name].append(_cost(valid))
    costs = [cost for each in found.values() for cost in each]
    between = sum(job.measuring for job in times if not job.is_check) - sum(cost.seconds for cost in costs)
    each = min(max(0, between / len(costs)), fmean(cost.start_s for cost in costs)) if costs else 0
    return {
        name: BlockCost(
            each + fmean(cost.start_s for cost in own),
            fmean(cost.round_s for cost in own),
            median_high(cost.rounds for cost in own),
        )
        for name, own in found.items()
    }


def closing_words(spending: Spending) -> str:
    budget = Budget(spending.budget, spending.counts_nodes)
    said = f"The jobs took {budget.show(spending.spent)} of the budget's {budget}."
    if not spending.to_settle:
        return said
    # Each further stage has jobs to start, and the budget goes by the chances as they then look.
    total = max(spending.spent + 1.25 * spending.to_settle, 1.25 * spending.budget)
    return (
        f"{said} Settling the remaining verdicts would take about {budget.show(spending.to_settle)} more: "
        f'run it again with --budget "{budget.typed(total)}".'
    )
