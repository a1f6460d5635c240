"""Add runs made elsewhere to a results folder, each of them once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import count, islice
from pathlib import Path
from typing import Literal, NamedTuple

from hpcc_study.collect.imported import ImportedRun, Imports, JudgedRun, is_imported, judge
from hpcc_study.collect.pipeline import write_tables
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.invocation import command
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.model.outcome import Launch
from hpcc_study.names import check_name, spelling
from hpcc_study.store import schema
from hpcc_study.store.folder import BENCHMARKS, MANIFEST, METRICS, PLAN, Results
from hpcc_study.store.imported import ImportedFolders, import_number
from hpcc_study.store.plan_tables import add_labels
from hpcc_study.store.tables import COLLECTED, has_hashes, is_edited
from hpcc_study.text import read_blocks
from hpcc_study.workloads.formats.base import Format, Layout, Piece
from hpcc_study.workloads.formats.catalog import all_formats, split
from hpcc_study.workloads.formats.stream import parts
from hpcc_study.workloads.tables import shipped_benchmarks, shipped_metrics

Change = Literal["added", "updated", "known"]
_Pieces = list[tuple[Format, Piece]]

_MAX_RUNS_IN_FILE = 20_000


class Found(NamedTuple):
    """What became of one run in a file."""

    file: Path
    place: int
    change: Change
    judged: JudgedRun


def _check_ours(results: Results) -> None:
    """Refuse a folder whose tables could not be made again from its imported runs."""
    results.refuse_export()
    if (results / PLAN).exists() or results.is_sweep or results.lost_manifest:
        raise InputError(
            f"{results.path} holds a sweep ({PLAN}), whose launches are paired. Import into another folder."
        )
    for name in (name for name in COLLECTED if is_edited(results, name)):
        why = "was not written by import, or has been edited since"
        if is_imported(results) and not has_hashes(results):
            why = f"may have been edited, which cannot be checked as {MANIFEST} is missing"
        raise InputError(
            f"{results / name} {why}, and would be lost. Move it away, or choose another folder."
        )


def _write(results: Results, imports: Imports, reread: Collection[int] = ()) -> list[JudgedRun]:
    judged = judge(imports.runs)
    results.update_manifest()
    write_tables(results, imports.launches(judged), over_edits=True)
    shipped = {name: tuple(row.values()) for name, row in shipped_benchmarks().items()}
    readings = [each.reading for each in judged if each.reading.status == "ok"]
    # One table of several sizes is enough to keep a benchmark from being pooled.
    described = sorted(((r.benchmark, r.row) for r in readings if r.row), key=lambda pair: not pair[1][1])
    rows = [(name, *row) for name, row in dict(described).items() if row != shipped.get(name)]
    anew = [each.reading for each in judged if each.run.number in reread]
    add_labels(results, BENCHMARKS, schema.BENCHMARKS, rows, {reading.benchmark for reading in anew})
    metrics = {
        name: row for r in readings for name, row in r.metrics.items() if name not in shipped_metrics()
    }
    add_labels(results, METRICS, schema.METRICS, metrics.values(), {name for r in anew for name in r.metrics})
    return judged


def rebuild(results: Results, *, drop_untraced: bool = False) -> None:
    """Write the tables again from the raw text in the folder. The caller holds the lock."""
    if not is_imported(results):
        raise InputError(f"{results.path} holds no runs to collect. Give a folder made by sweep or import.")
    _check_ours(results)
    imports, folders = Imports(results), ImportedFolders(results).numbers()
    # Deleting a run's whole folder is the way to remove it. If all runs or only some files are gone, it was a purge.
    removed = bool(imports.runs) and not any(import_number(old.run_id) in folders for old in imports.lost)
    dropped = imports.lost if removed else []
    if drop_untraced:
        dropped = [launch for launch in imports.launches(judge(imports.runs)) if not launch.traced]
    for launch in dropped:
        imports.forget(launch.run_id)
    _write(results, imports)


def import_files(
    files: Sequence[Path],
    runtime: str,
    layout: Layout,
    results: Results,
    own_formats: Sequence[str] = (),
    only: str | None = None,
) -> list[Found]:
    """Bad input is refused before anything is written."""
    check_name(runtime, "--runtime")
    formats = all_formats(own_formats)
    contents = [(file, _split(file, formats, own_formats)) for file in files]
    contents = _with_figures(contents)
    if only is not None:
        contents = [(file, _chosen(pieces, only, file)) for file, pieces in contents]
    _check_ours(results)  # This comes first, or the lock would leave its file in someone else's folder.
    with results.locked():
        _check_ours(results)
        imports = Imports(results)
        reread = _reread(imports.runs, {f.name: f for _, pieces in contents for f, _ in pieces})
        known = _Known(imports.runs, imports.last_number, list(imports.lost), ImportedFolders(results))
        if twin := next((run.runtime for run in known.runs if _respelt(run.runtime, runtime)), None):
            raise InputError(f"--runtime '{runtime}' is '{twin}' in {results.path}. Spell it one way.")
        placed = []
        for file, pieces in contents:
            places = defaultdict[str, Iterator[int]](lambda: count(1))
            runs = [ImportedRun(0, f, p, runtime, layout, file.name, next(places[f.name])) for f, p in pieces]
            _spare_other_programs([run for run in runs if run.piece.measures], file)
            placed += [(file, n, *outcome) for n, outcome in enumerate(known.place_all(runs, file), 1)]
        for run in (*reread, *(run for _, _, change, run in placed if change != "known")):
            run.save(results)
            imports.forget(run.run_id)
        if reread:
            warn(
                f"The format has changed, so {len(reread)} earlier run(s) in {results.path} were read again with it."
            )
        imports.runs.sort(key=lambda run: run.number)
        judged = {each.run.number: each for each in _write(results, imports, {run.number for run in reread})}
    return [Found(file, place, change, judged[run.number]) for file, place, change, run in placed]


def _with_figures(contents: list[tuple[Path, _Pieces]]) -> list[tuple[Path, _Pieces]]:
    """Leave out the files whose programs all measure nothing."""
    measuring = [(file, pieces) for file, pieces in contents if any(piece.measures for _, piece in pieces)]
    if not measuring:
        raise InputError(
            f"{contents[0][0]} holds only the output of a program that prints no figure. Give a benchmark's output."
        )
    for file, pieces in contents:
        for title in dict.fromkeys(piece.start for _, piece in pieces if not piece.measures):
            warn(f"{file}: {title[:80]!r} prints no figure, and is passed over.")
    return measuring


def _chosen(pieces: _Pieces, only: str, file: Path) -> _Pieces:
    """Pass over the runs that `only` does not match. They stay in the list, so that the others keep their places."""
    readings = (format.read(piece.text) for format, piece in pieces)
    names = [reading.known_as or reading.benchmark for reading in readings]
    # A run that is too damaged to have a name may be a wanted one, and must be reported.
    chosen = [
        (format, piece._replace(measures=piece.measures and (name in ("", only) or fnmatchcase(name, only))))
        for (format, piece), name in zip(pieces, names, strict=True)
    ]
    if not any(piece.measures for _, piece in chosen):
        present = ", ".join(map(repr, islice(dict.fromkeys(names), 10)))
        raise InputError(
            f"--only {only!r} matches no run of {file}. Give one of {present}, or a part with *."
        )
    return chosen


def _reread(runs: Sequence[ImportedRun], formats: Mapping[str, Format]) -> list[ImportedRun]:
    """Runs that are compared must be read alike, so a corrected format file applies to the earlier ones too."""
    changed = [
        run for run in runs if formats.get(run.format.name, run.format).definition != run.format.definition
    ]
    for run in changed:
        format = formats[run.format.name]
        if not format.definition or len(pieces := format.split(run.piece.text, run.source)) != 1:
            raise InputError(
                f"{run.run_id} was read with another format '{format.name}', and this one cannot replace that. "
                "Give the same --format, or import all runs into a new folder."
            )
        run.format, run.piece = format, pieces[0]
    return changed


def _spare_other_programs(runs: Sequence[ImportedRun], file: Path) -> None:
    """One job's programs may use different numbers of ranks. A run of one rank is more likely a failed launch."""
    nodes, ppn, threads = runs[0].layout
    if not (nodes and ppn and len({run.piece.start for run in runs}) > 1):
        return
    readings = [run.format.read(run.piece.text) for run in runs]
    fitting = {r.benchmark for r in readings if r.ranks in (None, nodes * ppn) or r.idle_ranks != 0}
    for run, reading in zip(runs, readings, strict=True):
        if fitting and reading.benchmark not in fitting and reading.ranks != 1:
            run.layout = Layout(None, None, threads)
            warn(
                f"{file}: {reading.benchmark} ran on {reading.ranks} ranks, so --nodes and --ppn do not apply to it."
            )


