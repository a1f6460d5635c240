"""Find and end the processes that a launch has left behind, such as a daemon or a FUSE helper.

Every rank is marked twice, and its children inherit both marks. A daemon that clears its environment still has the
limit on file locks, which Linux does not enforce. A container that a daemon starts still has the variable.
"""

import os
import signal
from collections.abc import Collection
from contextlib import suppress

from hpcc_study.job.events import Events

_PAUSE = 0.05
_PATIENCE = 0.45  # the seconds that a runtime's helpers get to end by themselves
_KILLING = 1.5


def _read(pid: str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (This loop is long on a large node.)
            return file.readall()
    except OSError:
        return b""


def _all_processes() -> set[str]:
    return {name for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208


def _name(line: bytes) -> str:
    return os.fsdecode(line.partition(b"(")[2].rpartition(b")")[0])


class MarkedProcesses:
    def __init__(self, mark: int) -> None:
        self._limit = f"{'Max file locks':<25} {mark} ".encode()
        self._variable = f"HPCC_STUDY_RANK_OF={mark}\0".encode()
        self._older = _all_processes()  # They began before any launch, and need not be read.

    def _find(self) -> dict[str, bytes]:
        """Return the line in /proc/PID/stat of each that is alive, by its id."""
        present = _all_processes()
        self._older &= present
        marked = (
            pid
            for pid in present - self._older
            if self._limit in _read(pid, "limits") or self._variable in _read(pid, "environ")
        )
        lines = {pid: _read(pid, "stat") for pid in marked}
        return {
            pid: line
            for pid, line in lines.items()
            if line and not line.rpartition(b") ")[2].startswith(b"Z")
        }

    def cpu_seconds(self, step: int) -> float:
        """Return the CPU time that one launch's processes have used, with that of their ended children."""
        of_launch = f"HPCC_STUDY_STEP={step}\0".encode()
        lines = (line for pid, line in self._find().items() if of_launch in _read(pid, "environ"))
        ticks = sum(int(field) for line in lines for field in line.rpartition(b") ")[2].split()[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def end(
        self, events: Events, patience: float = _PATIENCE, spared: Collection[str] = ()
    ) -> tuple[list[str], list[str]]:
        """Return the names of those that had to be killed, and of those that outlived even that."""
        began = events.now()
        left_behind: list[str] = []
        while found := {
            pid: name for pid, line in self._find().items() if (name := _name(line)) not in spared
        }:
            names = list(found.values())
            if left_behind and events.now() > began + patience + _KILLING:
                return left_behind, names
            if events.now() >= began + patience:
                left_behind = left_behind or names
                for pid in found:
                    with suppress(OSError):
                        os.kill(int(pid), signal.SIGKILL)
            events.wait(lambda: False, _PAUSE)
        return left_behind, []
