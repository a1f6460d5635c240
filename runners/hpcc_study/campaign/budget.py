"""Spend a study's budget in stages: a pilot, and then blocks where a verdict is nearest."""

from collections import Counter
from dataclasses import replace

from hpcc_study.analyse.stage import CellCost, NextStage, next_stage
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.ledger import Ledger
from hpcc_study.campaign.measured_cost import block_costs, job_seconds
from hpcc_study.campaign.planning import change_plan, write_plan
from hpcc_study.campaign.sustained import MOST_SECONDS
from hpcc_study.campaign.timing import budget_warnings
from hpcc_study.collect.pipeline import collect
from hpcc_study.console import say, warn
from hpcc_study.limits import MAX_LAUNCHES
from hpcc_study.plan.jobs import JOB_RESERVE

_MOST_PILOTS = 2
_LIKELY = 0.5
_SLOWED = 1.5  # In a cell that is followed up, some runtime takes longer for its sustained run than planned.


def plan_stage(campaign: Campaign, ledger: Ledger) -> Campaign:
    """Add the next stage's blocks to the plan, or close the budget."""
    collect(campaign.results, campaign.state)
    counts, record, budget = Counter(campaign.counts), ledger.record, ledger.budget
    if (short := campaign.short_of_a_pilot()) and record.pilots < _MOST_PILOTS and ledger.affords_a_job:
        say(f"The pilot's jobs had no time for {short.total()} block(s), which run now.")
        ledger = ledger.updated(pilots=record.pilots + 1)
        return change_plan(replace(campaign, ledger=ledger), extra_blocks=counts + short)

    goes_on = ledger.affords_a_job and not record.is_last_stage
    stage = _ask(campaign, ledger, record.looks) if goes_on else NextStage()
    wanted, room = (
        sum(cell.blocks for cell in stage.cells),
        MAX_LAUNCHES // len(campaign.runtimes) - counts.total(),
    )
    more = +Counter({cell.cell: cell.blocks * min(room, wanted) // max(1, wanted) for cell in stage.cells})
    if not more:
        return _close(campaign, ledger)
    given = dict.fromkeys(cell.benchmark for cell in stage.cells if more[cell.cell])
    ledger = ledger.with_blocks_for(given).updated(
        looks=record.looks + 1,
        is_last_stage=stage.is_last,
        stopped_early=sorted(
            {cell.benchmark for cell in stage.cells}.difference(given).union(record.stopped_early)
        ),
        rounds=record.rounds | {cell.cell: cell.rounds for cell in stage.cells},
        block_seconds=record.block_seconds | {cell.cell: cell.block_s for cell in stage.cells},
        sustained=[cell.cell for cell in stage.cells if cell.followed],
    )
    say(
        f"Spent {budget.show(ledger.spent)} of {budget}. Adding {more.total():,} block(s) of {', '.join(given)}."
    )
    if not record.looks:
        expected = min(budget.seconds, ledger.spent + stage.further_cost)
        ledger = ledger.updated(expected=expected)
        say(f"Expected cost: {budget.show(expected)} in all. {_outlook(stage)}")
    return change_plan(replace(campaign, ledger=ledger), extra_blocks=counts + more)


def _ask(campaign: Campaign, ledger: Ledger, looks: int) -> NextStage:
    cells, weight = campaign.cells.cells, ledger.budget.weight
    costs = [
        CellCost(
            (planned := cells[name]).cell,
            cost.start_s,
            cost.round_s,
            cost.rounds,
            fixed=planned.turns.planned != "auto" or cost.rounds == 1,
            weight=weight(planned.cell.nodes) * len(campaign.additions.offsets),
            sustained_s=max(cost.sustained_s, _SLOWED * MOST_SECONDS * len(campaign.runtimes)),
        )
        for name, cost in block_costs(campaign.state, ledger.times).items()
    ]
    jobs = sum(map(weight, {cost.cell.nodes for cost in costs}))
    return next_stage(
        campaign.results,
        costs,
        left=ledger.left.seconds - jobs * JOB_RESERVE,
        spent=ledger.record.spent,
        looks=looks,
        stage_cost=jobs * job_seconds(ledger.times),
    )


def _outlook(stage: NextStage) -> str:
    likely, total = round(sum(verdict.chance for verdict in stage.verdicts)), len(stage.verdicts)
    doubtful = ", ".join(dict.fromkeys(v.benchmark for v in stage.verdicts if v.chance < _LIKELY))
    rest = f" The doubtful ones are of {doubtful}." if doubtful else ""
    return f"That is likely to settle about {likely} of {total} pooled verdicts.{rest}"


def _close(campaign: Campaign, ledger: Ledger) -> Campaign:
    record = ledger.record
    is_early = ledger.affords_a_job and not record.is_last_stage
    stopped = {*record.stopped_early, *(record.open_benchmarks if is_early else ())}
    ledger = ledger.updated(
        is_open=False,
        open_benchmarks=[],
        stopped_early=sorted(stopped),
        expected=record.expected or ledger.spent,
    )
    write_plan(replace(campaign, ledger=ledger))  # R reads there that the budget is closed.
    ledger = ledger.updated(to_settle=_ask(campaign, ledger, record.looks + 1).to_settle or None)
    write_plan(campaign := replace(campaign, ledger=ledger))
    for warning in budget_warnings(campaign):
        warn(warning)
    return campaign
