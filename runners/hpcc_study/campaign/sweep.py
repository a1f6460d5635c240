"""The loop that carries out a campaign's next actions until there are none."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import ExitStack
from dataclasses import replace

from hpcc_study.campaign.actions import CheckPrecision, Done, PlanStage, Prepare, Submit, Wait, next_actions
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.check import check_campaign
from hpcc_study.campaign.launches import build_all, build_runtimes, write_jobs, write_launches
from hpcc_study.campaign.planning import change_plan, read_progress, read_times
from hpcc_study.campaign.timing import node_hours_of
from hpcc_study.collect.messages import last_words
from hpcc_study.collect.pipeline import collect
from hpcc_study.console import say, warn
from hpcc_study.model.outcome import Cause
from hpcc_study.plan.blocks import Block
from hpcc_study.progress import progress
from hpcc_study.provision.tools import rscript
from hpcc_study.store.freshness import await_output
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.launch_folder import LaunchFolders

_ABSENT = (Cause.NOT_ENDED, Cause.NO_OUTPUT, Cause.NO_RECORD, Cause.CUT_OFF, Cause.MISSING_LINE)


def run_sweep(
    campaign: Campaign,
    approve: Callable[[Campaign], float],
    most: float,
    *,
    check: bool,
    report: bool,
    detach: bool,
) -> Campaign | None:
    """Run the campaign to its end, and return it. With `detach`, return None once its jobs are submitted.

    It costs at most `most` node-hours. If the check changes the cells, `approve` gives a new figure.
    """
    done, earlier_jobs = Done(), {job.id for job in campaign.job_times}
    with ExitStack() as cluster:
        while actions := next_actions(campaign.plan, campaign.stored, campaign.queue, done):
            new: Sequence[Block] = []
            listed = set(LaunchFolders(campaign.results).names())
            for action in actions:
                match action:
                    case Prepare():
                        campaign, _ = build_all(campaign)
                        if detach and campaign.cluster.needs_sweep:
                            if _continue_in_background(campaign, report):
                                return None
                            detach = False
                        cluster.enter_context(campaign.executor.started(campaign.active_runtimes))
                        cells = set(campaign.cells.cells)
                        campaign = _make_ready(campaign, check)
                        if set(campaign.cells.cells) != cells:
                            most = approve(campaign)
                        done = replace(done, prepared=True)
                    case Submit(new):
                        held = campaign.executor.submit(write_jobs(campaign, new))
                        done = Done(True, done.submitted | {block.key for block in new})
                        if detach and held:
                            warn(f"{held} job(s) did not fit in the queue. The next 'sweep' submits them.")
                    case Wait(earlier):
                        if campaign.queue:
                            say(f"Picking up {len(campaign.queue)} job(s) that are already in the queue.")
                        if detach:
                            return None
                        campaign = _wait(campaign, new, earlier, listed)
                    case CheckPrecision():
                        ours = (j for j in campaign.job_times if not (j.is_check or j.id in earlier_jobs))
                        campaign = _add_blocks(
                            campaign, most - sum(job.nodes * job.seconds for job in ours) / 3600
                        )
                        done = replace(done, precision_checked=True)
                    case PlanStage():
                        campaign = _plan_stage(campaign)
                        done = Done(done.prepared)
    return campaign


def _make_ready(campaign: Campaign, check: bool) -> Campaign:
    # Jobs that are under way read the runtimes' scripts, which the check rewrites.
    if check and not any(job.blocks & campaign.state.blocks.keys() for job in campaign.queue):
        # A killed sweep can leave a check job queued, which would overwrite this check's files.
        if campaign.queue:
            campaign.executor.cancel(campaign.queue)
            campaign.executor.wait(lambda _: None)
            campaign = read_progress(campaign)
        campaign = check_campaign(campaign)
    campaign, built = build_runtimes(campaign)
    write_launches(campaign, built)
    for name, reason in campaign.unavailable.items():
        warn(f"{name} is left out, as it cannot run here: {reason}")
    return read_times(campaign)


def _continue_in_background(campaign: Campaign, report: bool) -> bool:
    """Some clusters' jobs end with this process, so a child stays with them. Returns True in the parent."""
    if report or campaign.study.spec.precision or campaign.ledger:
        rscript()  # Installing R starts threads, which do not survive a fork.
    (log_file := JobFiles(campaign.results).sweep_log).parent.mkdir(exist_ok=True)
    sys.stdout.flush()
    if os.fork():  # The child inherits the folder's lock.
        return True
    os.setsid()
    log = os.open(log_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    return False


def _wait(campaign: Campaign, new: Sequence[Block], earlier: Sequence[Block], listed: Set[str]) -> Campaign:
    """`listed` are the launches that had a folder before `new` was submitted."""
    folders, files = LaunchFolders(campaign.results), JobFiles(campaign.results)
    known = {launch.run_id for launch in campaign.state.launches() if launch.outcome.status != "pending"}
    under_way = {launch.run_id for block in earlier for launch in campaign.state.blocks[block.key].current}
    old = (known | listed) - under_way
    total = sum(len(block.order) for block in (*new, *earlier))

    def begun() -> int:
        return min(total, len(set(folders.names()) - old))

    def due() -> int:
        """A job leaves out the blocks for which its part of a budget does not last."""
        planned = {block.key for block in campaign.blocks}
        return sum(len(block.order) for block in (*new, *earlier) if block.key in planned)

    with progress("Measuring", total) as update:
        jobs = campaign.executor.wait(lambda queue: update(begun(), queue))

    def arrived() -> bool:
        nonlocal campaign
        campaign = read_progress(campaign)
        return begun() >= due() and not any(
            x.outcome.cause in _ABSENT
            for x in campaign.state.current()
            if x.outcome.status not in ("ok", "pending") and x.run_id not in old
        )

    await_output(campaign.results, arrived)
    if due() < total:
        say(f"The jobs left out {total - due():,} launches, for which their part of the budget did not last.")
    if begun() < due():
        logs = (last_words(files.log(job), 3) for job in sorted(jobs))
        said = next(
            (log for log in logs if "hpcc-study:" in log or "warm-up" not in log or "error" in log), ""
        )
        warn(f"A job ended before its last launch; see {files.logs}. {said}")
    return campaign


def _plan_stage(campaign: Campaign) -> Campaign:
    from hpcc_study.campaign.budget import plan_stage

    return plan_stage(campaign, campaign.ledger) if campaign.ledger else campaign


def _affordable(campaign: Campaign, wanted: Mapping[str, int], node_hours: float) -> dict[str, int]:
    """The totals of blocks, cut until the new jobs' time limits fit."""
    counts = campaign.active_counts
    more = {name: total - counts[name] for name, total in wanted.items()}
    while more and node_hours_of(campaign, more) > node_hours:
        more = {name: blocks // 2 for name, blocks in more.items() if blocks > 1}
    return {name: counts[name] + blocks for name, blocks in more.items()}


def _add_blocks(campaign: Campaign, node_hours: float) -> Campaign:
    from hpcc_study.analyse.precision import imprecise_cells

    collect(campaign.results, campaign.state)
    wanted, capped = imprecise_cells(campaign.results)
    active = campaign.active_counts
    wanted = {key: total for key, total in wanted.items() if key in active}
    if totals := _affordable(campaign, wanted, node_hours):
        say(f"{len(wanted)} cell(s) are not yet as precise as asked: adding blocks.")
        return change_plan(campaign, extra_blocks=totals)
    if wanted:
        warn(
            f"{len(wanted)} cell(s) are less precise than asked, and more blocks could pass the cost that was "
            "stated at the start. Run the same command again to go on."
        )
    elif capped:
        warn(
            f"{len(capped)} cell(s), such as {capped[0]}, are less precise than asked after "
            f"{campaign.study.spec.max_repetitions} blocks. Raise 'max_repetitions' to go on."
        )
    return campaign
