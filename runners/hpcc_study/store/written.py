"""Read the files that a user's program wrote in its launch's folder, in whichever form they are kept."""

import bz2
import filecmp
import gzip
import lzma
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import Literal, NamedTuple

from hpcc_study.job.records import COMPRESSED, GZIP
from hpcc_study.store.files import write_bytes
from hpcc_study.store.launch_folder import EXCERPTS, LaunchFolder, is_reserved
from hpcc_study.store.stamps import Stamp, stamp_of

WHOLE_BYTES = 4 << 20  # Of a larger file, only the first and the last part are read.
_FIRST_BYTES, _LAST_BYTES = 1 << 20, 64 << 10
_OPENERS: dict[bytes, Callable[[Path], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError)


class Content(NamedTuple):
    size: int  # unpacked, if all was read
    start: bytes
    end: bytes | None = None  # None if `start` is all of it

    @property
    def is_text(self) -> bool:
        if b"\0" in self.start:
            return False
        return self.start.decode(errors="replace").count("\ufffd") <= len(self.start) // 100 + 1


class Written(NamedTuple):
    """A file, with the name and the size that its program gave it."""

    name: str
    size: int
    path: Path  # of what is kept
    form: Literal["plain", "compressed", "excerpt"] = "plain"


def stored_files(folder: str, inner: str = "") -> Iterator[tuple[str, Stamp]]:
    """Yield the relative path and the stamp of each regular file. Hidden ones and Python's caches are left out."""
    try:
        entries = sorted(os.scandir(f"{folder}/{inner}"), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__pycache__":
            continue
        with suppress(OSError):
            state = entry.stat(follow_symlinks=False)
            if stat.S_ISDIR(state.st_mode):
                yield from stored_files(folder, f"{inner}{entry.name}/")
            elif stat.S_ISREG(state.st_mode):
                stamp = stamp_of(state)
                if state.st_nlink > 1 and (inner or not is_reserved(entry.name)):
                    # Launches share such an output, and each further link would count as a change to all of them.
                    stamp = stamp._replace(changed_ns=stamp.modified_ns)
                yield inner + entry.name, stamp


def _unpacked_size(path: Path) -> int:
    with path.open("rb") as file:
        file.seek(-4, os.SEEK_END)
        return int.from_bytes(file.read(), "little")


def written_files(folder: LaunchFolder) -> list[Written]:
    """Return the program's files, without the suite's. Those of a folder come before those below it."""
    compressed = {name + GZIP for name in folder.noted_files(COMPRESSED)}
    found = []
    for stored, stamp in stored_files(folder.path):
        path, name = Path(folder.path, stored), stored.removesuffix(GZIP)
        with suppress(*_DAMAGE):
            if stored.startswith(f"{EXCERPTS}/"):
                with gzip.open(path) as file:
                    size = int(file.readline().split()[0])
                found.append(Written(name.removeprefix(f"{EXCERPTS}/"), size, path, "excerpt"))
            elif "/" not in stored and is_reserved(stored):
                continue
            elif stored in compressed:
                found.append(Written(name, _unpacked_size(path), path, "compressed"))
            else:
                found.append(Written(stored, stamp.size, path))
    # An interrupted command leaves a file in two forms. The fuller one counts.
    fullest_last = sorted(found, key=lambda file: ("excerpt", "compressed", "plain").index(file.form))
    by_name = {file.name: file for file in fullest_last}
    return sorted(by_name.values(), key=lambda file: (file.name.split("/")[:-1], file.name))


def content_of(data: bytes) -> Content:
    if len(data) <= WHOLE_BYTES:
        return Content(len(data), data)
    return Content(len(data), data[:_FIRST_BYTES], data[-_LAST_BYTES:])


def read_content(file: Written) -> Content:
    """Return the part of the file that is compared. It raises OSError if that cannot be read."""
    try:
        with file.path.open("rb") if file.form == "plain" else gzip.open(file.path) as opened:
            if file.form == "excerpt":
                _, size, first, has_end = map(int, opened.readline().split())
                return Content(size, opened.read(first), opened.read() if has_end else None)
            start = opened.read(WHOLE_BYTES)
            if file.form == "plain" and (unpacked := _unpacked_content(file, start)):
                return unpacked
            if file.size <= WHOLE_BYTES:
                return Content(file.size, start)
            opened.seek(file.size - _LAST_BYTES)
            return Content(file.size, start[:_FIRST_BYTES], opened.read())
    except (EOFError, ValueError, zlib.error) as error:
        raise OSError(f"{file.path} is damaged") from error


def _unpacked_content(file: Written, start: bytes) -> Content | None:
    """Unpack what the program compressed, since two builds of a compressor give other bytes for the same data."""
    for magic, opener in _OPENERS.items():
        if start.startswith(magic):
            with suppress(*_DAMAGE), opener(file.path) as packed:
                data = packed.read(WHOLE_BYTES + 1)
                is_whole = len(data) <= WHOLE_BYTES
                return Content(len(data), data) if is_whole else Content(file.size, data[:_FIRST_BYTES], b"")
    return None


def replace_by_excerpt(folder: LaunchFolder, file: Written, content: Content) -> None:
    """Keep only what is compared of the file. Of one that is not text, that is its size."""
    size, start, end = content if content.is_text else Content(content.size, b"\0")
    heading = b"%d %d %d %d\n" % (file.size, size, len(start), end is not None)
    excerpt = Path(folder.path, EXCERPTS, file.name + GZIP)
    write_bytes(excerpt, [gzip.compress(heading + start + (end or b""), 6, mtime=0)])
    with excerpt.open("rb") as written:
        os.fsync(written.fileno())
    file.path.unlink()


def share_if_identical(file: Written, kept: Written) -> bool:
    """Make the file a hard link to `kept`, if the two have the same bytes. Return whether they are one file now."""
    if file.path.samefile(kept.path):
        return True
    if file.form != kept.form or not filecmp.cmp(file.path, kept.path, shallow=False):
        return False
    (link := file.path.with_name(".launch-partial")).unlink(missing_ok=True)
    link.hardlink_to(kept.path)
    link.replace(file.path)
    return True
