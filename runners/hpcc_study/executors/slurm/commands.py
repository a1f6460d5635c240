"""Slurm's commands. The same code drives a site's cluster and the embedded one."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hpcc_study.errors import StudyError, last_lines
from hpcc_study.model.job import Job
from hpcc_study.store.jobs import JobFiles

_TIMEOUT = 300
_KEY = re.compile(r"(\w+)(?: += +|=)(\S*)")
_SILENT = re.compile(
    "Unable to contact|Socket timed out|Zero Bytes|Connection re|Communication connection|standby"
)
_NOT_CONFIGURED = re.compile(
    "Could not establish a configuration source|Unable to process configuration file"
)
_DENIED = re.compile("Access/permission denied")
_FULL = re.compile("MaxSubmit|GrpSubmit|SubmitJobs|temporarily unable|temporarily unavailable|queue full")

# If the controller is full, sbatch retries for two minutes. We stop it, so that `cancel` works meanwhile.
_RETRYING = b"sleeping and retrying"

# Slurm's commands take options from these, ahead of a script's #SBATCH lines. Those with SLURM_ are left by an
# allocation that we were started in, and would reach our jobs' steps.
_OVERRIDES = re.compile(
    "SQUEUE_|SINFO_|SCANCEL_|SACCT_|SBATCH_(?!ACCOUNT|QOS|RESERVATION|WCKEY)"
    "|SRUN_|SLURM_(MEM_PER_|CPU_BIND|CPUS_PER_|TRES_PER_|NTASKS|NPROCS|HINT|ARRAY_|EXACT|THREADS_PER_CORE)"
)
# In a federation, these commands would otherwise show the other clusters' nodes and jobs too.
_ONE_CLUSTER = {f"{command}_LOCAL": "1" for command in ("SINFO", "SQUEUE", "SCONTROL", "SACCT")}
# Sites set SBATCH_ variables for these three, which we keep. The script's own value is repeated to override them.
_DEFAULTED = re.compile(r"^#SBATCH (--(?:account|qos|reservation)=\S+)$", re.MULTILINE)


class SlurmError(StudyError):
    pass


class NoAnswerError(SlurmError):
    """The controller does not answer, as during a restart."""


class NotConfiguredError(SlurmError):
    """Slurm's commands are installed, but no cluster is configured."""


class DeniedError(SlurmError):
    """The site keeps this from ordinary users."""


class QueueFullError(SlurmError):
    """A submit limit, which also counts the user's other jobs."""


def refusal(command: str, stderr: str) -> SlurmError:
    """Turn what a Slurm command printed into an error whose type says whether waiting may help."""
    said = last_lines(stderr, 5)
    if _NOT_CONFIGURED.search(said):
        return NotConfiguredError(f"{command} failed: {said}")
    if _DENIED.search(said):
        return DeniedError(f"{command} failed: {said}")
    # Slurm's general refusal also covers size and time limits, where waiting does not help. It names those.
    unnamed_limit = "job submit limit" in said and not re.search(r"(QOS|Assoc)\w+|Max\w+PerAccount", said)
    kind = NoAnswerError if _SILENT.search(said) else SlurmError
    return (QueueFullError if _FULL.search(said) or unnamed_limit else kind)(f"{command} failed: {said}")


