"""The records of a results folder's manifest, one for each concern. R reads them too."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from hpcc_study.model.additions import Additions
from hpcc_study.model.launch import Settings

FORMAT_VERSION = 3


class Record(BaseModel):
    """Keys that this release does not know are kept as they are."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Analysis(Record):
    """How the study asks to be judged."""

    baseline: str | None = None
    control: str | None = None
    repetitions: int | None = None
    alpha: float | None = None
    margin: float | None = None
    precision: float | None = None
    max_repetitions: int | None = None
    had_precision: bool = False


class Spending(Record):
    """How far a study's budget is spent. The amounts are seconds, which count for each node if `counts_nodes`."""

    budget: int
    counts_nodes: bool = False
    terms: str = ""  # a fingerprint of the budget, the margin, alpha and the cells
    in_file: str = ""  # a fingerprint of the study file's own budget, which a flag may have replaced
    is_open: bool = True

    # The statistics allow for every look at the data, and so need these.
    looks: int = 0
    is_last_stage: bool = False
    budgets: dict[str, int] = {}  # how many budgets have given blocks to each benchmark
    open_benchmarks: list[str] = []  # those that this budget has given blocks to, until it is closed
    stopped_early: list[str] = []

    pilots: int = 1
    rounds: dict[str, int] = {}  # by cell, as are the next
    block_seconds: dict[str, float] = {}
    sustained: list[str] = []  # cells whose sustained runs disagree with their turns, and are followed up
    skipped: list[str] = []  # blocks for which their job had no time
    jobs: dict[str, tuple[int, int]] = {}  # the nodes and seconds of each, in case the logs are lost

    spent: float = 0
    before_additions: dict[int, float] = {}  # what had been spent when runtimes were added, by their offset
    expected: float | None = None  # the total, as it looked after the pilot
    to_settle: float | None = None  # a further amount, which is likely to settle the remaining verdicts


class RuntimeRecord(Record):
    """A runtime as it was planned, as it was built, and as the nodes found it."""

    name: str
    label: str | None = ""
    description: str | None = ""
    command: str | None = ""
    isolates: str | None = ""
    network: str | None = ""
    extends: str | None = ""
    explains: str | None = ""
    version: str | None = ""
    image_sha256: str | None = ""
    flags: str | None = ""
    daemon_version: str | None = ""


class SiteRecord(Record):
    embedded: bool = True
    local: bool = False
    sockets: int | None = None
    cores_per_socket: int | None = None
    threads_per_core: int | None = None
    cluster: str | None = None
    partition: str | None = None
    launcher: str | None = None
    link_rate: int | str | None = None
    memory_bytes: int | None = None
    kubernetes: dict[str, str] | None = None  # how to reach the cluster, where the launches run in pods


class NodeRecord(Record):
    name: str = ""
    cpu: str = ""
    kernel: str = ""
    governor: str = ""


class LeftOut(Record):
    cell: str
    reason: str = ""


class Unavailable(Record):
    name: str
    reason: str = ""


class CheckRecord(Record):
    """The last check of the runtimes that passed."""

    fingerprint: str = ""
    single_copy: dict[str, bool] = {}


class Groups(Record):
    """How the runtimes are split among blocks, where only some launches can be alive on a node at once."""

    together: int = 0  # the most launches of a block; 0 where the check found no limit
    offsets: dict[str, int] = {}  # after which each runtime's blocks begin, even if none of them has run


class Topology(Record):
    """The largest even part of the CPUs that a job held on a node."""

    sockets: PositiveInt
    numa_domains: PositiveInt
    cores_per_socket: PositiveInt
    threads_per_core: PositiveInt


class Probe(Record):
    """What a short job found out about the site."""

    topology: Topology | None = None
    launcher: Literal["mpirun", "srun"] | None = None  # It is set where the usual one failed.


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    suite_version: str = ""
    is_export: bool = False  # An export has its tables, and no launches to write them from.

    # What was planned.
    name: str | None = None
    title: str = ""
    authors: list[str] = []
    labels: dict[str, str] = {}  # by runtime; they come before the runtimes' own
    seed: int | None = None
    created: str | None = None
    analysis: Analysis | None = None
    runtimes: list[RuntimeRecord] | None = None
    added: dict[str, int] = {}  # the number after which an added runtime's blocks begin
    groups: Groups = Groups()
    benchmarks: dict[str, dict[str, Any]] = {}
    varied: dict[str, dict[str, str]] = {}  # the settings of [sweep.vary], by benchmark
    mpi: str | None = None
    site: SiteRecord = SiteRecord()
    settings: dict[str, Any] = {}
    left_out: list[LeftOut] = []
    unavailable: list[Unavailable] = []
    warnings: list[str] = []
    blocks: int = 0
    extra_blocks: dict[str, int] = {}
    spending: Spending | None = None

    # What was built and checked. Only the folder of a sweep has `identity`.
    identity: Settings | None = None
    programs: dict[str, str] = {}
    software: dict[str, Any] = {}
    single_copy: dict[str, bool] = {}
    notes: list[str] = []
    check: CheckRecord = CheckRecord()
    probe: Probe = Probe()
    probed_libraries: list[str] = []

    # What the jobs found.
    nodes: list[NodeRecord] = []

    # Format 1 kept the hashes of an import's tables here.
    imported_tables: list[str] = []

    @property
    def additions(self) -> Additions:
        names = [runtime.name for runtime in self.runtimes or []]
        control = self.analysis.control if self.analysis else None
        return Additions(names, control, self.added, self.groups.together)
