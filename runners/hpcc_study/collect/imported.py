"""Judge the imported runs of a folder. Each becomes a launch whose spec is read from its output."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from hpcc_study.collect.import_layout import completed_layout
from hpcc_study.collect.untraced import collected_rows, from_tables, kept
from hpcc_study.collect.variants import Run, keep_apart
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.model.cell import Cell
from hpcc_study.model.launch import Expectations, LaunchSpec, Role, RuntimeSpec, fingerprint
from hpcc_study.model.outcome import Launch, Measurement, Outcome, Shape
from hpcc_study.model.warnings import WarningCode
from hpcc_study.names import check_name
from hpcc_study.store.folder import Results
from hpcc_study.store.imported import ImportedFolders, ImportRecord, import_id, import_number
from hpcc_study.store.tables import Collected, has_hashes
from hpcc_study.text import read_text
from hpcc_study.workloads.formats.base import Format, Layout, Piece, Reading, Result
from hpcc_study.workloads.formats.catalog import format_in, shipped_format
from hpcc_study.workloads.formats.log import Log
from hpcc_study.workloads.tables import shipped_metrics


@dataclass
class ImportedRun:
    number: int
    format: Format
    piece: Piece
    runtime: str
    layout: Layout
    source: str  # the name of its file
    index: int  # its place among that file's runs of this format, from 1
    runs_in_text: int = 1  # An earlier release took some texts for one run that hold several.

    @property
    def run_id(self) -> str:
        return import_id(self.number)

    def save(self, results: Results) -> None:
        origin = {
            "format": self.format.name,
            "runtime": self.runtime,
            "source": self.source,
            "index": self.index,
        }
        record = ImportRecord.model_validate(origin | self.layout._asdict())
        ImportedFolders(results).save(
            self.number, record, self.format.file_name, self.piece.text, self.format.definition
        )


@dataclass
class JudgedRun:
    run: ImportedRun
    reading: Reading
    layout: Layout  # the user's, completed from the run's own text

    def launch(self) -> Launch:
        run, reading = self.run, self.reading
        benchmark = reading.benchmark or run.format.name
        nodes, ppn, threads = (count or 0 for count in self.layout)
        spec = LaunchSpec(
            cell=Cell(benchmark, nodes, ppn, threads, "", reading.size or 0),
            roles=(
                Role(run.format.name, (), nodes, ppn, threads, sha256=reading.facts.get("executable", "")),
            ),
            runtime=RuntimeSpec(run.runtime),
            expectations=Expectations(tuning=fingerprint([(r.problem, r.tuning) for r in reading.results])),
        )
        outcome = Outcome(reading.status, reading.reason, reading.cause, warned=reading.warnings)
        launch = Launch(
            run.run_id, run.runtime, Shape(benchmark, *self.layout, "", reading.size, reading.ranks), outcome
        )
        launch.spec, launch.identity, launch.facts = spec, spec.identity, reading.facts
        launch.raw_bytes, launch.raw_is_cut = len(text := run.piece.text), not text.endswith("\n")
        metrics = reading.metrics or shipped_metrics()
        launch.measurements = [
            Measurement(result.benchmark, result.size, metric, value, metrics[metric].unit)
            for result in reading.results
            for metric, value in result.values.items()
        ]
        return launch


def _load(folders: ImportedFolders, number: int) -> ImportedRun | None:
    if not (record := folders.record(number)):
        return None
    folder = folders.folder(number)
    own = folders.definition(number)
    if not (format := format_in(own, record.format) if own.exists() else shipped_format(record.format)):
        raise InputError(f"{folder} has the unknown format {record.format!r}.")
    raw = folder / format.file_name
    text = read_text(raw, MAX_OUTPUT_BYTES, "a run")
    pieces = format.split(text, str(raw))
    if len(pieces) != 1 and len(format.starts(Log(text))) != 1:
        raise InputError(f"{raw} should hold one run, and holds {len(pieces)}.")
    piece = pieces[0] if len(pieces) == 1 else Piece.of(text, "", text, text)
    runtime, layout = (
        check_name(record.runtime, str(folder)),
        Layout(record.nodes, record.ppn, record.threads),
    )
    return ImportedRun(number, format, piece, runtime, layout, record.source, record.index, len(pieces))


class Imports:
    """A folder's imported runs, and the valid ones among them of which only the tables are left."""

    def __init__(self, results: Results) -> None:
        folders, self._collected = ImportedFolders(results), Collected(results)
        rows = collected_rows(self._collected).items()
        self._rows = {name: row for name, row in rows if import_number(name) and row["status"] == "ok"}
        self.last_number = max([0, *folders.numbers(), *map(import_number, self._rows)])
        self.runs: list[ImportedRun] = []
        for number in folders.numbers():
            try:
                self.runs += filter(None, [_load(folders, number)])
            except InputError as error:
                if import_id(number) not in self._rows:
                    raise InputError(
                        f"{error} Delete {folders.folder(number)} and import its file again."
                    ) from None
        loaded = {run.run_id for run in self.runs}
        self.lost = [
            from_tables(row, self._collected) for name, row in self._rows.items() if name not in loaded
        ]

    def forget(self, run_id: str) -> None:
        """The run has been imported again or removed, so the tables' old rows no longer apply."""
        self._rows.pop(run_id, None)
        self.lost = [launch for launch in self.lost if launch.run_id != run_id]

    def launches(self, judged: Iterable[JudgedRun]) -> list[Launch]:
        traced = [kept(each.launch(), self._rows.get(each.run.run_id), self._collected) for each in judged]
        return sorted(traced + self.lost, key=lambda launch: import_number(launch.run_id))