def _respelt(old: str, new: str) -> bool:
    return old != new and spelling(old) == spelling(new)


def _split(file: Path, formats: Sequence[Format], chosen: Sequence[str]) -> _Pieces:
    texts = parts(read_blocks(file, MAX_OUTPUT_BYTES, "a benchmark's output"), formats, str(file))
    found = (piece for text in texts for piece in split(text, formats, str(file)))
    pieces = list(islice(found, _MAX_RUNS_IN_FILE + 1))
    if len(pieces) > _MAX_RUNS_IN_FILE:
        raise InputError(f"{file} holds over {_MAX_RUNS_IN_FILE:,} runs, the limit for a file. Split it.")
    if not pieces and chosen:
        raise InputError(
            f"{file} holds no run: no line matches the 'banner' of {', '.join(chosen)}. Correct that pattern."
        )
    if not pieces:
        raise InputError(
            f"{file} holds no run that can be imported. Give the whole output as plain text, from its "
            f"opening banner on, of: {', '.join(format.description for format in formats)}. For another "
            "program, write a format file (docs/guide/5-after-an-upgrade.md#runs-made-elsewhere)."
        )
    return pieces


class _Known:
    """The folder's runs, indexed to recognise one that comes again."""

    def __init__(
        self, runs: list[ImportedRun], last: int, lost: list[Launch], folders: ImportedFolders
    ) -> None:
        self.runs, self.last, self.lost, self.folders = runs, last, lost, folders
        self.claimed: dict[int, Path] = {}  # the file of this command in which a run was first seen
        self.by_start: defaultdict[str, list[ImportedRun]] = defaultdict(list)
        for run in runs:
            self.by_start[run.piece.start].append(run)

    def place_all(self, runs: list[ImportedRun], file: Path) -> list[tuple[Change, ImportedRun]]:
        taken: set[int] = set()
        origins = {(runs[0].runtime, runs[0].source)}
        for name in {run.format.name for run in runs}:
            origins.update(self._copied_from([run for run in runs if run.format.name == name]))
        path, placed = file.resolve(), []
        by_place = defaultdict(list)
        for run in self.runs:
            if (run.runtime, run.source) in origins and self.claimed.get(run.number, path) == path:
                by_place[run.index].append(run)
        for new in (run for run in runs if run.piece.measures):
            # Separate runs can print the same few figures. They are then told apart by their place in the file.
            candidates = [run for run in by_place[new.index] if run.piece.start == new.piece.start]
            if new.piece.telling:
                candidates += [run for run in self.by_start[new.piece.start] if run.piece.telling]
            placed.append(self._place(new, _find(new.piece, candidates, taken), taken))
        self.claimed = dict.fromkeys(taken, path) | self.claimed
        return placed

    def _copied_from(self, runs: list[ImportedRun]) -> list[tuple[str, str]]:
        """The runtime and name of each earlier file that this one copies: three or more runs are the same, in order."""
        shared, passed_over = defaultdict(set), {run.index for run in runs if not run.piece.measures}
        for old in self.runs:
            if (
                0 < old.index <= len(runs)
                and old.piece.packed_content == runs[old.index - 1].piece.packed_content
            ):
                shared[old.runtime, old.source].add(old.index)
        return [
            origin
            for origin, places in shared.items()
            if set(range(1, max(places))) <= places | passed_over
            and len({runs[n - 1].piece.packed_content for n in places}) >= 3
        ]

    def _restored(self, new: ImportedRun) -> int:
        """The number of the run that had these values before its raw text was lost, so that it counts once."""
        if not self.lost:
            return 0
        values = {
            m[:4] for m in JudgedRun(new, new.format.read(new.piece.text), new.layout).launch().measurements
        }
        alike = [old for old in self.lost if old.measurements and {m[:4] for m in old.measurements} <= values]
        if not (old := min(alike, key=lambda old: old.runtime != new.runtime, default=None)):
            return 0
        self.lost.remove(old)
        new.layout = _corrected(Layout(old.shape.nodes, old.shape.ppn, old.shape.threads), new.layout)
        return import_number(old.run_id)

    def _place(
        self, new: ImportedRun, old: ImportedRun | None, taken: set[int]
    ) -> tuple[Change, ImportedRun]:
        """`taken` holds the runs that earlier parts of the same file turned out to be."""
        if old is None:
            new.number = self._restored(new) or self.last + 1
            self.last = max(self.last, new.number)
            self.runs.append(new)
            self.by_start[new.piece.start].append(new)
            taken.add(new.number)
            return "added", new
        taken.add(old.number)
        if old.runtime != new.runtime:
            folder = self.folders.folder(old.number)
            raise InputError(
                f"Run {new.index} of {new.source} is already there as runtime '{old.runtime}' ({old.run_id}, "
                f"from {old.source}), and one run cannot also be '{new.runtime}'. If '{old.runtime}' was a "
                f"mistake, delete {folder}, run '{command('collect', folder.parents[1])}', and import again."
            )
        may_grow = old.piece.open_ended or not old.piece.outcome
        grown = may_grow and len(new.piece.content) > len(old.piece.content)
        layout = _corrected(old.layout, new.layout)
        if not grown and layout == old.layout:
            return "known", old
        old.piece, old.layout = new.piece if grown else old.piece, layout
        return "updated", old


def _find(piece: Piece, candidates: list[ImportedRun], taken: set[int]) -> ImportedRun | None:
    for run in candidates:
        if piece.outcome and piece.outcome == run.piece.outcome:
            return run
    # Runs that start together and are cut off leave the same text, but are still separate runs.
    free = [run for run in candidates if run.number not in taken]
    for run in free:
        if piece.packed_content == run.piece.packed_content:
            return run
    for run in free:
        shorter, longer = sorted((piece, run.piece), key=lambda each: len(each.content))
        may_grow = shorter.open_ended or not shorter.outcome
        if piece.start and may_grow and longer.content.startswith(shorter.content):
            return run
    return None


def _corrected(old: Layout, new: Layout) -> Layout:
    """Options given now replace earlier ones. Nodes and ppn go together, since one implies the other."""
    nodes, ppn, _ = new if new.nodes or new.ppn else old
    return Layout(nodes, ppn, new.threads or old.threads)
