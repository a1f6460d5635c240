"""What a job is to run: the plan in its script, and the specs of its launches."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hpcc_study.job.errors import JobError

BUILD_FIRST = "run 'hpcc-study build STUDY --site FILE --out DIR' first, with this study, site and folder"


class Cell(NamedTuple):
    """How the job schedules the launches of a cell. What they run is in their specs."""

    limit_s: int  # the time limit of a launch, or of one turn
    longest_s: int  # the most that the limit grows to, while the launch makes progress
    rounds: int | str = 1  # With "auto", their cost decides. With 1, the launches run one after the other.
    idle_share: float = 0  # of its cores, which a launch may use while it waits for its turn
    block_s: float = 0  # how long a block is expected to take, where a budget depends on that
    files: str = ""  # the folder that holds the benchmark's `files`
    slice_s: float = 0  # the length of a time slice, or 0 for none


class Block(NamedTuple):
    cell: str
    number: int
    order: list[str]
    sustain_s: float = 0  # how long each launch is to run round after round, without sleeping
    whole: bool = False  # It runs whole, to check its cell's slices.
    paced_by: str = ""  # the baseline, where launches that are far slower than it run only a few rounds
    is_described: bool = False  # Rank 0 of each launch describes itself, whatever the plan says.

    @property
    def key(self) -> str:
        return f"{self.cell}-b{self.number}"


class WarmUp(NamedTuple):
    """A cell at a smaller size. The job runs it once under each runtime, and discards the results."""

    cell: str
    limit_s: int
    processes: list[dict[str, Any]]
    inputs: dict[str, str]


class Plan(NamedTuple):
    script: str
    launches: str  # the folder in the results that the launches go to
    scheduler: str
    settings: dict[str, object]  # for the scheduler's class in nodes/
    nodes: int
    node_tmp: str
    time_limit_s: int
    max_output: int
    pilot_block_s: float  # A block of the pilot gets no further round after so long.
    python: str
    relay: str
    mpirun: str
    describes: bool  # whether rank 0 describes itself, once for each cell and runtime
    key_file: str  # for the HMACs of its variables
    runtimes: list[str]
    variables: dict[str, str]
    cells: dict[str, dict[str, Any]]
    jobs: list[dict[str, Any]]  # each with its `blocks`, and its part of the budget as `budget_s`
    warm_up: dict[str, Any] | None
    is_standing: bool = False  # It has no blocks of its own: see standing.py.

    def cell(self, name: str) -> Cell:
        return Cell(**self.cells[name])

    def blocks(self, task: int) -> list[Block]:
        return [Block(**block) for block in self.jobs[task]["blocks"]]


class Runtime(NamedTuple):
    """What the job itself must know of a runtime. The ranks read runtimes/NAME.sh."""

    name: str
    image: str
    tag: str
    mounts: list[str]  # each SOURCE:TARGET
    host_mounts: list[str]  # the host MPI's, which count only where their source exists
    has_daemon: bool  # A daemon starts its ranks.
    network: str
    joiner: str
    fixtures: list[str]
    wants_secret: bool
    digest: str = ""
    unpacked: str = ""  # the name of the folder in each node's store, if its image may be unpacked there
    read_only: Sequence[str] = ()  # further mounts
    gpu_flags: Sequence[str] = ()  # for the launcher
    shell: Sequence[str] = ("bash",)  # the words that run node/rank.sh
    kept: Sequence[str] = ()  # the variables whose values a plug-in must not replace with the image's
    lasting_processes: Sequence[str] = ()  # the names of those that are not a launch's leftovers
    launcher_env: Mapping[str, str] = {}


class Process(NamedTuple):
    command: list[str]
    name: str
    node: int
    ready: str
    is_timed: bool


class ColdStart(NamedTuple):
    """How a launch's image reaches its nodes. The commands and `image` hold placeholders: see config/cold_start.py."""

    source: (
        str  # the file or folder that must not be cached: an image, a registry's storage, or the added files
    )
    added: str  # where the program finds the files that its benchmark adds
    counts_run: bool
    layer_bytes: int = 0  # of the image in the registry; 0 where there is no registry
    rate: int = 0  # the registry's, in bit/s; 0 for no limit
    steps: Mapping[str, Sequence[str]] = {}
    on_first_node: Sequence[str] = ()
    after_pull: str = ""
    image: str = ""
    unpack: Sequence[str] = ()  # unpacks {image} into {folder}, for a node that cannot mount it
    clear: Sequence[str] = ()
    variables: Mapping[str, str] = {}
    tool: str = ""
    tool_folders: Sequence[str] = ()


class Spec(NamedTuple):
    """The parts of a LaunchSpec that say how to start it."""

    identity: str
    text: str
    benchmark: str
    ppn: int
    threads: int
    cpu_masks: str
    inputs: dict[str, str]
    kind: str
    processes: list[Process]
    output: str
    node_cpus: int
    variables: dict[str, str]
    mpi_variables: dict[str, str]
    mpi_options: list[str]
    daemon_options: list[str]
    mpi_launcher: list[str]
    rank_variables: list[str]
    mpi_prefixes: list[str]  # of the variables that a launch records
    launcher_flags: list[str]
    cold_start: dict[str, Any] | None = None  # the fields of a ColdStart

    @property
    def cpus(self) -> int:
        """Count the CPUs that the launch holds on each node."""
        ranges = [mask.split("-") for mask in self.cpu_masks.split()]
        return len({cpu for first, last in ranges for cpu in range(int(first), int(last) + 1)})

    def warming_up(self, warm_up: WarmUp) -> "Spec":
        processes = [Process(**process) for process in warm_up.processes]
        return self._replace(identity="", processes=processes, inputs=warm_up.inputs)


def read_runtime(scripts: Path, name: str) -> Runtime:
    try:
        return Runtime(**json.loads((scripts / f"runtimes/{name}.json").read_bytes()))
    except FileNotFoundError:
        raise JobError(f"{name} is not built: {BUILD_FIRST}") from None


def read_spec(scripts: Path, cell: str, runtime: str) -> Spec:
    try:
        identity, text, _ = (scripts / f"specs/{cell}-{runtime}.txt").read_bytes().decode().split("\n")
    except FileNotFoundError:
        raise JobError(f"the launch has no spec: {BUILD_FIRST}") from None
    spec = json.loads(text)
    role, start, mpi = spec["roles"][0], spec["start"], spec["mpi"] or {}
    return Spec(
        identity=identity,
        text=text,
        benchmark=spec["cell"][0],
        ppn=role["ppn"],
        threads=role["threads"],
        cpu_masks=role["cpu_masks"],
        inputs=role["inputs"],
        processes=[Process(**process) for process in start.pop("processes")],
        mpi_launcher=mpi.get("launcher", []),
        rank_variables=mpi.get("rank_variables", []),
        mpi_prefixes=mpi.get("settings", []),
        launcher_flags=spec["runtime"]["launcher_flags"],
        **start,
    )
