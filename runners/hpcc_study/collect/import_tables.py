"""Judge imported runs, and write the tables that follow from them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hpcc_study.collect.import_format import Layout, Reading, Result
from hpcc_study.collect.import_store import ImportedRun
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_CONFIG_BYTES
from hpcc_study.provision.cache import file_hash
from hpcc_study.store import schema
from hpcc_study.store.files import as_text, table_text, write_text
from hpcc_study.store.folder import Results
from hpcc_study.text import read_text
from hpcc_study.workloads.tables import shipped_benchmarks, shipped_metrics

_TABLES = {
    "runs.csv": schema.RUNS,
    "measurements.csv": schema.MEASUREMENTS,
    "environment.csv": schema.ENVIRONMENT,
}

Row = Mapping[str, object]


@dataclass
class JudgedRun:
    run: ImportedRun
    reading: Reading
    layout: Layout  # the user's, completed from the run's own text


def judge(runs: Iterable[ImportedRun]) -> list[JudgedRun]:
    judged = [_with_layout(run, run.format.read(run.piece.text)) for run in runs]
    first: dict[object, tuple[str, Result]] = {}
    twins: dict[str, str] = {}
    layouts: defaultdict[object, dict[Layout, str]] = defaultdict(dict)
    for each in judged:
        if each.reading.status == "ok":
            _keep_comparable(each, first)
            _warn_of_unknown_layout(
                each, layouts[each.reading.benchmark, each.reading.size, each.reading.ranks]
            )
            if (twin := twins.setdefault(each.run.piece.content, each.run.run_id)) != each.run.run_id:
                each.reading.warnings.append(f"it prints the same as {twin}: if it is a copy, remove it")
    return judged


def _reject(reading: Reading, reason: str) -> None:
    if reading.status == "ok":
        reading.status, reading.reason = "invalid", reason


def _wrong_ranks(given: int, seen: int) -> str:
    alone = " If they are, its ranks ran alone, out of reach of the launcher's PMI." if seen == 1 else ""
    return (
        f"--nodes and --ppn give {given} ranks and the run saw {seen}: import it again if those are not "
        f"right.{alone}"
    )


def _with_layout(run: ImportedRun, reading: Reading) -> JudgedRun:
    nodes, ppn, threads = run.layout
    if ranks := reading.ranks:
        if nodes and ppn:
            if nodes * ppn != ranks:
                _reject(reading, _wrong_ranks(nodes * ppn, ranks))
        elif given := nodes or ppn:
            if ranks % given:
                option = "--nodes" if nodes else "--ppn"
                _reject(reading, f"its {ranks} rank(s) do not divide by {option} {given}: import it again")
            else:
                nodes, ppn = nodes or ranks // given, ppn or ranks // given
    elif nodes and ppn:
        reading.ranks = nodes * ppn
    elif reading.status == "ok":
        reading.warnings.append("the output does not say how many ranks ran: give --nodes and --ppn")
    if threads and reading.threads and threads != reading.threads:
        _reject(reading, f"--threads is {threads} and the run saw {reading.threads}: import it again")
    return JudgedRun(run, reading, Layout(nodes, ppn, threads or reading.threads))


def _keep_comparable(each: JudgedRun, first: dict[object, tuple[str, Result]]) -> None:
    """One size can hide different problems. A cell keeps the problem of its first run."""
    reading, kept, left_out = each.reading, [], []
    for result in reading.results:
        cell = (result.benchmark, result.size, reading.ranks, each.layout)
        run_id, model = first.setdefault(cell, (each.run.run_id, result))
        if result.problem != model.problem:
            left_out.append(
                f"{result.benchmark} is left out: {result.problem}, but {model.problem} in {run_id}"
            )
            continue
        if result.tuning != model.tuning:
            reading.warnings.append(
                f"{result.benchmark} ran with {result.tuning}, but {model.tuning} in {run_id}"
            )
        kept.append(result)
    reading.results = kept
    if kept:
        reading.warnings += left_out
    else:
        _reject(reading, "; ".join(left_out))


def _warn_of_unknown_layout(each: JudgedRun, alike: dict[Layout, str]) -> None:
    """`alike` has the first run of each layout, among those of this size and rank count."""
    for layout, run_id in alike.items():
        pairs = dict(zip(Layout._fields, zip(each.layout, layout, strict=True), strict=True))
        differing = [name for name, (own, other) in pairs.items() if own != other]
        if differing and all(None in pairs[name] for name in differing):
            each.reading.warnings.append(
                f"it is not compared with {run_id}, as only one of the two has its {differing[0]} known: "
                f"import the other again with --{differing[0]}"
            )
    alike.setdefault(each.layout, each.run.run_id)


def check_ours(results: Results) -> None:
    """Refuse a folder whose tables could not be made again from its imported runs."""
    if (results / "plan.csv").exists():
        raise InputError(
            f"{results.path} holds a sweep (plan.csv), whose launches are paired. Import into another folder."
        )
    for name in _TABLES:
        path = results / name
        try:
            ours = not path.exists() or file_hash(path) in _written(results)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Choose another folder.") from None
        if not ours:
            raise InputError(
                f"{path} was not written by import, or has been edited since, and would be lost. "
                "Move it away, or choose another folder."
            )


def _written(results: Results) -> list[str]:
    hashes = results.manifest().get("imported_tables")
    return hashes if isinstance(hashes, list) else []


def write_tables(results: Results, judged: Sequence[JudgedRun]) -> None:
    rows: dict[str, list[Row]] = {name: [] for name in _TABLES}
    for each in judged:
        run, reading = each.run, each.reading
        launch = {
            "run_id": run.run_id,
            "runtime": run.runtime,
            "ranks": reading.ranks,
        } | each.layout._asdict()
        rows["runs.csv"].append(
            launch
            | {"benchmark": reading.benchmark or run.format.name, "size": reading.size}
            | {"attempt": 1, "status": reading.status}
            | {"reason": as_text(reading.reason), "warnings": as_text("; ".join(reading.warnings))}
        )
        if reading.status != "ok":
            continue
        facts = {name: as_text(fact) for name, fact in reading.facts.items()}
        rows["environment.csv"].append({"run_id": run.run_id} | facts)
        rows["measurements.csv"] += [
            launch
            | {"benchmark": result.benchmark, "size": result.size}
            | {"metric": metric, "value": value, "unit": shipped_metrics()[metric].unit}
            for result in reading.results
            for metric, value in result.values.items()
        ]
    texts = {name: _csv(columns, rows[name]) for name, columns in _TABLES.items()}
    hashes = [hashlib.sha256(text.encode()).hexdigest() for text in texts.values()]
    # Both versions count as ours while they are swapped, so that an interruption locks nobody out.
    results.update_manifest(imported_tables=_written(results) + hashes)
    for name, text in texts.items():
        write_text(results / name, text)
    results.update_manifest(imported_tables=hashes)
    _describe_benchmarks(results, (each.reading for each in judged))


def _describe_benchmarks(results: Results, readings: Iterable[Reading]) -> None:
    """Add to the folder's benchmarks.csv, whose other rows may be the user's."""
    shipped = {name: tuple(row.values()) for name, row in shipped_benchmarks().items()}
    rows = {r.benchmark: r.row for r in readings if r.row and r.row != shipped.get(r.benchmark)}
    if not rows:
        return
    path, header = results / "benchmarks.csv", ",".join(schema.BENCHMARKS)
    old = read_text(path, MAX_CONFIG_BYTES, "a table").rstrip() if path.exists() else header
    first, *lines = old.replace('"', "").split("\n")
    listed = {line.partition(",")[0] for line in lines}
    new = [dict(zip(schema.BENCHMARKS, (n, *row), strict=True)) for n, row in rows.items() if n not in listed]
    if new and first == header:
        write_text(path, old + _csv(schema.BENCHMARKS, new).removeprefix(header))


def _csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    return table_text(columns, ([row.get(column) for column in columns] for row in rows))
