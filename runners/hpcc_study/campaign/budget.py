"""Spend a study's budget in stages: a pilot, and then blocks where a verdict is nearest."""

from collections import Counter
from collections.abc import Mapping

from hpcc_study.analyse.stage import CellCost, NextStage, next_stage
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.ledger import block_costs, job_seconds, left_of
from hpcc_study.collect.pipeline import collect
from hpcc_study.config.study import PILOT_BLOCKS
from hpcc_study.console import say, warn
from hpcc_study.limits import MAX_LAUNCHES
from hpcc_study.model.budget import Budget
from hpcc_study.model.manifest import Spending
from hpcc_study.plan.jobs import JOB_RESERVE

_MOST_PILOTS = 2
_LIKELY = 0.5


def plan_stage(campaign: Campaign, spending: Spending, budget: Budget) -> None:
    """Add the next stage's blocks to the plan, or close the budget."""
    collect(campaign.results, campaign.state)
    counts = Counter(campaign.counts)
    if (short := _short_of_a_pilot(campaign)) and spending.pilots < _MOST_PILOTS and campaign.can_afford_a_job():
        say(f"The pilot's jobs had no time for {short.total()} block(s), which run now.")
        campaign.spending = spending.model_copy(update={"pilots": spending.pilots + 1})
        campaign.change_plan(extra_blocks=counts + short)
        return

    goes_on = not spending.is_last_stage and campaign.can_afford_a_job()
    stage = _ask(campaign, spending, budget) if goes_on else NextStage()
    more = Counter({cell.cell: cell.blocks for cell in stage.cells})
    room = MAX_LAUNCHES // len(campaign.runtimes) - counts.total()
    more = +Counter({name: n * min(room, more.total()) // more.total() for name, n in (+more).items()})
    if not more:
        _close(campaign, spending, budget)
        return
    update: dict[str, object] = {"looks": spending.looks + 1, "is_last_stage": stage.is_last}
    if not spending.looks:
        update["expected"] = expected = min(budget.seconds, spending.spent + stage.further_cost)
        _say_outlook(stage, budget, spending.spent, expected)
    campaign.spending = _with_blocks(spending, stage, more).model_copy(update=update)
    names = ", ".join(dict.fromkeys(cell.benchmark for cell in stage.cells if more[cell.cell]))
    say(f"Spent {budget.show(spending.spent)} of {budget}. Adding {more.total():,} block(s) of {names}.")
    campaign.change_plan(extra_blocks=counts + more)


def _short_of_a_pilot(campaign: Campaign) -> Counter[str]:
    planned = Counter(block.planned.cell.name for block in campaign.blocks)
    return +Counter({name: PILOT_BLOCKS - planned[name] for name in campaign.cells.cells})


def _ask(campaign: Campaign, spending: Spending, budget: Budget) -> NextStage:
    cells, times = campaign.cells.cells, campaign.job_times
    costs = [
        CellCost(
            (planned := cells[name]).cell,
            cost.start_s,
            cost.round_s,
            cost.rounds,
            fixed=planned.turns.planned != "auto" or cost.rounds == 1,
            weight=budget.weight(planned.cell.nodes),
        )
        for name, cost in block_costs(campaign.state, times).items()
    ]
    weights = sum(map(budget.weight, {cost.cell.nodes for cost in costs}))
    return next_stage(
        campaign.results,
        costs,
        left=left_of(spending).seconds - weights * JOB_RESERVE,
        spent=spending.spent,
        looks=spending.looks,
        stage_cost=weights * job_seconds(times),
    )


def _with_blocks(spending: Spending, stage: NextStage, more: Mapping[str, int]) -> Spending:
    given = {cell.benchmark for cell in stage.cells if cell.cell in more}
    anew = given - set(spending.open_benchmarks)
    stopped = {cell.benchmark for cell in stage.cells} - given
    return spending.model_copy(
        update={
            "budgets": spending.budgets | {name: spending.budgets.get(name, 0) + 1 for name in anew},
            "open_benchmarks": sorted(given.union(spending.open_benchmarks)),
            "stopped_early": sorted(stopped.union(spending.stopped_early)),
            "rounds": spending.rounds | {cell.cell: cell.rounds for cell in stage.cells},
            "block_seconds": spending.block_seconds | {cell.cell: cell.block_s for cell in stage.cells},
        }
    )


def _say_outlook(stage: NextStage, budget: Budget, spent: float, expected: float) -> None:
    likely, total = round(sum(verdict.chance for verdict in stage.verdicts)), len(stage.verdicts)
    doubtful = ", ".join(dict.fromkeys(v.benchmark for v in stage.verdicts if v.chance < _LIKELY))
    say(
        f"The pilot took {budget.show(spent)}. Expected cost: {budget.show(expected)} of the budget's {budget}, "
        f"which is likely to settle about {likely} of {total} pooled verdicts."
        + f" Some of {doubtful} will probably stay inconclusive." * bool(doubtful)
    )


def _close(campaign: Campaign, spending: Spending, budget: Budget) -> None:
    stopped = {*spending.stopped_early, *(() if spending.is_last_stage else spending.open_benchmarks)}
    closed = {"is_open": False, "open_benchmarks": [], "stopped_early": sorted(stopped)}
    campaign.spending = spending = spending.model_copy(update=closed)
    campaign.change_plan()
    stage = _ask(campaign, spending.model_copy(update={"looks": spending.looks + 1}), budget)
    campaign.spending = spending.model_copy(update={"to_settle": stage.to_settle or None})
    campaign.write_plan()
    if short := _short_of_a_pilot(campaign):
        warn(
            f"The budget did not last for {PILOT_BLOCKS} blocks of {len(short)} cell(s), such as {min(short)}, so "
            "they have no verdict. Raise 'budget', or sweep fewer or smaller cells."
        )
