"""From a folder's launches to its tables. Swept and imported runs take the same way."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hpcc_study.collect.differences import differences
from hpcc_study.collect.jobs import node_reports
from hpcc_study.collect.process_choice import choose_programs
from hpcc_study.collect.processes import process_rows
from hpcc_study.collect.survey import Survey, survey
from hpcc_study.collect.untraced import untraced_warning
from hpcc_study.console import warn
from hpcc_study.model.outcome import Launch
from hpcc_study.store.backups import back_up_before
from hpcc_study.store.folder import MANIFEST, PLAN, ROUNDS, Results
from hpcc_study.store.jobs import JobFiles
from hpcc_study.store.process_tables import process_tables
from hpcc_study.store.secret_values import mask_logs
from hpcc_study.store.tables import (
    Collected,
    changed_tables,
    copy_tables,
    is_damaged,
    launch_tables,
    replace_tables,
    warn_if_edited,
)


def _texts(results: Results, launches: Sequence[Launch]) -> dict[str, str]:
    choose_programs(launches)
    baseline = (analysis.baseline if (analysis := results.manifest().analysis) else None) or ""
    of_processes = process_tables(results, launches, differences(launches, baseline), process_rows(launches))
    return launch_tables(results, launches) | of_processes


def _warn_of_lost_output(results: Results, launches: Sequence[Launch]) -> None:
    if warning := untraced_warning(launches):
        warn(warning)
    if not all(launch.traced for launch in launches) and (changed := changed_tables(results)):
        warn(
            f"{', '.join(changed)} in {results.path}: missing, cut or edited, and the raw output to write that "
            "again is gone. Verdicts may lack values or confounders. Restore either from a copy."
        )


def write_tables(results: Results, launches: Sequence[Launch], *, over_edits: bool) -> None:
    _warn_of_lost_output(results, launches)
    back_up_before(results, texts := _texts(results, launches), launches)
    replace_tables(results, texts, over_edits=over_edits)


def _has_damaged_table(results: Results, launches: Sequence[Launch]) -> bool:
    if not (launches and (changed := changed_tables(results))):
        return False
    texts = _texts(results, launches)
    return any(is_damaged(results, name, texts[name]) for name in changed if name in texts)


def warn_of_lost_plan(results: Results, state: Survey) -> None:
    if not state.plan_is_whole:
        warn(
            f"{results / PLAN} is missing, cut or edited. Every launch that has run is still counted. "
            "'hpcc-study plan' or 'sweep' writes the table again."
        )


def collect(results: Results, state: Survey | None = None, *, over_edits: bool = False) -> Survey:
    """Collect a sweep, from `state` if it has just been surveyed. The caller holds the folder's lock."""
    state = state or survey(results)
    if mask_logs(results, (launch.run_id for launch in state.launches() if not launch.ok)):
        state = survey(results)  # A reason may quote a log.
    warn_of_lost_plan(results, state)
    write_tables(results, list(state.launches()), over_edits=over_edits)
    # The jobs that checked the runtimes are left out, as they may have run with other flags on other nodes.
    jobs = {launch.job_id for launch in state.current() if launch.job_id or launch.ok}
    nodes, runtimes = node_reports(JobFiles(results), jobs, results.manifest())
    results.update_manifest(nodes=nodes, runtimes=runtimes)
    return state


@contextmanager
def refreshed(results: Results, *, read_only: bool) -> Iterator[Results]:
    """The folder to analyse, with what has changed since the last collecting, even while a sweep waits.

    If the folder must stay as it is, the new tables go to a temporary one.
    """
    state, launches = _read(results)
    rows = Collected(results).runs
    known = {name: (row["status"], row["traced"] != "false") for name, row in rows.items()}
    news = any(
        known.get(launch.run_id) != (launch.outcome.status, launch.traced or not launch.ok)
        for launch in launches
        if launch.outcome.status != "pending"
    )
    # The tables of formats 1 and 2 have no warning codes.
    news |= any(
        launch.outcome.warned and not rows.get(launch.run_id, {}).get("warning_codes") for launch in launches
    )
    news |= not (results / ROUNDS).exists() and any(launch.outcome.rounds for launch in launches)
    news = news or _has_damaged_table(results, launches)
    with ExitStack() as stack:
        if not news:
            _warn_of_lost_output(results, launches)
            for name in changed_tables(results) if launches else ():
                warn_if_edited(results, name)
        elif read_only:
            results = copy_tables(
                results, Path(stack.enter_context(TemporaryDirectory(prefix="hpcc-study-")))
            )
            write_tables(results, launches, over_edits=False)
        elif state and not results.busy():
            with results.locked():
                collect(results, state)
        else:
            write_tables(results, launches, over_edits=False)
        yield results


def _read(results: Results) -> tuple[Survey | None, list[Launch]]:
    if results.lost_manifest:
        warn(
            f"{results / MANIFEST} is missing, so the study's baseline, control, alpha and margin are not known, "
            f"and the defaults are used. {results.manifest_advice()}"
        )
    elif results.is_sweep:
        return (state := survey(results)), list(state.launches())
    elif results.path.is_dir():
        from hpcc_study.collect.imported import launches_in  # Its parsers are slow to load.

        return None, launches_in(results)
    return None, []
