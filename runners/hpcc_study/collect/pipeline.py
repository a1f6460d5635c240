"""From a folder's launches to its tables. Swept and imported runs take the same way."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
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
    Text,
    changed_tables,
    copy_tables,
    is_damaged,
    launch_tables,
    replace_tables,
    warn_if_edited,
)


class _Tables:
    """A folder's tables and the launches that belong in them. Nothing is worked out twice."""

    def __init__(self, results: Results, launches: Sequence[Launch]) -> None:
        self.results, self.launches = results, launches

    @cached_property
    def texts(self) -> dict[str, Text]:
        results, launches = self.results, self.launches
        choose_programs(launches)
        baseline = (analysis.baseline if (analysis := results.manifest().analysis) else None) or ""
        found = differences(launches, baseline)
        return launch_tables(results, launches) | process_tables(
            results, launches, found, process_rows(launches)
        )

    @cached_property
    def changed(self) -> list[str]:
        return changed_tables(self.results) if self.launches else []

    def are_outdated(self) -> bool:
        rows, launches = Collected(self.results).runs, self.launches
        known = {name: (row["status"], row["traced"] != "false") for name, row in rows.items()}
        for launch in launches:
            now = launch.outcome.status, launch.traced or not launch.ok
            if launch.outcome.status != "pending" and known.get(launch.run_id) != now:
                return True
            # The tables of formats 1 and 2 have no warning codes.
            if launch.outcome.warned and not rows.get(launch.run_id, {}).get("warning_codes"):
                return True
        if not (self.results / ROUNDS).exists() and any(launch.outcome.rounds for launch in launches):
            return True
        return any(
            name in self.texts and is_damaged(self.results, name, self.texts[name]) for name in self.changed
        )

    def warn_of_lost_output(self) -> None:
        if warning := untraced_warning(self.launches):
            warn(warning)
        if not all(launch.traced for launch in self.launches) and self.changed:
            warn(
                f"{', '.join(self.changed)} in {self.results.path}: missing, cut or edited, and the raw output to "
                "write that again is gone. Verdicts may lack values or confounders. Restore either from a copy."
            )

    def write(self, *, over_edits: bool, into: Results | None = None) -> None:
        """`into` is a copy of the tables, where the folder must stay as it is."""
        self.warn_of_lost_output()
        back_up_before(into or self.results, self.texts, self.launches)
        replace_tables(into or self.results, self.texts, over_edits=over_edits)


def write_tables(results: Results, launches: Sequence[Launch], *, over_edits: bool) -> None:
    _Tables(results, launches).write(over_edits=over_edits)


def warn_of_lost_plan(results: Results, state: Survey) -> None:
    if not state.plan_is_whole:
        warn(
            f"{results / PLAN} is missing, cut or edited. Every launch that has run is still counted. "
            f"To write the table again: {results.study_command('plan')}"
        )


def collect(results: Results, state: Survey | None = None, *, over_edits: bool = False) -> Survey:
    """Collect a sweep, from `state` if it has just been surveyed. The caller holds the folder's lock."""
    state = state or survey(results)
    return _collect(_Tables(results, list(state.launches())), state, over_edits=over_edits)


def _collect(tables: _Tables, state: Survey, *, over_edits: bool) -> Survey:
    results = tables.results
    if mask_logs(results, (launch.run_id for launch in state.launches() if not launch.ok)):
        state = survey(results)  # A reason may quote a log.
        tables = _Tables(results, list(state.launches()))
    warn_of_lost_plan(results, state)
    tables.write(over_edits=over_edits)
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
    with ExitStack() as stack:
        yield _refresh(results, stack, read_only=read_only)


def _refresh(results: Results, stack: ExitStack, *, read_only: bool) -> Results:
    state, launches = _read(results)
    tables = _Tables(results, launches)
    if not tables.are_outdated():
        tables.warn_of_lost_output()
        for name in tables.changed:
            warn_if_edited(results, name)
    elif read_only:
        results = copy_tables(results, Path(stack.enter_context(TemporaryDirectory(prefix="hpcc-study-"))))
        tables.write(over_edits=False, into=results)
    elif state and not results.busy():
        with results.locked():
            _collect(tables, state, over_edits=False)
    else:
        tables.write(over_edits=False)
    return results


def _read(results: Results) -> tuple[Survey | None, list[Launch]]:
    if results.lost_manifest:
        warn(
            f"{results / MANIFEST} is missing, so the study's baseline, control, alpha and margin are not known, "
            f"and the defaults are used. {results.manifest_advice()}"
        )
    elif results.is_sweep:
        return (state := survey(results)), list(state.launches())
    elif results.path.is_dir() and not results.manifest().is_export:
        from hpcc_study.collect.imported import launches_in  # Its parsers are slow to load.

        return None, launches_in(results)
    return None, []
