"""The interface between a campaign and whatever runs its launches."""

import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from hpcc_study.config.mpi import Mpi, default_mpi
from hpcc_study.config.runtime import Runtime
from hpcc_study.errors import StudyError
from hpcc_study.model.build import NOT_BUILT, BuildFacts
from hpcc_study.model.job import Job
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.jobs import Script, Timing
from hpcc_study.provision.fixtures import why_refused_here
from hpcc_study.provision.runtimes import Built
from hpcc_study.provision.toolchain import Toolchain


class CancelledError(StudyError):
    """The user ran `cancel` while this command was waiting."""


@dataclass(frozen=True)
class Software:
    """What jobs start their launches with, as far as it is known."""

    mpi: Mpi
    version: str = ""
    mpirun: str = "mpirun"
    built: BuildFacts = NOT_BUILT

    @classmethod
    def of(cls, tools: Toolchain, built: BuildFacts = NOT_BUILT) -> "Software":
        return cls(tools.mpi or default_mpi(), tools.mpi_version, tools.mpirun, built)


class Batch(NamedTuple):
    """Jobs that were written together, and are ready to submit."""

    name: str
    jobs: int


def why_unable_here(runtime: Runtime) -> str:
    """Say what this machine lacks for the runtime or its fixtures, or return an empty text."""
    for reason, test in runtime.spec.requires.items():
        if subprocess.run(["bash", "-c", test], stdin=subprocess.DEVNULL, capture_output=True).returncode:
            return reason
    return why_refused_here(runtime)


class Executor(Protocol):
    def why_unable(self, runtime: Runtime) -> str:
        """Why this runtime cannot run here, as far as that is known without a job."""

    def write_runtimes(self, built: Built, single_copy: Mapping[str, bool]) -> None:
        """Write how each runtime starts a process."""

    def write_jobs(
        self, blocks: Sequence[Block], timing: Timing, software: Software, *, checks: bool = False
    ) -> list[Batch]:
        """Write the jobs that run these blocks. With `checks`, their launches are kept apart."""

    def try_jobs(self, scripts: Sequence[Script]) -> None:
        """Raise an error that names the fix if the scheduler would refuse one of these. It submits nothing."""

    def started(self, runtimes: Sequence[Runtime]) -> AbstractContextManager[None]:
        """Start the cluster, if it is one of our own, for as long as the context lasts."""

    def jobs(self, *, patient: bool = False) -> list[Job]:
        """The folder's queued and running jobs. With `patient`, a scheduler that is restarting is waited for."""

    def submit(self, batches: Sequence[Batch]) -> int:
        """Submit what the site's limits allow now. Returns the number of jobs that `wait` has yet to submit."""

    def wait(self, report: Callable[[str], None]) -> set[str]:
        """Wait until none of the folder's jobs is left. Returns the ids of those that it saw."""

    def cancel(self, jobs: Sequence[Job]) -> None: ...

    def record_ends(self, job_ids: Iterable[str]) -> bool:
        """Store how these jobs ended, which one on a dead node cannot log itself. Returns whether that is news."""

    def versions(self) -> dict[str, str]:
        """The scheduler's name and version, for the report."""
