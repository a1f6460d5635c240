"""A site file: where to measure."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from hpcc_study.config.pods import Kubernetes
from hpcc_study.config.secure import Secure
from hpcc_study.config.source import KeyProblem, Model
from hpcc_study.config.values import BitRate, Bytes, Count, Environment, Line, Lines, Seconds, Text, one_of
from hpcc_study.limits import MAX_NODES, MAX_THREADS
from hpcc_study.resources import default_cache

SHAPE_KEYS = ("sockets", "cores_per_socket", "threads_per_core")
QUEUE_KEYS = ("partition", "account", "qos", "constraint", "reservation")

_OUR_OPTIONS = {
    *("--job-name", "--nodes", "--array", "--time", "--output", "--error", "--chdir", "--wait"),
    *(
        "--ntasks",
        "--ntasks-per-node",
        "--cpus-per-task",
        "-J",
        "-N",
        "-a",
        "-t",
        "-o",
        "-e",
        "-D",
        "-W",
        "-n",
        "-c",
    ),
}


_SHORT_OPTIONS = {"nodelist": "w", "exclude": "x", "clusters": "M", "account": "A", "qos": "q"}


def _option_pattern(name: str) -> re.Pattern[str]:
    short = rf"|-{_SHORT_OPTIONS[name]}\s*" if name in _SHORT_OPTIONS else ""
    return re.compile(
        rf"""(?<!\S)(?:--{name.replace("clusters", "clusters?")}(?:=|\s+){short})("[^"]*"|\S+)"""
    )


def without_option(lines: list[str], name: str) -> list[str]:
    return [*filter(None, (_option_pattern(name).sub("", line).strip() for line in lines))]


def _slurm_word(text: str) -> str:
    if any(character in text for character in " \"'\\#`$%"):
        raise ValueError(f"Slurm cannot take {text!r} here. Remove spaces, quotes and \\ # ` $ %.")
    return text


def _option(text: str) -> str:
    option = text.removeprefix("#SBATCH").strip()
    if not option.startswith("-"):
        raise ValueError(f'{text!r} is not an sbatch option. Write it like "--mail-type=END".')
    for word in option.split():
        if word.partition("=")[0] in _OUR_OPTIONS or word[:2] in _OUR_OPTIONS:
            raise ValueError(
                f"the suite sets or rules out {word!r}. Remove it ('max_time' limits a job's length)."
            )
    if any("," in name or name == "all" for name in _option_pattern("clusters").findall(option)):
        raise ValueError("a study's launches must all run on one cluster. Name only that one.")
    return option


def _one_word(text: str) -> str:
    if re.match(r"-[\w-]+\s", text):
        raise ValueError(f"{text!r} is several words. Write one word an item: {json.dumps(text.split())}.")
    return text


def _no_thread_count(env: dict[str, str]) -> dict[str, str]:
    for name in env:
        if re.fullmatch("(OMP|OPENBLAS|MKL|BLIS)_NUM_THREADS", name):
            raise KeyProblem(name, "each cell sets this. Remove it, and use 'threads' in the study.")
    return env


def _a_minute(seconds: int) -> int:
    if seconds < 60:
        raise ValueError('Slurm counts time limits in minutes. The nearest valid value is "1m".')
    return seconds


Word = Annotated[Line, AfterValidator(_slurm_word)]
Extent = Annotated[int, Field(ge=1, le=MAX_THREADS)]