def is_imported(results: Results) -> bool:
    return not results.is_sweep and (has_hashes(results) or bool(ImportedFolders(results).numbers()))


def launches_in(results: Results) -> list[Launch]:
    """It is empty for a folder that holds only a user's own table."""
    if not is_imported(results):
        return []
    imports = Imports(results)
    return imports.launches(judge(imports.runs))


def judge(runs: Iterable[ImportedRun]) -> list[JudgedRun]:
    readings = ((run, run.format.read(run.piece.text)) for run in runs)
    judged = [JudgedRun(run, reading, completed_layout(run.layout, reading)) for run, reading in readings]
    for each in (each for each in judged if each.run.runs_in_text > 1):
        each.reading.status = "invalid"
        each.reading.reason = f"it holds {each.run.runs_in_text} runs: import its file again to get them"
    valid = (each for each in judged if each.reading.status == "ok")
    keep_apart([Run(each.run.run_id, each.run.runtime, each.layout, each.reading) for each in valid])
    first: dict[object, tuple[str, Result]] = {}
    twins: dict[bytes, str] = {}
    layouts: defaultdict[object, dict[Layout, str]] = defaultdict(dict)
    for each in judged:
        if each.reading.status == "ok":
            _keep_comparable(each, first)
            _warn_of_unknown_layout(
                each, layouts[each.reading.benchmark, each.reading.size, each.reading.ranks]
            )
            if (twin := twins.setdefault(each.run.piece.packed_content, each.run.run_id)) != each.run.run_id:
                each.reading.warnings.append(WarningCode.POSSIBLE_COPY(run_id=twin))
    return judged


def _keep_comparable(each: JudgedRun, first: dict[object, tuple[str, Result]]) -> None:
    """One size can hide different problems. A cell keeps the problem of its first run."""
    reading, comparable, left_out = each.reading, [], []
    for result in reading.results:
        cell = (result.benchmark, result.size, reading.ranks, each.layout)
        run_id, model = first.setdefault(cell, (each.run.run_id, result))
        names = {"benchmark": result.benchmark, "run_id": run_id}
        if result.problem != model.problem:
            left_out.append(WarningCode.OTHER_PROBLEM(**names, own=result.problem, other=model.problem))
            continue
        if result.tuning != model.tuning:
            reading.warnings.append(WarningCode.OTHER_TUNING(**names, own=result.tuning, other=model.tuning))
        comparable.append(result)
    reading.results = comparable
    if comparable:
        reading.warnings += left_out
    else:
        reading.reject("; ".join(warning.text for warning in left_out))


def _warn_of_unknown_layout(each: JudgedRun, alike: dict[Layout, str]) -> None:
    """`alike` has the first run of each layout, among those of this size and rank count."""
    for layout, run_id in alike.items():
        pairs = dict(zip(Layout._fields, zip(each.layout, layout, strict=True), strict=True))
        differing = [name for name, (own, other) in pairs.items() if own != other]
        if differing and all(None in pairs[name] for name in differing):
            each.reading.warnings.append(WarningCode.UNKNOWN_LAYOUT(run_id=run_id, key=differing[0]))
    alike.setdefault(each.layout, each.run.run_id)
