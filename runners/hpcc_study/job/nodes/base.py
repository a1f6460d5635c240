"""What a job needs of its scheduler. Each scheduler is one file in this package."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.job.events import Events


@dataclass(frozen=True)
class Ranks:
    """The processes of one launch."""

    runtime: str
    ppn: int
    node_cpus: int  # the CPUs of each node that the study uses
    mpi_launcher: Sequence[str]  # The program comes first. It is empty without MPI.
    mpi_options: Sequence[str]  # the site's, which follow all others


class Nodes(ABC):
    """The nodes of one job.

    The methods that return a command start nothing. The job starts it on its own machine, in the launch's folder
    and with the launch's variables, and ends it with SIGTERM.
    """

    job_id: int
    task: int  # the job's place among those of its script
    node_list: str  # as the scheduler writes it; known after `start`
    events: Events  # The job sets it before `start`. A method that takes long waits in it.
    can_share_keys = True  # Whether a key can reach every node in secret. Between nodes, that takes MUNGE.
    baseline = (
        ""  # Where each runtime has its own agents, those of this runtime stand for the nodes themselves.
    )

    def __init__(self, results: Path, count: int, settings: Mapping[str, object]) -> None:
        """`settings` is what the executor wrote for this class in the job script."""
        self.results, self.count, self.settings = results, count, settings

    def unique_name(self) -> str:
        """Return what tells this job from the user's other jobs on a node, in its scratch folder's name and in {job}."""
        return str(self.job_id)

    def start(self, environment: dict[str, str]) -> None:  # noqa: B027 (Most schedulers have nothing to do.)
        """Get the nodes ready. It may change the variables that all of the job's processes get."""

    def group(self, runtime: str) -> str:
        """Name the set of agents that serves this runtime. All share one, unless each runtime has its own pods."""
        return ""

    @abstractmethod
    def on_every_node(self, runtime: str, command: Sequence[str]) -> list[list[str]]:
        """Return commands that together run one copy on each node, and pass its standard input and output on.

        Each copy finds its node's number, from 0, in HPCC_STUDY_NODE_INDEX or else in SLURM_NODEID.
        """

    @abstractmethod
    def on_one_node(self, runtime: str, node: int, command: Sequence[str]) -> list[str]:
        """Return the command that runs one process of a launch on a node, which counts from 0."""

    @abstractmethod
    def launcher(self, ranks: Ranks) -> list[str]:
        """Return the words that stand before the command of a rank.

        A process without MPI finds its number in HPCC_STUDY_COPY or else in SLURM_PROCID.
        """

    def placeholders(self, runtime: str, ppn: int) -> dict[str, str]:
        """Return the values of any further placeholders in an MPI's launcher."""
        return {}

    def copy_in(self, runtime: str, folder: Path) -> None:  # noqa: B027 (Most nodes share the results folder.)
        """Give the nodes a launch's folder before it starts."""

    def copy_out(self, runtime: str, folder: Path) -> None:  # noqa: B027
        """Bring back what a launch wrote in its folder."""

    def check(self) -> None:  # noqa: B027
        """After a failure, raise JobError if the scheduler has taken a node away. The launch then runs again."""

    def stop(self) -> None:  # noqa: B027
        """Undo `start`. It is called however the job ends."""

    @abstractmethod
    def cancel(self) -> None:
        """End the job from outside, since it has failed to end within its budget. Another thread calls it."""
