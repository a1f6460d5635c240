"""Usage: python reaper.py COMMAND...

Run a job, and leave none of its processes behind. The job gets SIGTERM when standard input closes, which it
also does when the sweep is killed. This file runs by itself, and imports only the standard library.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from select import select

END_SECONDS = 30  # for a job to clean up, as with Slurm's KillWait
_PR_SET_CHILD_SUBREAPER = 36


def _children() -> list[int]:
    found = []
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # The process has ended since.
            if int(file.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(file.parent.name))
    return found


class Family:
    """The job and its descendants. An orphan among them becomes a child of this process."""

    def __init__(self, command: list[str]) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.signals, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.is_asked_to_end = False
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, self._ask_to_end)
        # In the C locale, Python adds LC_CTYPE to its own variables. The job must not get that.
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
        env = dict(entry.partition(b"=")[::2] for entry in entries if entry)
        self.job = subprocess.Popen(command, stdin=subprocess.DEVNULL, env=env, process_group=0)
        self.is_empty = False

    def _ask_to_end(self, *_: object) -> None:
        self.is_asked_to_end = True

    def _reap(self) -> None:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.job.pid:
                    self.job.returncode = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            self.is_empty = True

    def has_job_ended(self) -> bool:
        return self.job.returncode is not None

    def wait(self, condition: Callable[[], bool], seconds: float | None = None) -> None:
        """Reap children until the condition holds, or for so many seconds."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while True:
            self._reap()
            left = None if deadline is None else deadline - time.monotonic()
            if condition() or (left is not None and left <= 0):
                return
            watched = [self.signals] if self.is_asked_to_end else [self.signals, 0]
            ready = select(watched, [], [], left)[0]
            if 0 in ready:
                self._ask_to_end()
            if self.signals in ready:
                os.read(self.signals, 4096)

    def kill_all(self) -> None:
        """Kill the children, and then the orphans that this makes, until none is left."""
        deadline = time.monotonic() + END_SECONDS
        while not self.is_empty and time.monotonic() < deadline:
            for child in _children():
                with suppress(OSError):  # It has become another user's.
                    os.kill(child, signal.SIGKILL)
            self.wait(lambda: self.is_empty, 0.05)


def main(command: list[str]) -> None:
    family = Family(command)
    family.wait(lambda: family.has_job_ended() or family.is_asked_to_end)
    if not family.has_job_ended():
        os.kill(family.job.pid, signal.SIGTERM)
        family.wait(family.has_job_ended, END_SECONDS)
    elif family.job.returncode < 0:  # The job was killed, and its agent now removes its containers.
        family.wait(lambda: family.is_empty, END_SECONDS)
    family.kill_all()


if __name__ == "__main__":
    main(sys.argv[1:])
