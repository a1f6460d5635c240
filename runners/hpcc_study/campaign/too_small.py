"""Work out what budget would be enough, for a study whose budget did not last for its pilot."""

from collections.abc import Mapping

from hpcc_study.campaign.ledger import Ledger
from hpcc_study.campaign.measured_cost import job_seconds
from hpcc_study.collect.survey import Survey
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import JOB_RESERVE, Timing

_ROOM = 2  # A pilot may take half of a budget, and one runtime may be slower than those seen so far.


def enough_budget(
    short: Mapping[str, int], cells: Mapping[str, PlannedCell], runtimes: int, state: Survey, ledger: Ledger
) -> float:
    """The seconds of a budget that pays for what is spent and for the blocks that each cell is `short` of."""
    seen: dict[str, float] = {}
    for block, launch in state.valid():
        seen[block.cell.benchmark] = max(launch.wall or 0, seen.get(block.cell.benchmark, 0))
    longest_job = max((job.seconds for job in ledger.times), default=0)
    weight, further = ledger.budget.weight, 0.0
    for name, blocks in short.items():
        planned = cells[name]
        # Where no launch has ended, the benchmark's own estimate is all that is known.
        each = seen.get(planned.cell.benchmark) or max(Timing(None, None, {}).expected(planned), longest_job)
        # A job begins with a warm-up, which may take as long as a block.
        further += weight(planned.cell.nodes) * (blocks + 1) * runtimes * each
    jobs = sum(weight(nodes) for nodes in {cells[name].cell.nodes for name in short})
    return ledger.spent + _ROOM * (further + jobs * (job_seconds(ledger.times) + JOB_RESERVE))
