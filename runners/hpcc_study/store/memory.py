"""Remember what was worked out from a results folder's files, so that the next command reads only what is new.

It is kept in the user's cache: reading a results folder never changes it, and a folder from someone else brings
nothing that is unpickled. Losing it costs only time. Callers store a value with all that it depends on, and check that.
"""

import hashlib
import os
import pickle
import sys
import time
import zlib
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hpcc_study.errors import StudyError
from hpcc_study.resources import DEFINITIONS, ROOT, default_cache
from hpcc_study.store.files import write_bytes
from hpcc_study.store.folder import Results
from hpcc_study.store.stamps import Stamp, stamp_of

SETTLED_NS = 2 * 10**9  # Some file systems count whole seconds, so a younger file could change unnoticed.
LEAST_ENTRIES = 500  # A folder with fewer is read in a moment, and leaves nothing in the cache.
_MOST_BYTES = 256 << 20  # of all folders but the latest

_Pickled = tuple[bytes, list[Any]]  # a pickle, and the large byte strings that it keeps out of band


def memory_folder(*, create: bool) -> Path | None:
    """Return the user's own folder for remembered results, or None if the cache has no safe place for one."""
    folder = default_cache() / f"remembered-{os.getuid()}"
    with suppress(OSError):
        if create:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        state = folder.lstat()
        if state.st_uid == os.getuid() and not state.st_mode & 0o077:
            return folder
    return None


def forget_oldest(folder: Path) -> None:
    with suppress(OSError):  # Another command may be doing the same.
        files = sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime, reverse=True)
        total = 0
        for file in files[3:]:  # The latest results folder has three.
            total += file.stat().st_size
            if total > _MOST_BYTES:
                file.unlink()


@cache
def code_version() -> bytes:
    """Return a hash that changes with the suite's source, its shipped definitions and its Python."""
    stamps = []
    for top in (Path(__file__).parents[1], DEFINITIONS, ROOT / "stats" / "R"):
        for parent, folders, files in os.walk(top):
            folders[:] = sorted(name for name in folders if name not in ("__pycache__", "data"))
            stamps += [(name, stamp_of(os.lstat(f"{parent}/{name}"))) for name in sorted(files)]
    return hashlib.sha256(repr((sys.version, stamps)).encode()).digest()


class Memory:
    """The remembered values of one results folder. Use it as a context around one reading of the whole folder."""

    def __init__(self, folder: Path) -> None:
        self._name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16] + ".launches"
        self._version = code_version()
        self._old, self._used = self._load(), dict[Hashable, _Pickled]()
        self._has_news, self._began_ns = False, 0

    def __enter__(self) -> "Memory":
        self._used, self._has_news, self._began_ns = {}, False, time.time_ns()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self._old = self._used
            if self._has_news and len(self._used) >= LEAST_ENTRIES:
                self._save()

    def get(self, key: Hashable) -> Any:
        """Return a new copy of the value, or None."""
        if (packed := self._old.get(key)) is None:
            return None
        self._used[key] = packed
        return pickle.loads(packed[0], buffers=packed[1])

    def put(self, key: Hashable, value: object, sources: Iterable[Stamp | None]) -> None:
        """Remember a copy of the value, unless one of the files that it came from has only just changed."""
        if all(stamp is None or stamp.changed_ns < self._began_ns - SETTLED_NS for stamp in sources):
            buffers: list[pickle.PickleBuffer] = []
            packed = pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append)
            self._used[key], self._has_news = (packed, [each.raw().obj for each in buffers]), True

    def _load(self) -> dict[Hashable, _Pickled]:
        if folder := memory_folder(create=False):
            with suppress(OSError), (folder / self._name).open("rb") as file:
                if file.read(len(self._version)) == self._version:
                    checksum, packed = file.read(4), file.read()
                    if checksum == zlib.crc32(packed).to_bytes(4):
                        return dict(pickle.loads(packed))
        return {}

    def _save(self) -> None:
        if not (folder := memory_folder(create=True)):
            return
        packed = pickle.dumps(self._used, pickle.HIGHEST_PROTOCOL)
        with suppress(StudyError):
            write_bytes(folder / self._name, [self._version, zlib.crc32(packed).to_bytes(4), packed])
        forget_oldest(folder)


@lru_cache(maxsize=1)
def _memory_at(folder: Path) -> Memory:
    return Memory(folder)


def memory_of(results: Results) -> Memory:
    """Return the folder's memory. A sweep keeps it between its surveys."""
    return _memory_at(results.path.resolve())