class Build(Model):
    """How to build the programs and images."""

    mpicc: Line = "mpicc"
    """The MPI compiler wrapper: a name on `PATH` (after `modules`) or a path. With a path, the `mpirun` beside it is
    used. `mpicc.NAME` goes with `mpirun.NAME`. conda-forge's needs `OMPI_CC = "gcc"` under `env`."""
    cflags: Line = "-O3"
    """The compiler's flags, in hybrid images too. The suite never adds `-march=native`, as login and compute nodes
    differ."""
    blas: Line = "-lopenblas"
    """The linker flags of a threaded BLAS with the CBLAS interface. A study that gives HPL several threads is refused
    with a serial one, unless this key names it. On RHEL, `-lopenblas` is serial and `-lopenblaso` threaded. Default:
    the first of OpenBLAS, FlexiBLAS, MKL and BLIS that runs several threads, in the modules' folders and then the
    system's."""
    hpcc_source: Line | None = None
    """The HPCC 1.5.0 tarball. Its checksum is verified wherever it comes from. Default: downloaded."""
    base_image: Line | None = None
    """A Debian or Ubuntu base for images: a registry reference, or a root file system `.tar`. Default: one that fits
    the host (docs/reference/images.md#the-base)."""
    openmpi_source: Line | None = None
    """Build Open MPI in hybrid images: a tarball, or "host" to download the host's version. Only a tarball can be
    packed. Default: the base's package."""
    images: dict[str, Line] = {}
    """Images built elsewhere, by the name of the definition that they stand in for."""


