"""From a folder's launches to its tables. Swept and imported runs take the same way."""

import os
from collections.abc import Sequence

from hpcc_study.collect.jobs import node_reports
from hpcc_study.collect.survey import Survey, survey
from hpcc_study.collect.untraced import untraced_warning
from hpcc_study.console import warn
from hpcc_study.model.outcome import Launch
from hpcc_study.store.folder import MANIFEST, PLAN, Results
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.tables import Collected, write_launches


def write_tables(results: Results, launches: Sequence[Launch], *, over_edits: bool) -> None:
    if warning := untraced_warning(launches):
        warn(warning)
    write_launches(results, launches, over_edits=over_edits)


def warn_of_lost_plan(results: Results, state: Survey) -> None:
    if not state.plan_is_whole:
        warn(
            f"{results / PLAN} is missing, cut or edited. Every launch that has run is still counted. "
            "'hpcc-study plan' or 'sweep' writes the table again."
        )


def collect(results: Results, state: Survey | None = None, *, over_edits: bool = False) -> Survey:
    """Collect a sweep, from `state` if it has just been surveyed. The caller holds the folder's lock."""
    state = state or survey(results)
    warn_of_lost_plan(results, state)
    write_tables(results, list(state.launches()), over_edits=over_edits)
    # The jobs that checked the runtimes are left out, as they may have run with other flags on other nodes.
    jobs = {launch.job_id for launch in state.current() if launch.job_id or launch.ok}
    nodes, runtimes = node_reports(JobFiles(results), jobs, results.manifest())
    results.update_manifest(nodes=nodes, runtimes=runtimes)
    return state


def refresh(results: Results, *, read_only: bool = False) -> None:
    """Before an analysis, collect what has changed since the tables were written, even while a sweep waits."""
    from hpcc_study.collect import imported  # Its parsers are slow to load, and a sweep's folder needs none.

    if not results.path.is_dir():
        return
    if results.lost_manifest:
        warn(
            f"{results / MANIFEST} is missing, so the study's baseline, control, alpha and margin are not known, "
            f"and the defaults are used. {results.manifest_advice()}"
        )
        return
    state = survey(results) if results.is_sweep else None
    launches = list(state.launches()) if state else imported.launches_in(results)
    known = {name: (row["status"], row["traced"] != "false") for name, row in Collected(results).runs.items()}
    news = any(
        known.get(launch.run_id) != (launch.outcome.status, launch.traced or not launch.ok)
        for launch in launches
        if launch.outcome.status != "pending"
    )
    if not news or read_only or not os.access(results.path, os.W_OK):
        if warning := untraced_warning(launches) or (
            "The tables are older than the raw output." if news else ""
        ):
            warn(warning + " They are not collected again, as this folder is only read." * news)
    elif state and not results.busy():
        with results.locked():
            collect(results, state)
    else:
        write_tables(results, launches, over_edits=False)