def in_seconds(duration: str) -> int | None:
    """A duration as Slurm prints it. An unlimited one gives None."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", duration)):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def in_bytes(amount: str) -> int:
    """An amount of memory as Slurm prints and reads it. A plain number counts megabytes."""
    number, unit = (amount[:-1], amount[-1]) if amount[-1].isalpha() else (amount, "M")
    return int(float(number) * (1 << 10 * " KMGTP".index(unit)))


def _own_id(job: Job) -> str:
    """The waiting tasks of an array share one plain id, which stands for the whole array."""
    return f"{job.array_id}_{job.task}" if job.array_id else job.id


def _await(process: subprocess.Popen[bytes], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    try:
        while time.monotonic() < deadline:
            try:
                process.communicate(timeout=0.2)
                return
            except subprocess.TimeoutExpired as waiting:
                if _RETRYING in (waiting.stderr or b""):
                    return
    finally:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    raise TimeoutError


@dataclass(frozen=True)
class Slurm:
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)
    enter: Sequence[str] = ()  # goes before every command
    submit_options: Sequence[str] = ()
    longest_pause: float = 30  # between two requests to squeue
    cluster: str = ""  # the site's --clusters, which every command must be given
    patience: float = 1800  # the seconds to wait for a controller that does not answer

    def run(self, *arguments: str | Path, timeout: float = _TIMEOUT) -> str:
        env = {name: value for name, value in self.env.items() if not _OVERRIDES.match(name)}
        if self.cluster and arguments[0] in ("sinfo", "squeue", "scancel", "sacct", "scontrol"):
            arguments = (arguments[0], f"--clusters={self.cluster}", *arguments[1:])
        try:
            with subprocess.Popen(
                [*self.enter, *arguments],
                env=env | _ONE_CLUSTER,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                process_group=0,
            ) as process:
                _await(process, timeout)
                stdout, stderr = (text.decode(errors="replace") for text in process.communicate())
        except TimeoutError:
            raise NoAnswerError(f"{arguments[0]} gave no answer in {timeout:.0f} s.") from None
        except OSError as error:
            raise SlurmError(f"{arguments[0]} cannot be run: {error.strerror}.") from None
        if process.returncode:
            raise refusal(str(arguments[0]), stderr)
        return stdout

    def _squeue(self, *options: str) -> list[str]:
        user = "0" if self.enter else str(os.getuid())
        return self.run("squeue", f"--user={user}", "--all", "--array", "--noheader", *options).splitlines()

    def queue(self, prefix: str) -> list[Job]:
        """The user's queued and running jobs whose names start with `prefix`, in one request."""
        jobs = []
        for row in (line.split("|", 5) for line in self._squeue("--format=%K|%F|%A|%T|%r|%j")):
            if len(row) == 6 and row[5].startswith(prefix):
                task, array_id, job_id, state, reason, name = row
                job = Job(name.removeprefix(prefix), 0, job_id, state, reason)
                jobs.append(job._replace(task=int(task), array_id=array_id) if task.isdigit() else job)
        return jobs

    def sbatch(self, script: Path, *options: str) -> str:
        own = _DEFAULTED.findall(script.read_text(errors="replace"))
        return self.run("sbatch", *own, *self.submit_options, *options, script.absolute())

    def submit(self, script: Path, folder: Path, tasks: range | None) -> str:
        options = ["--parsable", f"--chdir={folder.absolute()}", f"--output={JobFiles.LOG_PATTERN}"]
        options += [f"--array={tasks[0]}-{tasks[-1]}"] if tasks else []
        return self.sbatch(script, *options).strip().rpartition("\n")[2].partition(";")[0]

    def show(self, *what: str) -> dict[str, str]:
        """The keys that `scontrol show` prints. There are none where the site keeps them private."""
        return dict(_KEY.findall(self._shown(*what)))

    def show_each(self, kind: str) -> list[dict[str, str]]:
        """The keys of each partition, or of each record of another kind."""
        rows = (dict(_KEY.findall(record)) for record in self._shown(kind).split("\n\n"))
        return [row for row in rows if row]

    def _shown(self, *what: str) -> str:
        with suppress(SlurmError):
            return self.run("scontrol", "--all", "show", *what, timeout=60)
        return ""

    def is_federated(self) -> bool:
        return "Sibling:" in self._shown("federation")

    def partitions_of(self, job: Job) -> list[str]:
        """Those in which a pending job waits."""
        return self.show("job", _own_id(job)).get("Partition", "").split(",")

    def largest_array(self) -> int | None:
        """1 where the site has turned arrays off; None where it does not say."""
        size = self.show("config").get("MaxArraySize", "")
        return max(1, int(size)) if size.isdecimal() else None

    def cancel(self, jobs: Sequence[Job], *options: str) -> None:
        if jobs:
            self.run("scancel", *options, *sorted(map(_own_id, jobs)))

    def end_states(self, ids: Sequence[str]) -> dict[str, str]:
        """How jobs ended, by the site's accounts, or else as far as the controller still remembers."""
        rows: list[str] = []
        with suppress(SlurmError):
            accounts = ("sacct", "-nPX", "--format=JobIDRaw,State", f"--jobs={','.join(ids)}")
            rows = self.run(*accounts, timeout=30).splitlines()
        with suppress(SlurmError):
            rows = rows or self._squeue("--states=all", "--format=%A|%T")
        states = dict(row.partition("|")[::2] for row in rows)
        return {job: states[job] for job in ids if job in states}
