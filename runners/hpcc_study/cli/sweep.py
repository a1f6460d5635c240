"""`sweep`: from a study file to a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hpcc_study import invocation
from hpcc_study.cli.arguments import (
    BudgetOption,
    CheckOption,
    OutOption,
    SiteOption,
    StudyArgument,
    YesOption,
    confirm_cost,
)
from hpcc_study.cli.explain import search, show_explanations
from hpcc_study.cli.status import print_outcome
from hpcc_study.console import err, say
from hpcc_study.errors import StudyError
from hpcc_study.model.budget import Budget
from hpcc_study.store.folder import Results

if TYPE_CHECKING:
    from hpcc_study.collect.survey import Survey


def _report(results: Results) -> None:
    from hpcc_study.analyse.options import Options
    from hpcc_study.commands.report import answer_and_report
    from hpcc_study.store.outputs import Outputs

    answer_and_report(results, Options(), Outputs.prepare(results, None), ends_a_sweep=True)


def _hint_at_a_search(results: Results, state: "Survey") -> None:
    from hpcc_study.analyse.verdicts import Verdicts
    from hpcc_study.explain.targets import targets_of
    from hpcc_study.store.outputs import Outputs

    manifest = results.manifest()
    if manifest.site.kubernetes or results.search.path.exists() or not manifest.runtimes:
        return
    if targets := targets_of(state, Verdicts.read(Outputs(results.path)), manifest.runtimes[0].name):
        what = targets[0] if len(targets) == 1 else "the causes"
        say(f"To find {what}: {invocation.command('explain', results.path, '--test')}")


def _name_missing_inputs(state: "Survey") -> None:
    reasons = {launch.outcome.reason for launch in state.current() if launch.outcome.status == "failed"}
    if not reasons:
        return
    from hpcc_study.commands.run import inputs_left_behind

    if missing := inputs_left_behind(reasons):
        say(
            f"A launch sees only its benchmark's 'files'. If it needs {', '.join(missing)} from this folder, "
            "add that there, or give 'run' --file for each and a new --name."
        )


def _conclude(results: Results, state: "Survey", *, report: bool, explain: bool, yes: bool) -> None:
    """A search that fails must not cost the study its answer."""
    failure = None
    if explain:
        try:
            search(results, None, None, yes=yes)
            show_explanations(results.path)
        except StudyError as error:
            failure = error
    if report:
        _report(results)
        _hint_at_a_search(results, state)
    else:
        say(f"For the answer, run: {invocation.command('compare', results.path)}")
    if failure:
        raise failure


def sweep(
    study: StudyArgument,
    site: SiteOption = None,
    out: OutOption = None,
    yes: YesOption = False,
    detach: Annotated[bool, typer.Option("--detach", help="Submit, and return without waiting.")] = False,
    check: CheckOption = True,
    report: Annotated[bool, typer.Option(help="End with the comparison and the report.")] = True,
    budget: BudgetOption = None,
) -> None:
    """Build, submit, wait, collect and report. Run it again to resume, retry or top up.

    What runs is the plan, minus the finished blocks and those in the queue. One call submits a block once, or with a
    budget once in each stage. The exit status is 1 while a block is not finished.

    On a real cluster it asks before it submits more than 10 node-hours, by the upper bound that 'plan' gives. With no
    terminal to ask at, it needs --yes.

    It waits up to 30 minutes for a controller that restarts, and up to 65 s for output that shows late, as on NFS.
    Under a submit limit it submits as room appears, and gives up after 60 refusals in a row with no job of its own in
    the queue. It asks squeue about all jobs at once, every 0.3 to 30 s.

    After --detach nothing stays on the login node, so held-back jobs and a budget's next stage wait for the next
    call. 'sweep --detach --yes' is safe to run from cron. With no real cluster, the sweep goes on in the background
    instead, and writes to logs/sweep.log.
    """
    carry_out(study, site, out, budget, yes=yes, detach=detach, check=check, report=report)


def carry_out(
    study: str,
    site: str | None,
    out: Path | None,
    budget: Budget | None,
    *,
    yes: bool,
    report: bool,
    detach: bool = False,
    check: bool = True,
    explain: bool = False,
) -> None:
    from hpcc_study.analyse.session import r_session, start_r_early
    from hpcc_study.campaign.campaign import Campaign
    from hpcc_study.campaign.planning import write_plan
    from hpcc_study.campaign.resuming import resume
    from hpcc_study.campaign.sweep import run_sweep
    from hpcc_study.campaign.timing import scripts_for
    from hpcc_study.collect.pipeline import collect
    from hpcc_study.commands.cost import cost, print_cost
    from hpcc_study.commands.earlier import is_finished_in_an_older_format, open_campaign
    from hpcc_study.executors.base import CancelledError
    from hpcc_study.store.jobs import JobFiles

    campaign = open_campaign(study, site, out, planning_only=False, budget=budget)
    results, approved = campaign.results, 0.0

    def approve(campaign: Campaign) -> float:
        nonlocal approved
        print_cost(summary := cost(campaign), err)
        if check:
            campaign.executor.try_jobs(scripts_for(campaign, campaign.to_run()))
        if not (yes or campaign.cluster.on_this_machine) and summary["node_hours"] > approved:
            confirm_cost(approved := summary["node_hours"])
        return float(summary["node_hours"])

    with results.locked(), r_session():
        if is_finished_in_an_older_format(campaign):
            print_outcome(state := collect(results))
            _conclude(results, state, report=report, explain=explain, yes=yes)
            return
        results.cancel_request.unlink(missing_ok=True)
        campaign = resume(campaign)
        earlier_crashes = len(campaign.state.crashes())
        most = approve(campaign)
        write_plan(campaign)
        if (report or explain or campaign.is_open) and not detach:
            start_r_early()
        try:
            ended = run_sweep(campaign, approve, most, check=check, report=report, detach=detach)
        except (KeyboardInterrupt, CancelledError) as stop:
            collect(results)
            if isinstance(stop, KeyboardInterrupt):
                queued = (
                    ""
                    if campaign.cluster.needs_sweep
                    else f" Queued jobs go on. To end them: {invocation.command('cancel', results.path)}"
                )
                say(f"\nFinished blocks are kept, and the same command resumes.{queued}")
            raise
        if not ended:
            rest = (
                f"Its messages go to {JobFiles(results).sweep_log}."
                if campaign.cluster.needs_sweep
                else "Run 'sweep' again for the report."
            )
            say(f"Submitted. {rest} Follow it with: {invocation.command('status', results.path)}")
            return
        state = collect(results)
        is_sound = print_outcome(state) and len(state.crashes()) <= earlier_crashes
        _name_missing_inputs(state)
        if (ledger := ended.ledger) and not ledger.record.is_open:
            say(ledger.closing_words())
        if not state.is_finished and ledger and not ledger.affords_a_job:
            say("The budget is spent. Raise it to run the unfinished blocks.")
        elif not state.is_finished:
            spent = state.total - state.finished - len(ended.to_run())
            say(
                f"{spent} block(s) have had all their attempts; raise 'max_attempts' to try again."
                if spent
                else "Run the same command again to retry the unfinished blocks."
            )
        if any(state.valid()):
            _conclude(results, state, report=report, explain=explain, yes=yes)
    raise typer.Exit(0 if is_sound else 1)
