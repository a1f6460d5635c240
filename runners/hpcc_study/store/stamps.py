"""Tell whether a file has changed, without reading it."""

import os
from typing import NamedTuple


class Stamp(NamedTuple):
    inode: int
    size: int
    modified_ns: int
    changed_ns: int  # Unlike the time of modification, no tool can set this back.


def stamp_of(state: os.stat_result) -> Stamp:
    return Stamp(state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


def current_stamp(path: str) -> Stamp | None:
    """Return None for a missing file. The file is opened, since only that makes an NFS client ask its server."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        return stamp_of(os.fstat(file))
    finally:
        os.close(file)
