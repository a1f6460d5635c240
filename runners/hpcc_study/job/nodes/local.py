"""This machine, as the one node of a job."""

import os
import pwd
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hpcc_study.job.nodes.base import Nodes, Ranks


class LocalNodes(Nodes):
    def __init__(self, results: Path, count: int, settings: Mapping[str, object]) -> None:
        super().__init__(results, count, settings)
        self.job_id = int(os.environ.get("HPCC_STUDY_JOB_ID") or self._next_id())
        self.task = int(os.environ.get("HPCC_STUDY_TASK", 0))
        self.node_list = os.uname().nodename

    def _next_id(self) -> int:
        """Number a job that was started by hand."""
        names = (file.name.partition(".")[0] for file in self.results.glob("logs/*"))
        return 1 + max((int(name) for name in names if name.isdecimal()), default=0)

    def unique_name(self) -> str:
        return f"local-{os.getpid()}"

    def start(self, environment: dict[str, str]) -> None:
        for name in [name for name in environment if name.startswith("SLURM_")]:
            del environment[name]  # Inside an allocation, these would make mpirun use Slurm.
        with suppress(KeyError):  # Slurm sets these, which some runtimes need. A container's shell may not.
            for name in ("USER", "LOGNAME"):
                environment.setdefault(name, pwd.getpwuid(os.getuid()).pw_name)
        # What a job finds out about the runtimes holds for the rest of its sweep, and for no other.
        sweeps_folder = environment.get("HPCC_STUDY_SWEEP_TMP")
        if sweeps_folder and Path(environment["HPCC_STUDY_STORE"]).is_relative_to(sweeps_folder):
            environment["HPCC_STUDY_KEEPS_CHOICES"] = "yes"
        environment["HPCC_STUDY_NODE_INDEX"] = "0"
        self._copies = f"{environment['HPCC_STUDY_SCRIPTS']}/node/copies.sh"

    def on_every_node(self, runtime: str, command: Sequence[str]) -> list[list[str]]:
        return [list(command)]

    def on_one_node(self, runtime: str, node: int, command: Sequence[str]) -> list[str]:
        return ["bash", self._copies, "0", "1", *command]

    def launcher(self, ranks: Ranks) -> list[str]:
        if ranks.mpi_launcher:
            return [*ranks.mpi_launcher, *ranks.mpi_options]
        return ["bash", self._copies, "0", str(ranks.ppn)]

    def cancel(self) -> None:
        """The agent outlives this process, and then ends what the job has started."""
        os.kill(os.getpid(), signal.SIGKILL)
