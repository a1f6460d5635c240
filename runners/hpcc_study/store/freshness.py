"""Wait for files that a job has written, and that a network file system does not show yet."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hpcc_study.console import say
from hpcc_study.store.folder import CHECKS, LAUNCHES, LOGS, Results

# By default, an NFS client believes for up to 60 s that a file is absent.
_PATIENCE = 65
_LOCAL = ("ext2/ext3", "xfs", "btrfs", "zfs", "tmpfs", "overlayfs", "f2fs")


def _is_local(folder: Path) -> bool:
    kind = subprocess.run(["stat", "--file-system", "--format=%T", folder], capture_output=True, text=True)
    return kind.stdout.strip() in _LOCAL


def _read_afresh(results: Results) -> None:
    """A client forgets what it knew of a folder once it changes that itself, and checks one that it opens."""
    for folder in (results.path, results / LOGS, results / CHECKS, results / LAUNCHES):
        with suppress(OSError):
            tempfile.NamedTemporaryFile(dir=folder, prefix=".").close()
            for entry in list(os.scandir(folder)) if folder != results.path else ():
                if entry.is_dir():
                    os.close(os.open(entry.path, os.O_RDONLY))


def await_output(results: Results, arrived: Callable[[], bool]) -> None:
    """Ask until the output has arrived, or its absence can be believed."""
    if arrived() or _is_local(results.path):
        return
    began, pause = time.monotonic(), 0.0
    while time.monotonic() - began < _PATIENCE:
        if pause == 1:
            say("Some output is missing. Waiting for up to a minute, as the file system may be behind.")
        time.sleep(pause)
        pause = min(2 * pause or 1, 10)
        _read_afresh(results)
        if arrived():
            return
