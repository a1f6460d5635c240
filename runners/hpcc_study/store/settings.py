"""Add a column to a table for each setting that the study varies."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from hpcc_study.store.files import as_text, table_text

Varied = Mapping[str, Mapping[str, str]]  # the settings, by the name of the benchmark


def _names(varied: Varied) -> list[str]:
    return list(dict.fromkeys(name for settings in varied.values() for name in settings))


def setting_cells(varied: Varied) -> Callable[[str], list[str]]:
    """Return a function that gives a benchmark's cells in the further columns."""
    names = _names(varied)
    cells = {key: [as_text(settings.get(name, "")) for name in names] for key, settings in varied.items()}
    return lambda benchmark: cells.get(benchmark) or [""] * len(names)


def with_settings(varied: Varied, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return the table's text."""
    if not (names := _names(varied)):
        return table_text(columns, rows)
    place, cells = columns.index("benchmark"), setting_cells(varied)
    return table_text([*columns, *names], ([*row, *cells(str(row[place]))] for row in rows))
