"""Keep a copy of the collected tables before they lose a value that the raw output cannot give again."""

import shutil
from collections.abc import Mapping, Sequence
from itertools import count

from hpcc_study.console import warn
from hpcc_study.errors import StudyError
from hpcc_study.model.outcome import Launch
from hpcc_study.store.folder import DIFFERENCES, MEASUREMENTS, PROCESSES, RESOURCES, Results
from hpcc_study.store.tables import ALL_COLLECTED, OF_ROUNDS, is_edited, note_copies


def _lost_rows(results: Results, name: str, text: str) -> set[str]:
    """The rows of a table that its new text lacks. A later release may have added columns at their ends."""
    if not (results / name).exists() or is_edited(results, name):  # An edited table is kept anyway.
        return set()
    old = (results / name).read_text(encoding="utf-8", errors="surrogateescape")
    if old == text:
        return set()
    header, *rows = old.splitlines() or [""]
    added = text.partition("\n")[0].count(",") - header.count(",")
    return set(rows).difference(row.rsplit(",", max(0, added))[0] for row in text.splitlines())


def _loses_values(results: Results, texts: Mapping[str, str], launches: Sequence[Launch]) -> bool:
    in_raw_output = {x.run_id for x in launches if x.traced and x.measurements and not x.raw_is_cut}
    for name in texts.keys() & {MEASUREMENTS, RESOURCES, *OF_ROUNDS}:
        if any(row.partition(",")[0] not in in_raw_output for row in _lost_rows(results, name, texts[name])):
            return True
    # These sum up many launches, and change as more are measured.
    of_processes = texts.keys() & {DIFFERENCES, PROCESSES} if not all(x.traced for x in launches) else ()
    return any(_lost_rows(results, name, texts[name]) for name in of_processes)


def back_up_before(results: Results, texts: Mapping[str, str], launches: Sequence[Launch]) -> None:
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
