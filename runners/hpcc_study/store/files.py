"""Write a file whole or not at all, so that a full disk or a kill never leaves half a table."""

import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from hpcc_study.errors import StudyError


def write_text(path: Path, text: str, *, executable: bool = False) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")
        if executable:
            mode = partial.stat().st_mode
            partial.chmod(mode | (mode & 0o444) >> 2)
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise StudyError(
            f"Cannot write {path}: {error.strerror}. Nothing was lost: mend that and run the command again."
        ) from None


def as_text(value: str) -> str:
    """Free text for a CSV cell: one line, which no spreadsheet takes for a formula."""
    line = " ".join(value.replace("\0", "").split())
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def table_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
    return buffer.getvalue()


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, table_text(columns, rows))
