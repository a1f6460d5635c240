"""Find out how many launches can be alive on a node at once, as they must be to take turns.

Slingshot allows a node three steps. Omni-Path has a fixed number of contexts, of which each rank takes one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hpcc_study.config.site import Cluster
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.names import run_id
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.masks import place
from hpcc_study.plan.rounds import Turns
from hpcc_study.provision.runtimes import BARE
from hpcc_study.store.launch_folder import LaunchFolders
from hpcc_study.workloads.probe import TURNS_PROBE, TURNS_PROBE_WITHOUT_MPI


@dataclass(frozen=True)
class TogetherTest:
    """A block in turns whose launches are all bare metal, so that no runtime can be why one does not start."""

    block: Block

    @classmethod
    def plan(
        cls, cells: Sequence[PlannedCell], launches: int, nodes: int, cluster: Cluster
    ) -> "TogetherTest | None":
        """Plan it for the study's fullest launch in turns. Return None if nothing could limit the launches."""
        in_turns = [planned for planned in cells if planned.turns.planned != 1]
        with_mpi = [planned for planned in in_turns if planned.benchmark.mpi]
        ppn = max((planned.cell.ppn for planned in with_mpi), default=1)
        if cluster.kind != "slurm" or not in_turns or launches < 2 or nodes * ppn < 2:
            return None
        probe = TURNS_PROBE if with_mpi else TURNS_PROBE_WITHOUT_MPI
        cell = Cell(probe.name, nodes, ppn, 1, "explicit", 0)
        planned = PlannedCell(
            cell, probe, Tuning(), replace(place(cell, cluster), overcommitted=True), turns=Turns(2, 2)
        )
        return cls(Block(planned, 1, tuple(f"{BARE}-{number + 1}" for number in range(launches))))

    def limit_found(self, folders: LaunchFolders) -> int:
        """Return the most launches that lived together, or 0 if all did.

        The job starts the launches one by one, and gives the turns up at the first that does not start.
        """
        notes = [folders[run_id(self.block.key, name)].notes() for name in self.block.order]
        if not any("gave_up_turns" in each for each in notes):
            return 0
        return max(0, sum("started_us" in each for each in notes) - 1)
