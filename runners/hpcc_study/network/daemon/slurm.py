"""Ask Slurm about jobs. A step's variables are its user's to set, so nothing is taken from those."""

from functools import lru_cache
from typing import NamedTuple

from hpcc_study.network.daemon.commands import run
from hpcc_study.network.daemon.errors import NetworkError

_SQUEUE = ("squeue", "--noheader", "--all", "--local")


class Job(NamedTuple):
    id: int
    restarts: int
    uid: int
    node_list: str


class Slurm:
    def __init__(self, path: str) -> None:
        self._variables = {"PATH": path}
        self.nodes = lru_cache(maxsize=1 << 14)(self._nodes)

    def ask(self, *command: str) -> str:
        return run(command, variables=self._variables)

    def jobs(self, *options: str) -> dict[int, Job]:
        """Return the jobs that hold nodes. Their names are not asked for, as one could pose as a further line."""
        said = self.ask(*_SQUEUE, *options, "--Format=JobID:|,RestartCnt:|,UserID:|,NodeList:|")
        rows = (line.split("|") for line in said.splitlines())
        return {int(row[0]): Job(int(row[0]), int(row[1]), int(row[2]), row[3]) for row in rows if row[3]}

    def job(self, number: int) -> Job:
        """The id of an array, or of a heterogeneous job, also lists its other parts."""
        if job := self.jobs(f"--jobs={number}").get(number):
            return job
        raise NetworkError(f"Slurm does not list job {number} as running")

    def name(self, job: Job) -> str:
        lines = self.ask(*_SQUEUE, f"--jobs={job.id}", "--format=%A|%j").split("\n")
        return next((line.partition("|")[2] for line in lines if line.startswith(f"{job.id}|")), "")

    def _nodes(self, node_list: str) -> list[str]:
        if "[" not in node_list:
            return node_list.split(",")
        return self.ask("scontrol", "show", "hostnames", node_list).split()
