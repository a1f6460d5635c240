"""Keep a launch that prints without end from filling the disk."""

import os
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

LOOK_EVERY = 2  # seconds
_KEPT_BYTES = 1 << 20


def sizes(folder: Path, output: str = "") -> dict[Path, int]:
    """Return the size of each log in a folder, and of the benchmark's output file, which may be a pattern."""
    patterns = ("output.log", "launch-*-*.log", output)
    found = {}
    with suppress(OSError):  # A program may remove its files.
        for entry in os.scandir(folder):
            if any(fnmatchcase(entry.name, pattern) for pattern in patterns):
                found[Path(entry.path)] = entry.stat(follow_symlinks=False).st_size
    return found


def oversized(folder: Path, limit: int, output: str = "") -> list[Path]:
    return [path for path, size in sizes(folder, output).items() if size > limit]


def shorten(files: Iterable[Path]) -> None:
    for file in files:
        os.truncate(file, _KEPT_BYTES)
