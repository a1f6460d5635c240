"""Run a benchmark that has several roles. Each starts once the one before is ready, and the timed one ends them all.

The timed role prints to output.log, and any other to launch-role-NAME.log.
"""

import os
import re
import subprocess
from pathlib import Path

from hpcc_study.job.command import rank_command
from hpcc_study.job.events import KILL_AFTER, Child, exit_status
from hpcc_study.job.launch import Launch, TimedOut
from hpcc_study.job.limits import TimeLimit
from hpcc_study.job.plan import Process

_POLL = 0.05
_ADDRESS = "^hpcc-study: address "  # The timer prints this first.
_NOT_THE_ROLES = re.compile("hpcc-study: |srun: |slurmstepd: ")
_LAST_BYTES = 1 << 16


class _RoleFailed(Exception):
    pass


class _Roles:
    def __init__(self, launch: Launch, limit: TimeLimit) -> None:
        self.launch, self.limit = launch, limit
        self.started: list[tuple[Process, Child]] = []
        self.addresses: dict[str, str] = {}

    def log(self, role: Process) -> Path:
        return self.launch.folder / ("output.log" if role.is_timed else f"launch-role-{role.name}.log")

    def note_problem(self, role: Process, problem: str) -> None:
        with self.log(role).open("rb") as log:
            log.seek(max(0, self.log(role).stat().st_size - _LAST_BYTES))
            text = self.launch.job.secrets.hide(os.fsdecode(log.read()))
        lines = [
            line[:200].replace("\t", " ") for line in text.splitlines() if not _NOT_THE_ROLES.match(line)
        ]
        said = f"Its last output: {' '.join(lines[-2:])}" if lines else ""
        self.launch.note(("role_problem", f"the {role.name} {problem}. {said}"))

    def check(self) -> None:
        """A role that is not timed may end, but only with success."""
        for role, child in self.started:
            if not role.is_timed and child.poll():
                self.note_problem(role, f"ended with exit status {exit_status(child)}")
                raise _RoleFailed

    def await_line(self, role: Process, child: Child, pattern: str, what: str) -> str:
        """Return the first line of the role's output that matches, as `grep -E` reads a pattern."""
        found, next_look = "", 0.0
        now = self.launch.job.events.now

        def has_appeared() -> bool:
            nonlocal found, next_look
            self.check()
            has_ended = child.poll() is not None
            if now() < next_look and not has_ended:
                return False
            grep = subprocess.run(
                ["grep", "-aE", "-m1", "-e", pattern, self.log(role)], stdout=subprocess.PIPE
            )
            found, next_look = os.fsdecode(grep.stdout), now() + _POLL / 2
            if not found and has_ended:
                self.note_problem(role, f"ended before it {what}")
                raise _RoleFailed
            return bool(found)

        try:
            self.launch.wait(has_appeared, self.limit, every=_POLL)
        except TimedOut:
            detail = "" if pattern == _ADDRESS else f": no line matched {pattern}"
            self.note_problem(role, f"was not ready within the time limit{detail}")
            raise
        return found

    def start(self, role: Process) -> None:
        launch, job = self.launch, self.launch.job
        variables = self.addresses | {"HPCC_STUDY_ROLE": role.name, "HPCC_STUDY_PLACE": str(role.node)}
        if not role.is_timed:
            variables["HPCC_STUDY_HELPS"] = "yes"
        rank = rank_command(job, launch.spec, launch.runtime, role)
        words = job.nodes.on_one_node(launch.runtime.name, role.node, rank)
        launch.note_command(words, f"command_{role.name}")
        child = launch.start(words, variables, self.log(role).name)
        self.started.append((role, child))
        address = self.await_line(role, child, _ADDRESS, "had started").split()[-1]
        self.addresses[f"HPCC_STUDY_ADDRESS_{role.name}"] = address
        if role.ready:
            self.await_line(role, child, role.ready, "was ready")

    def run(self) -> int:
        for role in self.launch.spec.processes:
            self.start(role)
        timed = next(child for role, child in self.started if role.is_timed)

        def has_ended() -> bool:
            self.check()
            return timed.poll() is not None

        self.launch.wait(has_ended, self.limit)
        return exit_status(timed)

    def stop(self) -> None:
        events = self.launch.job.events
        self.launch.agents.send("stop_roles", step=self.launch.step)
        for role, child in self.started:
            if role.is_timed:
                child.terminate()
        if not events.wait(lambda: all(child.poll() is not None for _, child in self.started), KILL_AFTER):
            events.end(self.launch.children)


def run_roles(launch: Launch, limit: TimeLimit) -> int:
    """Return the timed role's exit status, or 1 if a role has failed."""
    roles = _Roles(launch, limit)
    try:
        return roles.run()
    except _RoleFailed:
        return 1
    finally:
        roles.stop()
