"""Read the files that a user's program wrote in its launch's folder."""

import bz2
import gzip
import lzma
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from hpcc_study.store.launch_folder import is_reserved

WHOLE_BYTES = 4 << 20  # Of a larger file, only the first and the last part are read.
_FIRST_BYTES, _LAST_BYTES = 1 << 20, 64 << 10
_OPENERS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class Content(NamedTuple):
    size: int  # unpacked, if all was read
    start: bytes
    end: bytes | None = None  # None if `start` is all of it


def written_files(folder: str) -> Iterator[tuple[str, int]]:
    """The relative path and the size of each plain file. The suite's, hidden ones and Python's caches are left out."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__pycache__")
        for name in sorted(files):
            path = Path(parent, name)
            if not name.startswith(".") and not (parent == folder and is_reserved(name)):
                with suppress(OSError):
                    if stat.S_ISREG((state := path.lstat()).st_mode):
                        yield str(path.relative_to(folder)), state.st_size


def content_of(data: bytes) -> Content:
    if len(data) <= WHOLE_BYTES:
        return Content(len(data), data)
    return Content(len(data), data[:_FIRST_BYTES], data[-_LAST_BYTES:])


def read_content(path: Path) -> Content:
    """A compressed file is unpacked, since two builds of a compressor give other bytes for the same data."""
    with path.open("rb") as file:
        start, size = file.read(WHOLE_BYTES), os.fstat(file.fileno()).st_size
        for magic, opener in _OPENERS.items():
            if start.startswith(magic):
                with suppress(OSError, EOFError, zlib.error, lzma.LZMAError), opener(path) as packed:
                    data = packed.read(WHOLE_BYTES + 1)
                    is_whole = len(data) <= WHOLE_BYTES
                    return Content(len(data), data) if is_whole else Content(size, data[:_FIRST_BYTES], b"")
        if size <= WHOLE_BYTES:
            return Content(size, start)
        file.seek(-_LAST_BYTES, os.SEEK_END)
        return Content(size, start[:_FIRST_BYTES], file.read())
