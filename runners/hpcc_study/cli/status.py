"""`status`, `cancel` and `collect`: commands on a results folder, from any shell."""

import json
import time
from typing import TYPE_CHECKING

import typer

from hpcc_study.cli.arguments import FolderArgument, JsonOption
from hpcc_study.console import out, warn
from hpcc_study.errors import InputError, StudyError
from hpcc_study.store.folder import Results

if TYPE_CHECKING:
    from hpcc_study.collect.survey import Survey
    from hpcc_study.executors.slurm.commands import Job

_MOST_LISTED = 10
_CANCEL_SECONDS = 90


def print_outcome(blocks: "Survey") -> bool:
    """Count the launches and list the bad ones. Says whether all are valid."""
    from hpcc_study.collect.tables import bad_runs, statuses

    counts, bad = statuses(blocks), bad_runs(blocks)
    for run in bad[:_MOST_LISTED]:
        out.print(f"{run.run_id}: {run.launch.outcome.status}: {run.launch.outcome.reason}")
    if len(bad) > _MOST_LISTED:
        out.print(f"... and {len(bad) - _MOST_LISTED:,} more: see runs.csv.")
    finished = sum(block.finished for block in blocks.values())
    listed = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    out.print(f"{counts.total():,} launches: {listed}. {finished:,} of {len(blocks):,} blocks are finished.")
    return finished == len(blocks)


def _opened(results: Results) -> Results:
    if not results.manifest() and not (results / "runs").is_dir():
        raise InputError(f"{results.path} is not a results folder. Give one that 'sweep' or 'plan' wrote.")
    return results


def _jobs(results: Results) -> list["Job"]:
    """An embedded cluster is out of reach of any process but its own sweep."""
    from hpcc_study.executors.slurm.commands import Slurm

    return (
        [] if results.manifest().get("site", {}).get("embedded", True) else Slurm().queue(results.job_prefix)
    )


def status(folder: FolderArgument, as_json: JsonOption = False) -> None:
    """Show how far a study is, and which of its jobs are in the queue."""
    from hpcc_study.collect.survey import survey
    from hpcc_study.collect.tables import statuses
    from hpcc_study.executors.slurm.queue import summarise

    results, jobs = _opened(Results(folder)), None
    try:
        jobs = _jobs(results)
    except StudyError as error:
        warn(f"The queue is not known: {error}")
    blocks, busy = survey(results), results.busy()
    if as_json:
        finished = sum(block.finished for block in blocks.values())
        state = {"launches": statuses(blocks), "blocks": len(blocks), "finished_blocks": finished}
        state |= {"complete": finished == len(blocks), "sweep_running": busy}
        print(
            json.dumps(state | {"jobs": None if jobs is None else [job._asdict() for job in jobs]}, indent=1)
        )
        return
    complete = print_outcome(blocks)
    if jobs:
        out.print(f"In the queue: {summarise(jobs).removeprefix('jobs: ')}.")
    if busy:
        out.print("A sweep is at work on this folder.")
    elif not complete and jobs == []:
        out.print("Nothing is under way. Run 'hpcc-study sweep' again for the rest.")


def cancel(folder: FolderArgument) -> None:
    """End a study's jobs, and its sweep if one is running. Finished blocks are kept."""
    from hpcc_study.executors.slurm.commands import Slurm
    from hpcc_study.executors.slurm.queue import CANCEL_FILE

    results = _opened(Results(folder))
    try:
        if was_busy := results.busy():  # first, or the sweep would go on submitting
            (results / CANCEL_FILE).touch()
    finally:
        Slurm().cancel(jobs := _jobs(results))
    if was_busy:
        deadline = time.monotonic() + _CANCEL_SECONDS
        while results.busy():
            if time.monotonic() > deadline:
                out.print("The sweep is still building or reporting. It will submit nothing more.")
                return
            time.sleep(0.2)
        (results / CANCEL_FILE).unlink(missing_ok=True)
        Slurm().cancel(_jobs(results))  # any that it submitted meanwhile
    ended = [f"{len(jobs)} job(s)"] * bool(jobs) + ["the running sweep"] * was_busy
    out.print(
        f"Cancelled {' and '.join(ended)}. Finished blocks are kept." if ended else "Nothing was under way."
    )


def collect(folder: FolderArgument) -> None:
    """Validate every launch again, and write runs.csv and measurements.csv."""
    from hpcc_study.collect import importing, tables

    results = _opened(Results(folder))
    with results.locked():
        if "identity" not in results.manifest():
            importing.rebuild(results)
            out.print(f"Wrote runs.csv and measurements.csv in {folder} from the imported runs.")
        elif not print_outcome(tables.collect(results)):
            raise typer.Exit(1)
