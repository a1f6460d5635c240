"""This machine, as the one node of a job."""

import os
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpcc_study.job.nodes.base import Nodes, Ranks


class LocalNodes(Nodes):
    def __init__(self, results: Path, count: int, settings: Mapping[str, object]) -> None:
        super().__init__(results, count, settings)
        self.job_id = int(os.environ["HPCC_STUDY_JOB_ID"])
        self.task = int(os.environ.get("HPCC_STUDY_TASK", 0))
        self.node_list = os.uname().nodename

    def start(self, environment: dict[str, str]) -> None:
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
