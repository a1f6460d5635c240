"""Read and write the folder's files. A file is written whole or not at all, even on a full disk."""

import csv
import fcntl
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.store.stamps import Stamp, stamp_of


def read_raw(path: str | Path) -> str:
    """Read what a job wrote. A missing file is an empty one, but any other failure raises OSError."""
    return read_stamped(path)[0].decode(errors="replace")


def read_stamped(path: str | Path) -> tuple[bytes, Stamp | None]:
    """Return a file's bytes and stamp. It uses plain system calls, since it runs for every file of every launch."""
    try:
        file = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError):
        return b"", None
    try:
        state = os.fstat(file)
        return os.read(file, min(state.st_size, MAX_OUTPUT_BYTES)), stamp_of(state)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        os.close(file)


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (iterdir is much slower)
    except (FileNotFoundError, NotADirectoryError):
        return []


def write_text(path: Path, text: str, *, executable: bool = False) -> None:
    write_bytes(path, [text.encode(errors="surrogateescape")], executable=executable)


def write_bytes(path: Path, pieces: Iterable[bytes], *, executable: bool = False) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.writelines(pieces)
        if executable:
            mode = partial.stat().st_mode
            partial.chmod(mode | (mode & 0o444) >> 2)
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise StudyError(
            f"Cannot write {path}: {error.strerror}. Nothing was lost: fix that and run the command again."
        ) from None


def as_text(value: str) -> str:
    """Free text for a CSV cell: one line, which no spreadsheet takes for a formula."""
    line = " ".join(value.replace("\0", "").split())
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def from_text(cell: str) -> str:
    """The text that `as_text` was given."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def table_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)
    return buffer.getvalue()


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, table_text(columns, rows))


def is_locked(path: Path) -> bool:
    """Whether a process holds an exclusive lock on the file."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
