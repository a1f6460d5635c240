"""Write runs.csv, measurements.csv and environment.csv."""

import csv
import os
from collections import Counter
from functools import cache
from pathlib import Path

from hpcc_study.collect.edits import replace_tables
from hpcc_study.collect.jobs import node_reports
from hpcc_study.collect.launch import read_text
from hpcc_study.collect.lost import with_lost_launches
from hpcc_study.collect.networks import network_reports
from hpcc_study.collect.survey import Run, Survey, survey
from hpcc_study.store import schema
from hpcc_study.store.files import as_text, table_text
from hpcc_study.store.folder import Results
from hpcc_study.workloads.tables import shipped_metrics


def _write_tables(results: Results) -> Survey:
    blocks = survey(results)
    runs, measurements, environment = [], [], []
    text = cache(as_text)  # most values recur in every launch
    for block in blocks.values():
        cell = block.cell
        units = {m.metric: text(m.unit) for m in (*shipped_metrics().values(), *block.benchmark.metrics)}
        for name, runtime, attempt, launch in block.runs:
            key, outcome = (name, block.number, runtime, *cell), launch.outcome
            notes = text(outcome.reason), text("; ".join(outcome.warnings))
            where = text(launch.job_id), text(launch.nodelist)
            runs.append((*key, attempt, *where, outcome.status, *notes, launch.started, cell.ranks))
            if outcome.status == "ok":
                measurements += [
                    (*key, m, value, units[m], cell.ranks) for m, value in outcome.values.items()
                ]
                environment.append((name, *(text(launch.facts.get(fact, "")) for fact in schema.FACTS)))
    texts = {
        "runs.csv": table_text(schema.RUNS, runs),
        "measurements.csv": table_text(schema.MEASUREMENTS, measurements),
        "environment.csv": table_text(schema.ENVIRONMENT, environment),
    }
    replace_tables(results, with_lost_launches(results, texts))
    return blocks


def collect(results: Results) -> Survey:
    """Needs the folder's lock."""
    blocks = _write_tables(results)
    # Not the checking jobs: they may have run other flags, on other nodes.
    jobs = {run.launch.job_id for block in blocks.values() for run in block.current}
    nodes, found = node_reports(results, jobs)
    runtimes = [
        entry | {"flags": "", "daemon_version": ""} | found.get(entry["name"], {})
        for entry in results.manifest().get("runtimes", [])
    ]
    networks = network_reports(results)
    runtimes = [entry | networks.get(entry["name"], {}) for entry in runtimes]
    results.update_manifest(nodes=nodes, runtimes=runtimes)
    return blocks


def _rows(file: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(read_text(str(file)).splitlines()))


def refresh(results: Results) -> None:
    """Collect what jobs have measured since the tables were written, even while a sweep waits for the rest."""
    if not (
        (results / "runs").is_dir() and (results / "plan.csv").exists() and os.access(results.path, os.W_OK)
    ):
        return
    if "identity" not in results.manifest():
        return
    folders = {folder.name for folder in (results / "runs").iterdir()}
    known = {row.get("run_id"): row.get("status") for row in _rows(results / "runs.csv")}
    if any(status == "ok" and name not in folders for name, status in known.items()):
        return  # raw output was cleared away, so the tables know more than it does
    if any(known.get(name, "pending") in ("pending", "incomplete") for name in folders):
        if results.busy():
            _write_tables(results)
            return
        with results.locked():
            collect(results)


def statuses(blocks: Survey) -> Counter[str]:
    """Each planned launch once, by its status in the attempt that counts."""
    return Counter(run.launch.outcome.status for block in blocks.values() for run in block.current)


def bad_runs(blocks: Survey) -> list[Run]:
    current = (run for block in blocks.values() for run in block.current)
    return [run for run in current if run.launch.outcome.status not in ("ok", "pending")]
