"""`status`, `cancel` and `collect`: commands on a results folder, from any shell."""

import json
import time
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from hpcc_study.cli.arguments import FolderArgument, JsonOption
from hpcc_study.console import counted, out, warn
from hpcc_study.errors import InputError, StudyError
from hpcc_study.model.outcome import Cause
from hpcc_study.store.folder import MEASUREMENTS, RUNS, Results

if TYPE_CHECKING:
    from hpcc_study.collect.survey import Survey
    from hpcc_study.executors.slurm.commands import Slurm
    from hpcc_study.model.job import Job

_MOST_LISTED = 10
_CANCEL_SECONDS = 90


def print_outcome(state: "Survey") -> bool:
    """Count the launches and list the bad ones. Returns whether every planned launch has a valid result."""
    counts = state.statuses()
    bad = [launch for launch in state.current() if launch.outcome.status not in ("ok", "pending")]
    other_work = Counter((x.runtime, x.outcome.reason) for x in bad if x.did_other_work)
    for (runtime, reason), count in list(other_work.items())[:_MOST_LISTED]:
        out.print(f"{runtime}, {counted(count, 'launch')}: invalid, as it did other work: {reason}.")
    bad = state.crashes() + [x for x in bad if not x.did_other_work and x.outcome.cause is not Cause.CRASH]
    for launch in bad[:_MOST_LISTED]:
        out.print(f"{launch.run_id}: {launch.outcome.status}: {launch.outcome.reason}")
    if len(bad) > _MOST_LISTED:
        out.print(f"... and {len(bad) - _MOST_LISTED:,} more: see {RUNS}.")
    if kept := sum(launch.ok for block in state.cut_off for launch in block.launches):
        out.print(
            f"The budget ended during a block, of which {counted(kept, 'launch')} had ended and are kept."
        )
    listed = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    total = counted(counts.total(), "launch")
    out.print(f"{total}: {listed or 'none'}. {state.finished:,} of {state.total:,} blocks are finished.")
    return state.is_finished and not other_work


def _slurm(results: Results) -> "Slurm":
    from hpcc_study.executors.slurm.commands import Slurm

    return Slurm(cluster=results.manifest().site.cluster or "")


def _jobs(results: Results) -> list["Job"]:
    """Return the jobs in Slurm's queue. Elsewhere, no job outlives its sweep."""
    site = results.manifest().site
    return [] if site.embedded or site.local or site.kubernetes else _slurm(results).queue(results.job_prefix)


def _remove_pods(results: Results) -> int:
    """Returns the number of Kubernetes Jobs that a killed sweep had left."""
    from hpcc_study.config.pods import Kubernetes
    from hpcc_study.executors.kubernetes.commands import Access
    from hpcc_study.resources import default_cache

    if (site := results.manifest().site).embedded or not site.kubernetes:
        return 0
    return Access(Kubernetes.model_validate(site.kubernetes), default_cache()).remove_jobs(results)


def status(folder: FolderArgument, as_json: JsonOption = False) -> None:
    """Show how far a study is, and which of its jobs are in the queue.

    It counts the launches by status, and lists the bad ones with their reasons. A running launch counts as
    incomplete.
    """
    from hpcc_study.collect.pipeline import warn_of_lost_plan
    from hpcc_study.collect.survey import survey
    from hpcc_study.collect.untraced import untraced_warning
    from hpcc_study.model.job import summarise

    results, jobs = Results(folder).require(), None
    if not results.is_sweep:
        raise InputError(f"{folder} holds no sweep, so it has no progress. See its {RUNS}.")
    try:
        if results.manifest().site.local:
            from hpcc_study.executors.local.queue import running_jobs

            jobs = running_jobs(results)
        else:
            jobs = _jobs(results)
    except StudyError as error:
        warn(f"The queue is not known: {error}")
    state, busy = survey(results), results.busy()
    warn_of_lost_plan(results, state)
    if warning := untraced_warning(state.launches()):
        warn(warning)
    if as_json:
        document = {"launches": state.statuses(), "blocks": state.total, "finished_blocks": state.finished}
        document |= {"complete": state.is_finished, "sweep_running": busy}
        listed = [
            {key: value for key, value in job._asdict().items() if key != "blocks"} for job in jobs or []
        ]
        print(json.dumps(document | {"jobs": None if jobs is None else listed}, indent=1))
        return
    print_outcome(state)
    if jobs:
        out.print(f"In the queue: {summarise(jobs).removeprefix('jobs: ')}.")
    if busy:
        out.print("A sweep is at work on this folder.")
    elif not state.is_finished and jobs == []:
        out.print(f"Nothing is under way. For the rest, run: {results.study_command('sweep')}")


def cancel(folder: FolderArgument) -> None:
    """End a study's jobs, and its sweep if one is running. Finished blocks are kept."""
    results = Results(folder).require()
    try:
        if was_busy := results.busy():  # Stop the sweep first, or it would go on submitting.
            results.cancel_request.touch()
    finally:
        _slurm(results).cancel(jobs := _jobs(results))
    if was_busy:
        deadline = time.monotonic() + _CANCEL_SECONDS
        while results.busy():
            if time.monotonic() > deadline:
                out.print("The sweep is still building or reporting. It will submit nothing more.")
                return
            time.sleep(0.2)
        results.cancel_request.unlink(missing_ok=True)
        _slurm(results).cancel(_jobs(results))  # The sweep may have submitted more in the meantime.
    count = len(jobs) + _remove_pods(results)
    ended = [f"{count} job(s)"] * bool(count) + ["the running sweep"] * was_busy
    out.print(
        f"Cancelled {' and '.join(ended)}. Finished blocks are kept." if ended else "Nothing was under way."
    )


def collect(
    folder: FolderArgument,
    drop_untraced: Annotated[
        bool,
        typer.Option(
            "--drop-untraced",
            help="Drop launches whose raw output is gone, so that they run again. The old tables are kept.",
        ),
    ] = False,
) -> None:
    """Validate every launch again, and write runs.csv and measurements.csv.

    Like 'status', 'compare' and 'sweep', it reads only new or changed launches. What it made of the others is kept
    under remembered-UID/ in the cache, which you may delete. A study of under 500 launches is remembered only while
    its sweep runs.
    """
    from hpcc_study.collect import pipeline
    from hpcc_study.collect.survey import survey

    results = Results(folder).require()
    with results.locked():
        if results.is_sweep:
            state = pipeline.collect(results, survey(results, drop_untraced=drop_untraced), over_edits=True)
            raise typer.Exit(0 if print_outcome(state) else 1)

        from hpcc_study.collect.importing import rebuild

        rebuild(results, drop_untraced=drop_untraced)
        out.print(f"Wrote {RUNS} and {MEASUREMENTS} in {folder} from the imported runs.")
