"""Keep a launch that prints without end from filling the disk, and find one that writes into its inputs."""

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


def changed_input(files: str) -> str:
    """Return the name of a large input file that has changed since it was staged in `files`, or nothing."""
    shared = Path(files, "shared")
    if not shared.is_dir():
        return ""
    staged = Path(files, ".done").stat().st_mtime_ns
    changed = (path for path in (shared, *shared.rglob("*")) if path.lstat().st_mtime_ns > staged)
    return next((str(path.relative_to(shared)) for path in changed), "")


def shorten(files: Iterable[Path]) -> None:
    for file in files:
        os.truncate(file, _KEPT_BYTES)