class Site(Model):
    """An hpcc-study site file. What is left out is asked of Slurm."""

    scheduler: Annotated[Literal["slurm", "local"], one_of("slurm", "local")] = "slurm"
    """With "local", this machine is the one node, and no Slurm is used. Keys for a queue or a node's shape are then
    refused. An explicit "slurm" forbids falling back to it."""
    partition: Word | None = None
    """One partition, or several joined by commas. If its nodes differ in shape, or by over 10% in memory, the largest
    group of like ones is used. Default: Slurm's."""
    account: Word | None = None
    """Passed to `sbatch`."""
    qos: Word | None = None
    """Passed to `sbatch`."""
    constraint: Word | None = None
    """Node features, joined by `&` or `|`. Slurm does not report CPU models, so set it where nodes of one shape have
    different CPUs."""
    reservation: Word | None = None
    """Passed to `sbatch`."""
    gres: Word | None = None
    """The generic resources that a job asks for on each node, such as "gpu:4"."""
    gpus_per_node: Count | None = None
    """A node's GPUs, where a job gets them without `gres`. Default: those that `gres` asks for."""
    gpu_vendor: Annotated[Literal["nvidia", "amd"], one_of("nvidia", "amd")] = "nvidia"
    """Whose GPUs they are. It chooses among a runtime's `gpu_flags`: see docs/reference/gpus.md."""
    exclusive: bool = True
    """Whether to pass `--exclusive`. Without it, a job asks for all of a node's CPUs instead."""
    request_memory: bool = True
    """Whether to ask for all the memory that a job may have. Turn it off where the site forbids `--mem`. Sizes then
    follow `DefMemPerCPU` or `DefMemPerNode`."""
    sbatch: list[Annotated[Line, AfterValidator(_option)]] = []
    """Further `#SBATCH` options, such as `["--mail-type=FAIL"]`. The plan follows `--mem`, `--mem-per-cpu`,
    `--nodelist`, `--exclude` and `--clusters`. Options that the suite sets, or that have a key, are refused. Of the
    shell's `SBATCH_` variables, only `ACCOUNT`, `QOS`, `RESERVATION` and `WCKEY` apply, since others would override
    the job scripts."""
    sockets: Extent | None = None
    """A node's sockets. Its shape may differ from Slurm's, but must have as many CPUs. Default: from Slurm."""
    cores_per_socket: Extent | None = None
    """The cores of each socket. Default: from Slurm."""
    threads_per_core: Extent | None = None
    """The hardware threads of each core. Default: from Slurm."""
    memory: Bytes | None = None
    """A node's memory, such as "64GiB". The lower of this and Slurm's holds. Default: from Slurm."""
    cpu_cache: Bytes | None = None
    """A node's last-level cache, all sockets together, for the warning that STREAM fits in it. Default: 4 MiB a
    core."""
    max_nodes: Annotated[int, Field(ge=1, le=MAX_NODES)] | None = None
    """The most nodes of one job. Default: all that match."""
    launcher: Annotated[Literal["mpirun", "srun"], one_of("mpirun", "srun")] = "mpirun"
    """What starts the ranks. "srun" needs Slurm's PMIx or PMI-2 plug-in, depending on the MPI. Default: "mpirun" if
    it works, else "srun"."""
    mpi: Line | None = None
    """The name or path of an MPI file (docs/reference/clusters.md#mpi). `plan` for a cluster elsewhere assumes Open
    MPI without it. Default: the one that matches the `mpi.h` of `build.mpicc`."""
    mpi_options: list[Annotated[Text, AfterValidator(_one_word)]] = []
    """Further arguments of the launcher, one word each: `["--mca", "pml", "ucx"]`."""
    modules: Lines = []
    """Modules to load, for building and in every job."""
    env: Annotated[Environment, AfterValidator(_no_thread_count)] = {}
    """Variables for building and for every job. They are passed into containers. Thread counts such as
    `OMP_NUM_THREADS` are refused: each cell sets them."""
    max_jobs: Count | None = None
    """The most jobs of a study in the queue at once. Each task of an array counts as one. Default: Slurm's limit."""
    max_time: Annotated[Seconds, AfterValidator(_a_minute)] | None = None
    """The longest job, such as "12h" or "1-12:00:00". Slurm's limits hold too. Without it, jobs are filled up to 4
    hours, and only a single block makes one longer."""
    counters: bool = False
    """Whether to count each launch's instructions and cycles, where the node allows that: see
    docs/reference/columns.md#columns."""
    cache_dir: Line | None = None
    """Where programs, tools and images are kept, each image as one file. The compute nodes must see it.
    `HPCC_STUDY_CACHE` and `XDG_CACHE_HOME` move the default. R and the suite's own Python always use the default.
    Default: `~/.cache/hpcc-study`."""
    node_tmp: Line | None = None
    """Scratch space on each node, as an absolute path. Nodes must not share it, so set it where `TMPDIR` is on a
    shared file system. An image that cannot be mounted is unpacked here, once for each node. If the path has more
    than 32 characters, the job's other files go in `/tmp`, since a socket's path must be short. Default: the job's
    `TMPDIR`, or `/tmp`."""
    link_rate: BitRate | None = None
    """The rate of the embedded cluster's links, such as "10Gbit". It has no effect on a real cluster. Default:
    unlimited."""
    build: Build = Build()
    """The compiler, flags, BLAS, sources and images (docs/reference/clusters.md#software)."""
    kubernetes: Kubernetes | None = None
    """A cluster that runs the study in pods, with no Slurm (docs/reference/clusters.md#kubernetes)."""
    secure: Secure = Secure()
    """The site's Vault and its nodes' key, for secure jobs (docs/reference/secure.md)."""

    def option(self, name: str) -> str:
        """The value of one of sbatch's options, by its long name, if `sbatch` gives it."""
        return str([*[""], *_option_pattern(name).findall(" ".join(self.sbatch))][-1]).strip("\"'")

    @property
    def gpu_count(self) -> int:
        """The GPUs that a job has on each node. In `gres`, a type may stand before the count."""
        asked = [
            re.fullmatch(r"(?:gres[:/])?gpu(?::.*?)??(?::(\d+))?", each)
            for each in (self.gres or "").split(",")
        ]
        return self.gpus_per_node or sum(int(found[1] or 1) for found in asked if found)

    @property
    def gpus(self) -> str:
        """The vendor, if the jobs have GPUs."""
        return self.gpu_vendor if self.gpu_count else ""

    @property
    def sets_memory(self) -> bool:
        return any(map(self.option, ("mem", "mem-per-cpu", "mem-per-gpu")))

    @property
    def cache(self) -> Path:
        return Path(self.cache_dir) if self.cache_dir else default_cache()


