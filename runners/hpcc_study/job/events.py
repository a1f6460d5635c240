"""The one place where a job waits: for a child to end, for a line, or for time to pass."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import IO

from hpcc_study.job.errors import OutOfTime, Stopped

Child = subprocess.Popen[bytes]

KILL_AFTER = 10  # the seconds that a child has to end after SIGTERM


def exit_status(child: Child) -> int:
    """Return an ended child's status as a shell gives it."""
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def own_environment() -> dict[str, str]:
    """Return the variables that this process was started with. Python adds LC_CTYPE to its own."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def write_log(descriptor: int, text: str) -> None:
    """Write a line of the job's log. A full disk must not keep the job from clearing its nodes."""
    with suppress(OSError):
        os.write(descriptor, os.fsencode(f"{text}\n"))


class Events:
    """A signal interrupts the job only inside `wait`, so no file or record is left half written."""

    def __init__(self) -> None:
        self.deadline = inf  # `wait` raises OutOfTime from then on.
        self.is_ending = False  # The job is clearing up, and nothing interrupts it any more.
        self.is_signalled = False
        self._readers: dict[int, Callable[[], None]] = {}
        self._unwritten: dict[IO[bytes], bytearray] = {}
        self._signals, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._note_signal)

    def _note_signal(self, *_: object) -> None:
        self.is_signalled = True

    def now(self) -> float:
        return time.monotonic()

    def wait(self, condition: Callable[[], object], seconds: float = inf) -> bool:
        """Wait until the condition holds, for at most so long, and return whether it does.

        It is tested again whenever a line arrives or a child ends.
        """
        end = self.now() + seconds
        while True:
            if not self.is_ending and self.is_signalled:
                raise Stopped
            if condition():
                return True
            if not self.is_ending and self.now() >= self.deadline:
                raise OutOfTime
            if self.now() >= end:
                return False
            self._poll(min(end, inf if self.is_ending else self.deadline) - self.now())

    def _poll(self, seconds: float) -> None:
        poll = select.poll()
        for descriptor in (self._signals, *self._readers):
            poll.register(descriptor, select.POLLIN)
        for pipe in self._unwritten:
            poll.register(pipe, select.POLLOUT)
        for descriptor, _ in poll.poll(None if seconds == inf else max(0, 1000 * seconds)):
            if descriptor == self._signals:
                os.read(descriptor, 4096)
            elif descriptor in self._readers:
                self._readers[descriptor]()
        for pipe in list(self._unwritten):
            self.write(pipe, b"")

    def read_lines(
        self, pipe: IO[bytes], on_line: Callable[[bytes], None], on_end: Callable[[], None]
    ) -> None:
        """From now on, hand each line of the pipe to `on_line`. At its end it is closed."""
        unfinished = bytearray()

        def read() -> None:
            data = os.read(pipe.fileno(), 1 << 16)
            if not data:
                del self._readers[pipe.fileno()]
                pipe.close()
                on_end()
                return
            unfinished.extend(data)
            if b"\n" in data:
                *lines, unfinished[:] = bytes(unfinished).split(b"\n")
                for line in lines:
                    on_line(line)

        self._readers[pipe.fileno()] = read

    def write(self, pipe: IO[bytes], data: bytes) -> None:
        """Write as much as the pipe takes, and the rest during `wait`. If its reader has ended, nothing is written."""
        rest = self._unwritten.pop(pipe, bytearray()) + data
        if pipe.closed:
            return
        os.set_blocking(pipe.fileno(), False)
        try:
            del rest[: os.write(pipe.fileno(), rest)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            return
        if rest:
            self._unwritten[pipe] = rest

    def close(self, pipe: IO[bytes]) -> None:
        self._unwritten.pop(pipe, None)
        pipe.close()

    def end(self, children: Sequence[Child], seconds: float = KILL_AFTER) -> None:
        """End these children with SIGTERM, and after so long with SIGKILL."""
        for child in children:
            child.terminate()
        if not self.wait(lambda: all(child.poll() is not None for child in children), seconds):
            for child in children:
                child.kill()
            self.wait(lambda: all(child.poll() is not None for child in children))

    def run(
        self, command: Sequence[str], environment: Mapping[str, str], folder: Path, text: str = ""
    ) -> tuple[int, list[str]]:
        """Run a command with this input, and return its status and the lines of its standard output."""
        lines: list[str] = []
        child = start_with_pipes(command, environment, folder)
        assert child.stdin and child.stdout
        output = child.stdout
        self.read_lines(output, lambda line: lines.append(os.fsdecode(line)), lambda: None)
        try:
            self.write(child.stdin, os.fsencode(text))
            self.wait(lambda: child.stdin not in self._unwritten)
            child.stdin.close()
            self.wait(lambda: child.poll() is not None and output.closed)
        finally:
            child.terminate()
        return exit_status(child), lines


def start_with_pipes(command: Sequence[str], environment: Mapping[str, str], folder: Path | str) -> Child:
    return subprocess.Popen(
        command, env=environment, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    )
