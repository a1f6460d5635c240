"""Keep a copy of the collected tables before they lose a value that the raw output cannot give again."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import count

from hpcc_study.console import warn
from hpcc_study.errors import StudyError
from hpcc_study.model.outcome import Launch
from hpcc_study.store.folder import DIFFERENCES, MEASUREMENTS, PROCESSES, RESOURCES, Results
from hpcc_study.store.round_tables import digest_of
from hpcc_study.store.tables import (
    ALL_COLLECTED,
    OF_ROUNDS,
    Text,
    is_edited,
    launch_parts,
    note_copies,
    pieces_of,
)


def _rows(lines: Iterable[bytes], without: Set[bytes]) -> Iterator[bytes]:
    return (line.rstrip(b"\n") for line in lines if line.partition(b",")[0] not in without)


def _loses_rows(results: Results, name: str, text: Text, recoverable: Set[bytes] = frozenset()) -> bool:
    """Whether a table has a row that its new text lacks, other than those of the `recoverable` launches."""
    if not (results / name).exists():
        return False
    if name in OF_ROUNDS:  # These are too large to go through row by row without need.
        parts = {run_id.encode(): part for run_id, part in (launch_parts(results, name) or {}).items()}
        if not parts.keys() <= recoverable:
            new = set(map(digest_of, pieces_of(text)))
            recoverable = {*recoverable, *(run_id for run_id, part in parts.items() if part.digest in new)}
        if parts.keys() <= recoverable:
            return False
    with (results / name).open("rb") as file:
        header, old = file.readline(), set(map(hash, _rows(file, recoverable)))
    if not old or is_edited(results, name):  # An edited table is kept anyway.
        return False
    lines = (line for piece in pieces_of(text) for line in piece.splitlines())
    added = max(
        0, next(lines).count(b",") - header.count(b",")
    )  # A later release may add columns at the end.
    old.difference_update(hash(row.rsplit(b",", added)[0]) for row in _rows(lines, recoverable))
    return bool(old)


def _loses_values(results: Results, texts: Mapping[str, Text], launches: Sequence[Launch]) -> bool:
    in_raw_output = {x.run_id.encode() for x in launches if x.traced and x.measurements and not x.raw_is_cut}
    for name in texts.keys() & {MEASUREMENTS, RESOURCES, *OF_ROUNDS}:
        if _loses_rows(results, name, texts[name], in_raw_output):
            return True
    # These sum up many launches, and change as more are measured.
    of_processes = texts.keys() & {DIFFERENCES, PROCESSES} if not all(x.traced for x in launches) else ()
    return any(_loses_rows(results, name, texts[name]) for name in of_processes)


def back_up_before(results: Results, texts: Mapping[str, Text], launches: Sequence[Launch]) -> None:
    """Copy all the tables, if their new `texts` lack what the raw output of `launches` does not hold."""
    if not _loses_values(results, texts, launches):
        return
    number = next(n for n in count(1) if not any(results.path.glob(f"*.before-removal-{n}.csv")))
    suffix = f".before-removal-{number}.csv"
    copies = []
    for table in (results / name for name in ALL_COLLECTED if (results / name).exists()):
        try:
            copies.append(shutil.copyfile(table, table.with_suffix(suffix)).name)
        except OSError as error:
            raise StudyError(
                f"Cannot keep a copy of {table}: {error.strerror}. No table was changed: fix that and run the "
                "command again."
            ) from None
    note_copies(results, suffix)
    warn(
        f"Values that the raw output no longer holds leave the tables. The old tables are kept as "
        f"{', '.join(copies)}. To get back what they hold, give those files their old names."
    )
