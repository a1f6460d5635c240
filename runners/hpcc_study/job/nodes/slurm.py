"""The nodes of a Slurm allocation."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from hpcc_study.job.errors import JobError
from hpcc_study.job.nodes.base import Nodes, Ranks

# Inherited from a submitting shell, these would override the placement on the launcher's line.
_PLACEMENT = (
    "SLURM_CPU_BIND",
    "SLURM_HINT",
    "SLURM_DISTRIBUTION",
    "SRUN_CPUS_PER_TASK",
    "SLURM_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
)
_BESIDE_OTHERS = ("--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--wait=0")
_ON_ONE_NODE = ("srun", "--nodes=1", "--ntasks=1", *_BESIDE_OTHERS)


class SlurmNodes(Nodes):
    def __init__(self, results: Path, count: int, settings: Mapping[str, object]) -> None:
        super().__init__(results, count, settings)
        if "SLURM_JOB_ID" not in os.environ:
            raise JobError("this script is a Slurm job: submit it with sbatch")
        self.job_id = int(os.environ["SLURM_JOB_ID"])
        self.task = int(os.environ.get("SLURM_ARRAY_TASK_ID", 0))
        self.node_list = os.environ["SLURM_JOB_NODELIST"]

    def start(self, environment: dict[str, str]) -> None:
        for name in _PLACEMENT:
            environment.pop(name, None)
        environment["SLURM_EXPORT_ENV"] = "ALL"
        # This is srun's --overlap, which also reaches the srun that an mpirun starts.
        environment["SLURM_OVERLAP"] = "1"
        # This is --wait=0. With a site's WaitTime, a step is killed so long after its first task has ended.
        environment["SLURM_WAIT"] = "0"
        # With its node's number after it, this is how node/plug_in.sh has a plug-in start a process there.
        environment["HPCC_STUDY_ON_NODE"] = " ".join([*_ON_ONE_NODE, "--relative="])
        # Below TreeWidth nodes, Slurm's default PMIx barrier waits for no other node, and MPI_Init then crashes at
        # times. The ring takes a step for each node, so larger jobs keep the default.
        width = cast(int, self.settings.get("tree_width", 0))
        if not width or self.count < width:
            environment.setdefault("SLURM_PMIX_FENCE", "ring")
        # MPI's session files would go to Slurm's TmpFS, where not every runtime can see them. But Slurm makes their
        # folder, and may do so from outside a job's private /tmp.
        scratch, private = (
            environment["HPCC_STUDY_TMP"],
            cast(list[str], self.settings.get("private_folders", [])),
        )
        if not any(Path(scratch).is_relative_to(folder) for folder in private):
            environment["SLURM_PMIX_TMPDIR"] = scratch

    def on_every_node(self, runtime: str, command: Sequence[str]) -> list[list[str]]:
        if self.count == 1:
            return [list(command)]
        tasks = [f"--nodes={self.count}", f"--ntasks={self.count}", "--ntasks-per-node=1"]
        # Slingshot allows a node only three steps that use it, so this one asks for no fabric.
        return [
            [
                "srun",
                *tasks,
                *_BESIDE_OTHERS,
                "--network=no_vni",
                "--kill-on-bad-exit",
                "--input=all",
                *command,
            ]
        ]

    def on_one_node(self, runtime: str, node: int, command: Sequence[str]) -> list[str]:
        return [*_ON_ONE_NODE, f"--relative={node}", *command]

    def launcher(self, ranks: Ranks) -> list[str]:
        # From Slurm 22.05 a step does not inherit the job's --cpus-per-task. That option confines a step to ppn times
        # so many CPUs, which must be all of them for our masks to fit.
        each, left_over = divmod(ranks.node_cpus, ranks.ppn)
        step = [
            f"--nodes={self.count}",
            f"--ntasks={self.count * ranks.ppn}",
            f"--ntasks-per-node={ranks.ppn}",
            "--whole" if left_over else f"--cpus-per-task={each}",
            "--distribution=block",
            "--cpu-bind=none",
            "--kill-on-bad-exit",
            "--wait=0",
        ]
        if not ranks.mpi_launcher:
            return ["srun", "--mpi=none", *step]
        if ranks.mpi_launcher[0] == "srun":
            return [*ranks.mpi_launcher, *step, *ranks.mpi_options]
        return [*ranks.mpi_launcher, *ranks.mpi_options]

    def cancel(self) -> None:
        # The plain id of an array's last task would cancel the whole array.
        array = os.environ.get("SLURM_ARRAY_JOB_ID")
        subprocess.run(["scancel", f"{array}_{self.task}" if array else str(self.job_id)])
