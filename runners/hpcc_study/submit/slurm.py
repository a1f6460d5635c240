"""Slurm's commands. The same code drives a site's cluster and the embedded one."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hpcc_study.errors import StudyError, last_lines

_TIMEOUT = 300  # sbatch itself retries a full controller for two minutes
_SILENT = re.compile(
    "Unable to contact|Socket timed out|Zero Bytes|Connection re|Communication connection|standby"
)
_FULL = re.compile("MaxSubmit|GrpSubmit|SubmitJobs|temporarily unable|temporarily unavailable|MaxJobCount")

# Slurm's commands take options from these, ahead of a script's #SBATCH lines.
_OVERRIDES = re.compile("SQUEUE_|SINFO_|SCANCEL_|SBATCH_(JOB_NAME|TIMELIMIT|ARRAY_INX|EXPORT|WAIT|REQUEUE)")


class SlurmError(StudyError):
    pass


class NoAnswerError(SlurmError):
    """The controller is away, as during a restart."""


class QueueFullError(SlurmError):
    """A submit limit, which also counts the user's other jobs."""


class Job(NamedTuple):
    name: str
    task: int
    id: str
    state: str
    reason: str


@dataclass(frozen=True)
class Slurm:
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)
    enter: Sequence[str] = ()  # goes before every command
    submit_options: Sequence[str] = ()
    longest_pause: float = 30  # between two looks at the queue
    patience: float = 1800  # with a controller that does not answer

    def run(self, *arguments: str | Path, timeout: float = _TIMEOUT) -> str:
        env = {name: value for name, value in self.env.items() if not _OVERRIDES.match(name)}
        try:
            done = subprocess.run(
                [*self.enter, *arguments],
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise NoAnswerError(f"{arguments[0]} gave no answer in {timeout:.0f} s.") from None
        except OSError as error:
            raise SlurmError(f"{arguments[0]} cannot be run: {error.strerror}.") from None
        if done.returncode == 0:
            return done.stdout
        said = last_lines(done.stderr, 5)
        # The general refusal covers size and time limits too, which no waiting cures; those name themselves.
        unnamed_limit = "job submit limit" in said and not re.search(r"(QOS|Assoc)\w+", said)
        kind = NoAnswerError if _SILENT.search(said) else SlurmError
        raise (QueueFullError if _FULL.search(said) or unnamed_limit else kind)(
            f"{arguments[0]} failed: {said}"
        )

    def queue(self, prefix: str) -> list[Job]:
        """The user's queued and running jobs whose names start with `prefix`, in one request."""
        user = "0" if self.enter else str(os.getuid())
        rows = self.run(
            "squeue", f"--user={user}", "--all", "--array", "--noheader", "--format=%K|%A|%T|%r|%j"
        )
        jobs = []
        for row in (line.split("|", 4) for line in rows.splitlines()):
            if len(row) == 5 and row[4].startswith(prefix):
                jobs.append(
                    Job(row[4].removeprefix(prefix), int(row[0]) if row[0].isdigit() else 0, *row[1:4])
                )
        return jobs

    def submit(self, script: Path, folder: Path, tasks: range | None) -> str:
        array = [f"--array={tasks[0]}-{tasks[-1]}"] if tasks else []
        options = [
            "--parsable",
            f"--chdir={folder.absolute()}",
            "--output=logs/%j.log",
            *self.submit_options,
            *array,
        ]
        return self.run("sbatch", *options, script.absolute()).strip().partition(";")[0]

    def cancel(self, jobs: Sequence[Job]) -> None:
        if jobs:
            self.run("scancel", *sorted({job.id for job in jobs}))

    def end_states(self, ids: Sequence[str]) -> dict[str, str]:
        """How jobs ended, where the site keeps accounts; else nothing."""
        try:
            rows = self.run("sacct", "-nPX", "--format=JobIDRaw,State", f"--jobs={','.join(ids)}", timeout=30)
        except SlurmError:
            return {}
        return {
            job: state for job, _, state in (row.partition("|") for row in rows.splitlines()) if job.isdigit()
        }
