"""Write the collected tables without losing a user's edits to them, and read them back."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path

from hpcc_study import invocation
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.model.outcome import Launch, Measurement, Round
from hpcc_study.store import schema
from hpcc_study.store.files import as_text, from_text, read_raw, table_text, write_bytes, write_text
from hpcc_study.store.folder import (
    BENCHMARKS,
    DIFFERENCES,
    ENVIRONMENT,
    MANIFEST,
    MEASUREMENTS,
    METRICS,
    OF_SEARCHES,
    PLAN,
    PROCESSES,
    RESOURCES,
    ROUNDS,
    RUNS,
    SUSTAINED,
    Results,
)
from hpcc_study.store.measurements import read_measurements
from hpcc_study.store.numbers import readings
from hpcc_study.store.round_tables import Part, RoundsText, index_of, read_part, round_of
from hpcc_study.store.settings import with_settings
from hpcc_study.store.sheet import Sheet

COLLECTED = (RUNS, MEASUREMENTS, ENVIRONMENT)
OF_ROUNDS = (ROUNDS, SUSTAINED)  # These have the same columns, and exist only where launches took turns.
ALL_COLLECTED = (*COLLECTED, *OF_ROUNDS, RESOURCES, DIFFERENCES, PROCESSES)

Row = dict[str, str]
Text = str | RoundsText  # of a table

# The hashes of the tables as we wrote them. They are not in the manifest, since `report` writes the tables
# while a sweep holds the lock on that.
_HASHES = ".tables"


def _hashes(results: Results) -> dict[str, str]:
    """The name of the table, by hash. Format 1 stored no names."""
    lines = read_raw(results / _HASHES).splitlines() or results.manifest().imported_tables
    return {line.partition(" ")[0]: line.partition(" ")[2] for line in lines}


def _write_hashes(results: Results, hashes: Mapping[str, str]) -> None:
    write_text(results / _HASHES, "".join(f"{value} {name}\n" for value, name in sorted(hashes.items())))


def _stored_hash(results: Results, name: str) -> str | None:
    try:
        with (results / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def pieces_of(text: Text) -> Iterable[bytes]:
    """Return the bytes of a table in pieces, each of which ends with a row."""
    return [text.encode(errors="surrogateescape")] if isinstance(text, str) else text


def _hash_of(text: Text) -> str:
    digest = hashlib.sha256()
    for piece in pieces_of(text):
        digest.update(piece)
    return digest.hexdigest()


def launch_parts(results: Results, name: str) -> dict[str, Part] | None:
    """Return where each launch is in a table of rounds, or None unless that table is as the suite wrote it."""
    try:
        parts, digest = index_of(results / name)
    except OSError:
        return None
    return parts if digest in _hashes(results) else None


def note_copies(results: Results, suffix: str) -> None:
    """Remember the tables as they are now, so that a copy with this suffix is not taken for an edit if it returns."""
    hashes = _hashes(results)
    copies = {
        value: name.removesuffix(".csv") + suffix for value, name in hashes.items() if name in ALL_COLLECTED
    }
    _write_hashes(results, hashes | copies)


def has_hashes(results: Results) -> bool:
    return bool(_hashes(results))


def is_edited(results: Results, name: str) -> bool:
    return _stored_hash(results, name) not in (None, *_hashes(results))


def changed_tables(results: Results) -> list[str]:
    """The collected tables that are gone, or are not as they were written."""
    written = set(_hashes(results).values())
    return [
        name
        for name in ALL_COLLECTED
        if is_edited(results, name) or (name in written and not (results / name).exists())
    ]


def is_damaged(results: Results, name: str, text: Text) -> bool:
    """Whether the stored table is gone, is only the start of `text`, or has a hole, as a crash leaves one."""
    try:
        file = (results / name).open("rb")
    except FileNotFoundError:
        return True
    with file:
        for piece in pieces_of(text):
            if (stored := file.read(len(piece))) != piece:
                if piece.startswith(stored):
                    return True
                break
        file.seek(0)
        return any(b"\0" in chunk for chunk in iter(lambda: file.read(1 << 20), b""))


def warn_if_edited(results: Results, name: str) -> None:
    if has_hashes(results) and is_edited(results, name):
        again = invocation.command("collect", results.path)
        warn(f"{results / name} has been edited, and is used as it is. To write it again: {again}")


def copy_tables(results: Results, folder: Path) -> Results:
    """A copy of all that the analysis reads."""
    for name in (*ALL_COLLECTED, *OF_SEARCHES, MANIFEST, PLAN, METRICS, BENCHMARKS, _HASHES):
        if (results / name).exists():
            shutil.copyfile(results / name, folder / name)
    return Results(folder)


def _free_name(table: Path) -> Path:
    names = (table.with_suffix(f".edited-{number}.csv") for number in count(1))
    return next(file for file in names if not file.exists())


def replace_tables(results: Results, texts: Mapping[str, Text], *, over_edits: bool = True) -> None:
    """An edited or damaged table is renamed first.

    Without `over_edits`, an edited one stays in place until there is news for it.
    """
    old = _hashes(results)
    new = {name: _hash_of(text) for name, text in texts.items()}
    stored = {name: _stored_hash(results, name) for name in texts}
    # Both versions count as ours while they are swapped, in case we are interrupted.
    by_hash = {value: name for name, value in new.items()}
    _write_hashes(results, old | by_hash)
    for name, value in new.items():
        if stored[name] not in (None, value, *old):
            damaged = is_damaged(results, name, texts[name])
            if value in old and not over_edits and not damaged:
                warn_if_edited(results, name)
                continue
            kept = (table := results / name).rename(_free_name(table))
            what = "was cut or damaged" if damaged else "had been edited"
            warn(f"{table} {what}, and is now written again. That version is kept as {kept.name}.")
        if stored[name] != value:
            write_bytes(results / name, pieces_of(texts[name]))
    _write_hashes(results, {value: name for value, name in old.items() if name not in texts} | by_hash)


def _interleaving(launch: Launch) -> tuple[object, ...]:
    """Return a launch's cells from the column `interleaving` to `stop_skew_s`."""
    outcome = launch.outcome
    kind = (outcome.interleaving, str(outcome.checks_slices).lower()) if launch.ok else ("", "")
    return *kind, *(outcome.slices or (None, None))


