"""Add a column to a table for each setting that the study varies."""

from collections.abc import Iterable, Mapping, Sequence

from hpcc_study.store.files import as_text, table_text


def with_settings(
    varied: Mapping[str, Mapping[str, str]], columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> str:
    """The table's text. `varied` has the settings by the name of the benchmark."""
    if not (names := list(dict.fromkeys(name for settings in varied.values() for name in settings))):
        return table_text(columns, rows)
    place, empty = columns.index("benchmark"), [""] * len(names)
    cells = {key: [as_text(settings.get(name, "")) for name in names] for key, settings in varied.items()}
    return table_text([*columns, *names], ([*row, *cells.get(str(row[place]), empty)] for row in rows))
