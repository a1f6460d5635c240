"""Estimate the files and bytes that the rest of a study will write."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.measured_cost import BlockCost, block_costs
from hpcc_study.model.outcome import Launch
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import SUSTAINED_SECONDS, Script
from hpcc_study.store import footprint
from hpcc_study.store.footprint import Footprint
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.workloads.described import Described

# With a budget, a launch of a short program comes to run rounds for about twice as long as it takes to start.
_START_SECONDS, _ROUNDS_SECONDS, _LEAST_ROUNDS, _MOST_ROUNDS = 0.5, 1.0, 4, 200
_SHORT_ROUND_SECONDS = 0.02
_HPCC_SPEED = 2  # A round of HPCC is so much quicker than the cautious estimate of a whole launch.
_SUSTAINED_BLOCKS = 2  # of a cell, with a budget


class _Cell(NamedTuple):
    """What one launch of a cell is expected to take and to leave."""

    seconds: float
    footprint: Footprint
    sustained: Footprint  # what a sustained run adds


def _cell(campaign: Campaign, planned: PlannedCell, cost: BlockCost | None, sample: Launch | None) -> _Cell:
    benchmark, runtimes = planned.benchmark, len(campaign.active_runtimes)
    is_hpcc = not isinstance(benchmark.base or benchmark, Described)
    # Until it has run, a user's program is taken to be short, which gives the most files.
    round_s = _SHORT_ROUND_SECONDS
    if is_hpcc:
        round_s = max(round_s, benchmark.typical_seconds(planned.cell)) / _HPCC_SPEED
    round_s = max(1e-3, cost.round_s / runtimes) if cost else round_s
    rounds: float
    if planned.turns.planned != "auto":
        rounds = planned.turns.planned
    else:
        rounds = cost.rounds if cost else min(_MOST_ROUNDS, max(_LEAST_ROUNDS, _ROUNDS_SECONDS / round_s))

    def estimate(count: float) -> Footprint:
        inputs = 1 if is_hpcc else len(planned.inputs())  # A deck is slow to write.
        return footprint.launch_footprint(
            planned.cell.ranks, mpi=benchmark.mpi, rounds=count, is_hpcc=is_hpcc, inputs=inputs
        )

    metrics = len(sample.measurements) - 1 if sample else 1 + len(benchmark.metrics)
    folder = estimate(rounds)
    if sample and not is_hpcc:  # This shows what the program writes.
        folder = footprint.on_disk(LaunchFolders(campaign.results)[sample.run_id].path)
    more = max(1, SUSTAINED_SECONDS / round_s) if rounds > 1 else 0
    return _Cell(
        (cost.start_s / runtimes if cost else _START_SECONDS) + rounds * round_s,
        folder + footprint.rows_footprint(metrics, rounds),
        footprint.rows_footprint(metrics, more) if more else Footprint(),
    )


def expected_footprint(campaign: Campaign, scripts: Sequence[Script], budget_node_hours: float) -> Footprint:
    """`budget_node_hours` is what the study is expected to spend of its budget, on these scripts and later ones."""
    planned, runtimes = campaign.cells.cells.values(), len(campaign.active_runtimes)
    costs = block_costs(campaign.state, campaign.job_times)
    samples = {block.cell.name: launch for block, launch in campaign.state.valid() if launch.traced}
    cells = {
        p.cell.name: _cell(campaign, p, costs.get(p.cell.name), samples.get(p.cell.name)) for p in planned
    }
    total, launches = Footprint(), Counter[str]()
    for script in scripts:
        for job in script.jobs:
            total += footprint.job_footprint(script.nodes, runtimes)
            for mpi in {block.planned.cell.name: block.planned.benchmark.mpi for block in job}.values():
                total += footprint.facts_footprint(mpi=mpi) * runtimes
            for block in job:
                launches[block.planned.cell.name] += len(block.order)
    for name, count in launches.items():
        sustained = min(count, _SUSTAINED_BLOCKS * runtimes) if campaign.ledger else count
        total += cells[name].footprint * count + cells[name].sustained * sustained
    if campaign.ledger and campaign.ledger.record.is_open:
        # Later stages share the rest of the budget among the cells.
        node_seconds = {p.cell.name: p.cell.nodes * cells[p.cell.name].seconds for p in planned}
        rest = 3600 * budget_node_hours - sum(node_seconds[name] * count for name, count in launches.items())
        for name, cell in cells.items():
            total += cell.footprint * (max(0, rest) / len(cells) / node_seconds[name])
    if not samples:
        benchmarks = len({p.cell.benchmark for p in planned})
        total += footprint.study_footprint(campaign.results, runtimes, len(cells), benchmarks)
    return total