@dataclass(frozen=True)
class Policy:
    """What the scheduler allows this user, beyond a job's size and length."""

    min_nodes: int = 1
    node_limit_source: str = ""  # such as "the QOS 'debug'", where that allows fewer nodes than there are
    node_seconds: int | None = None  # the most that one job may cost
    max_jobs: int | None = None
    accounts: tuple[str, ...] = ()
    qos_names: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # the accounts and QOS whose limits hold
    unread: str = ""  # why those limits are not known
    account: str = ""  # the one that a job gets, and its QOS
    qos: str = ""
    barred_accounts: tuple[str, ...] = ()  # the user's that the partition does not admit
    barred_qos: tuple[str, ...] = ()
    node_memory: int = 0  # the bytes that --mem=0 asks for
    memory_per_node: int = 0  # the most bytes that a job may ask for, if there is a limit
    memory_per_cpu: int = 0
    down: bool = False  # The partition takes jobs, and starts none.
    max_steps: int = 40_000  # of one job: MaxStepCount, with Slurm's default
    is_federated: bool = False  # Slurm would offer a job to other clusters too.
    private_folders: tuple[str, ...] = ()  # Each job gets empty ones of its own (job_container/tmpfs).
    tree_width: int = 0  # TreeWidth; 0 where it is not known


@dataclass(frozen=True)
class Cluster:
    """A site, with the values that its file leaves out taken from Slurm or from this machine."""

    site: Site
    sockets: int
    cores_per_socket: int
    threads_per_core: int
    memory: int | None
    max_nodes: int | None
    max_time: int | None
    cpus: int  # what Slurm counts on a node: hardware threads or cores, as it is configured
    kind: Literal["slurm", "kubernetes", "embedded", "local", "elsewhere"]
    host_cpus: int = 0  # what the embedded nodes share
    reserved_threads: int = 0  # hardware threads that jobs do not get, which the shape above leaves out
    numa_domains: int = 0  # of a node. It is 0 until a job has looked at one.
    own_shape: bool = False  # The site file gives another shape than Slurm does.
    memory_option: str = "--mem=0"
    name: str = ""
    node_names: tuple[str, ...] = ()
    listed_nodes: tuple[str, ...] = ()
    excluded_nodes: tuple[str, ...] = ()
    policy: Policy = Policy()
    nodes_note: str = ""
    shape_note: str = ""
    kubernetes: Kubernetes | None = None  # It is set where the launches run in pods.
    allows_host_pods: bool = True
    has_fabric: bool = False  # The local machine has a device of a fast network.

    @property
    def notes(self) -> list[str]:
        """What was chosen or assumed, for the user."""
        return [*filter(None, (self.nodes_note, self.shape_note))]

    @property
    def max_jobs(self) -> int | None:
        return min(filter(None, (self.site.max_jobs, self.policy.max_jobs)), default=None)

    def time_limit(self, nodes: int) -> int | None:
        """The longest job on this many nodes."""
        by_cost = self.policy.node_seconds and max(60, self.policy.node_seconds // nodes)
        return min(filter(None, (self.max_time, by_cost)), default=None)

    def few_nodes(self, wanted: int = 2) -> int:
        """The nearest number of nodes that a job may have."""
        return max(self.policy.min_nodes, min(wanted, self.max_nodes or wanted))

    @property
    def threads(self) -> int:
        return self.sockets * self.cores_per_socket * self.threads_per_core

    @property
    def last_level_cache(self) -> int:
        """Slurm does not report it, so 4 MiB a core is assumed unless the site file gives it."""
        return self.site.cpu_cache or self.sockets * self.cores_per_socket * 4 << 20

    @property
    def needs_sweep(self) -> bool:
        """Whether its jobs end with the process that submitted them."""
        return self.on_this_machine or bool(self.kubernetes)

    @property
    def embedded(self) -> bool:
        return self.kind == "embedded"

    @property
    def local(self) -> bool:
        return self.kind == "local"

    @property
    def on_this_machine(self) -> bool:
        """Whether the jobs run here, so that what this machine has is what they have."""
        return self.embedded or self.local

    @property
    def lacks_fabric(self) -> bool:
        """Whether it is known that MPI would search for a fast network in vain."""
        return self.on_this_machine and not self.has_fabric
