"""Choose which of a launch's programs its facts are about, where several shared the work."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from hpcc_study.collect.process_facts import Facts, read_facts
from hpcc_study.model.outcome import Launch, Shape
from hpcc_study.store.launch_folder import LaunchFolder

_CHOSEN = "chosen_programs"


class _Worker(NamedTuple):
    hash: str
    path: str

    @property
    def name(self) -> str:
        """Its file's name without a version, so that python3.11 is set beside python3.12."""
        return re.sub(r"[-\d.]+$", "", self.path.rpartition("/")[2])


def _workers(launch: Launch) -> list[_Worker]:
    """The programs that did a tenth as much work as the busiest, or more. The busiest comes first."""
    entries = (entry.partition(" ") for entry in launch.facts.get("workers", "").split("\t") if entry)
    return [_Worker(digest, path) for digest, _, path in entries]


def _compare_like_programs(launches: Sequence[Launch]) -> None:
    """Make the `executable` of a cell's watched launches that of the same programs.

    Which stage of a pipeline is the busiest can change from launch to launch. So the programs count that were the
    busiest in any launch and worked in all. If there are none, each launch keeps its own busiest.
    """
    cells: dict[Shape, list[tuple[Launch, list[_Worker]]]] = defaultdict(list)
    for launch in launches:
        if workers := _workers(launch):
            cells[launch.shape].append((launch, workers))
    for cell in cells.values():
        names = {workers[0].name for _, workers in cell}
        for _, workers in cell:
            names &= {worker.name for worker in workers}
        for launch, workers in cell:
            busiest = {worker.name: worker for worker in reversed(workers)}
            chosen = [busiest[name] for name in sorted(names)] or workers[:1]
            launch.facts["executable"] = "+".join(worker.hash for worker in chosen)
            launch.facts[_CHOSEN] = "\t".join(worker.path for worker in chosen)


def _share_within_jobs(launches: Sequence[Launch]) -> None:
    """Give a launch that was not watched the facts of its cell and runtime's watched launch in the same job."""
    watched = {(x.job_id, x.shape, x.runtime): x.facts for x in launches if _CHOSEN in x.facts}
    for launch in launches:
        model = watched.get((launch.job_id, launch.shape, launch.runtime))
        if not model or _CHOSEN in launch.facts or not launch.traced:
            continue
        # A program that nothing wraps is hashed in every launch, which shows a rebuild.
        if model[_CHOSEN] != launch.facts.get("program") or not launch.facts.get("executable"):
            launch.facts |= {name: model.get(name, "") for name in ("executable", "mpi_settings")}


def choose_programs(launches: Sequence[Launch]) -> None:
    """Set each valid launch's `executable` to that of the programs which did its cell's work."""
    valid = [launch for launch in launches if launch.ok]
    _compare_like_programs(valid)
    _share_within_jobs(valid)


def described_facts(launch: Launch) -> Facts:
    """The facts in the launch's folder, with the libraries of its chosen programs."""
    programs = [path for path in launch.facts.get(_CHOSEN, "").split("\t") if path]
    return read_facts(LaunchFolder(launch.described_in).facts(), programs)