def launch_tables(results: Results, launches: Sequence[Launch]) -> dict[str, Text]:
    """The text of each table that has rows for single launches, by its name."""
    runs, measurements, environment = [], [], []
    text = cache(as_text)  # Most values recur in every launch.
    for launch in launches:
        outcome, (*cell, ranks) = launch.outcome, launch.shape
        key = launch.run_id, launch.block, launch.runtime
        where = launch.attempt, text(launch.job_id), text(launch.nodelist)
        judged = outcome.status, text(outcome.reason), text("; ".join(outcome.warnings))
        cause = "" if outcome.status in ("ok", "pending") else outcome.cause
        traced = "" if not launch.ok else "true" if launch.traced else "false"
        runs.append(
            (
                *key,
                *cell,
                *where,
                *judged,
                launch.started,
                ranks,
                cause,
                launch.identity,
                launch.raw_bytes,
                traced,
                text(launch.facts.get("program", "")),
                " ".join(outcome.warning_codes),
                *_interleaving(launch),
            )
        )
        if launch.ok:
            layout = cell[1:5]
            measurements += [
                (*key, benchmark, *layout, size, metric, value, text(unit), ranks)
                for benchmark, size, metric, value, unit in launch.measurements
            ]
            environment.append((launch.run_id, *[text(launch.facts.get(fact, "")) for fact in schema.FACTS]))
    varied = results.manifest().varied
    texts: dict[str, Text] = {
        RUNS: with_settings(varied, schema.RUNS, runs),
        MEASUREMENTS: with_settings(varied, schema.MEASUREMENTS, measurements),
        ENVIRONMENT: table_text(schema.ENVIRONMENT, environment),
    }
    for name in OF_ROUNDS:
        if (rounds := RoundsText(name, launches, varied)).launches or (results / name).exists():
            texts[name] = rounds
    return texts


class Collected:
    """What the tables hold now. Each is read when it is first needed, however a spreadsheet saved it."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._rounds = cache(self._read_rounds)
        self._parts = cache(partial(launch_parts, results))

    def _rows(self, name: str, columns: tuple[str, ...]) -> dict[str, Row]:
        if not (self.results / name).exists():
            return {}
        try:
            sheet = Sheet(self.results / name, columns, optional=columns[1:])
            return {row["run_id"]: row for _, row in sheet.rows()}
        except InputError:  # Someone edited it beyond recognition, so it will be kept under another name.
            return {}

    @cached_property
    def runs(self) -> dict[str, Row]:
        return self._rows(RUNS, schema.RUNS)

    @property
    def runs_are_intact(self) -> bool:
        return bool(self.runs) and not is_edited(self.results, RUNS)

    @cached_property
    def resources(self) -> dict[str, Row]:
        return self._rows(RESOURCES, schema.RESOURCES)

    @cached_property
    def _environment(self) -> dict[str, Row]:
        return self._rows(ENVIRONMENT, schema.ENVIRONMENT)

    @cached_property
    def measured(self) -> dict[str, list[Row]]:
        rows = defaultdict(list)
        if (file := self.results / MEASUREMENTS).exists():
            for row in read_measurements(file, {run["runtime"] for run in self.runs.values()}):
                rows[row["run_id"]].append(row)
        return dict(rows)

    def measurements(self, run_id: str) -> list[Measurement]:
        return [
            Measurement(
                row["benchmark"],
                whole(row["size"]),
                row["metric"],
                float(row["value"]),
                from_text(row["unit"]),
            )
            for row in self.measured.get(run_id, [])
        ]

    def _read_rounds(self, table: str) -> dict[str, dict[str, Round]]:
        def number(cell: str) -> float:
            return next(iter(readings(cell).values()), 0)

        found: dict[str, dict[str, Round]] = defaultdict(dict)
        with suppress(InputError):  # A table that cannot be read is kept under another name.
            added_later = schema.ROUNDS[schema.ROUNDS.index("steal_s") :]
            for _, row in Sheet(self.results / table, schema.ROUNDS, added_later).rows():
                each = found[row["run_id"]].setdefault(row["round"], round_of(row, number))
                each.values[row["metric"]] = number(row["value"])
        return found

    def rounds(self, run_id: str, table: str = ROUNDS) -> list[Round]:
        if (parts := self._parts(table)) is not None:
            return read_part(self.results / table, parts[run_id]) if run_id in parts else []
        return list(self._rounds(table)[run_id].values()) if (self.results / table).exists() else []

    def processes(self) -> list[Row]:
        with suppress(InputError):  # It is missing, or edited beyond recognition.
            return [row for _, row in Sheet(self.results / PROCESSES, schema.PROCESSES).rows()]
        return []

    def facts(self, run_id: str) -> dict[str, str]:
        row = self._environment.get(run_id, {}) | {"program": self.runs.get(run_id, {}).get("program", "")}
        return {key: from_text(value) for key, value in row.items()}


def whole(cell: str) -> int | None:
    return int(cell) if cell.isascii() and cell.isdecimal() else None
