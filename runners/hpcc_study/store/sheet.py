"""The rows of a CSV file, however a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.text import read_text

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 100
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a"))


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().strip('"').strip().lower()).replace("runid", "run_id")


class Sheet:
    """A table whose header is the line near the top that names most of `columns`. It ignores other columns."""

    def __init__(self, path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.path = path
        text = read_text(path, MAX_OUTPUT_BYTES, "a CSV table", edited=True)
        if "\0" in text or text.startswith("PK\x03\x04"):
            raise InputError(f"{path} is not text: it may be a workbook, or damaged. Save it as UTF-8 CSV.")
        self._lines = io.StringIO(text.translate(_INVISIBLE)).readlines()
        candidates = [
            (index, delimiter, [_column_name(cell) for cell in line.split(delimiter)])
            for index, line in enumerate(islice(self._lines, _MAX_TITLE_LINES))
            for delimiter in _DELIMITERS
        ]
        best = max(candidates, key=lambda found: len(set(found[2]) & set(columns)), default=None)
        expected = ",".join(columns)
        if best is None or len(set(best[2]) & set(columns)) < 2:
            raise InputError(f"{path}, line 1: no header was found. It should be: {expected}")
        self._start, self.delimiter, _ = best
        self._header = [_column_name(cell) for cell in next(self._records())[1]]
        for column in columns:
            count = self._header.count(column)
            if count > 1 or (count == 0 and column not in optional):
                fault = "appears more than once" if count else "is missing"
                raise self.error(self._start + 1, f"column '{column}' {fault}. The header is: {expected}")
        self._positions = {name: self._header.index(name) for name in columns if name in self._header}
        self._needed = 1 + max(at for name, at in self._positions.items() if name not in optional)
        self._blank = dict.fromkeys(columns, "")

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            self._lines[self._start :], delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        line = self._start + 1
        try:
            for cells in reader:
                yield line, [cell.strip() for cell in cells]
                line = self._start + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"this is not CSV ({error}). Check the quotes on this line.") from None

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row with its line number, without empty rows and repeats of the header."""
        width = len(self._header)
        while not self._header[width - 1]:
            width -= 1
        marker = self._needed - 1
        for line, cells in self._records():
            if not any(cells):
                continue
            if len(cells) < self._needed or any(cells[width:]):
                cause = (
                    f"A number or a text may hold an unquoted {self.delimiter!r}."
                    if len(cells) > width
                    else "The file may be cut off, or this line is not data: fix or remove it."
                )
                raise self.error(line, f"{len(cells)} cells where the header has {width}. {cause}")
            repeats_header = cells[marker].lower() == self._header[marker]
            if repeats_header and [_column_name(cell) for cell in cells[:width]] == self._header[:width]:
                continue
            yield line, self._blank | {n: cells[at] for n, at in self._positions.items() if at < len(cells)}
