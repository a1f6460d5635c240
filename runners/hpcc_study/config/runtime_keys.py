"""The keys of a runtime file."""

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from hpcc_study.config.cold_start import Routes
from hpcc_study.config.pods import Pod
from hpcc_study.config.runtime_process import Process
from hpcc_study.config.runtime_swaps import Commands, Swaps
from hpcc_study.config.source import Model
from hpcc_study.config.values import Environment, Line, Lines, Text, Variable, one_of
from hpcc_study.errors import InputError


def _variables(names: str) -> str:
    if not re.fullmatch(r"(?a)(?!\d)(\w|\{\w+(,\w+)+\})+", names):
        raise ValueError(f'{names!r} names no variable. Write it like "A_B", or "A_{{B,C}}" for several.')
    return names


def _regular_expression(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error.msg}.") from None
    return text


def _entry(text: str) -> str:
    if ":" in text:
        raise ValueError(f"{text!r} is several entries. Make each an item of its own.")
    return text


_Entries = dict[Variable, list[Annotated[Line, AfterValidator(_entry)]]]


class Undo(Model):
    """The flags with which a search takes away a difference that the tool makes by default."""

    remove: Annotated[Text, AfterValidator(_regular_expression)] = ""
    """A regular expression for the flags to leave out. A flag and its value are matched as `--flag=value`."""
    add: list[Text] = []
    """The flags to add."""


class RuntimeFile(Model):
    """An hpcc-study runtime file.

    A key that has no effect gets a warning, and `flags`, `mount_flag` or `env_flag` without its placeholder is
    refused. The program's variables change in the order `env`, `env_from_job`, `unset`, `env_remove`, `env_prepend`.
    The words in braces are in docs/reference/hooks.md#placeholders.
    """

    description: Text = ""
    """What it is, in ordinary words, for the brief and the report."""
    label: Text = ""
    """Its name in figures and tables. Default: the file's name. It may be changed after measuring."""
    extend: Line | None = None
    """A runtime to start from. `flags`, `mounts`, `swaps`, `commands`, `launcher_flags`, `preload`, `fixtures`,
    `modules`, `env`, `unset`, `env_from_job`, `env_remove`, `env_prepend`, `process`, `tool_env`, `tool_unset`,
    `launcher_env` and `image_args` add to its; other keys replace."""
    based_on: Line | None = None
    """The runtime that `isolates` is measured against. Default: the one that this extends."""
    command: Annotated[list[Text], Field(min_length=1)] = ["{program}"]
    """The arguments that start one rank. The first is the tool, looked up on `PATH` after the site's modules. No
    shell reads them."""
    flags: list[Text] = []
    """Inserted at {flags}."""
    without_flags: list[Text] = []
    """Flags of the extended runtime to leave out."""
    without_words: list[Annotated[list[Text], Field(min_length=1)]] = []
    """Runs of words to leave out of the extended runtime's `command`, `flags` and `launcher_flags`, such as
    `[["--memory", "1g"]]`. A run of one word may also name its `network`, or one of its `mounts`, `preload` or
    `fixtures`."""
    gpu_flags: dict[Annotated[str, one_of("nvidia", "amd")], list[Text]] = {}
    """By vendor (`nvidia`, `amd`). Inserted at {flags} where the jobs have GPUs: see docs/reference/gpus.md."""
    try_flags: list[list[Text]] = []
    """Sets of flags that depend on version or privilege. Each node tries them in order, and inserts the first that
    starts at {flags}. The report shows the choice."""
    rootless_flags: list[Text] = []
    """Flags for a user who is not root. Each node tries the sets of `try_flags` with them first, and then without."""
    launcher_flags: list[Text] = []
    """Further arguments of the launcher, for runtimes that plug into it. Unless `command` has {flags}, `gpu_flags`
    follow them."""
    launcher_env: Environment = {}
    """Variables for the launcher, which the ranks inherit."""
    templates: dict[str, Text] = {}
    """Files that are filled in for each launch, in the folder `{files}`: the text of each by its name. Values are
    quoted for its suffix, which is `.json`, `.toml` or `.sh`. `{mounts}` and `{env}` become lists of their flags, and
    `{program}` a list of its words."""
    launcher: Annotated[Literal["mpirun", "srun"], one_of("mpirun", "srun")] | None = None
    """The only launcher that this runtime works under."""
    image: Line | None = None
    """A definition file or Dockerfile to build; a .sif, .sqsh, archive or folder; or a reference. See
    docs/guide/3-your-application.md#your-own-image."""
    image_format: Annotated[str, one_of("sif", "tar", "sqsh", "as-is")] | None = None
    """What the tool takes as {image}: "sif", "tar" (a root file system), "sqsh", or "as-is" for no conversion and no
    probe. Default: it follows from the tool, `load` and `launcher_flags`."""
    image_args: Environment = {}
    """For the hybrid definitions: `BLAS = "reference"`, `CFLAGS`, `OPENMPI_VERSION`."""
    mpi: Annotated[Literal["host", "image"], one_of("host", "image")] = "host"
    """Whose MPI and programs run: "host" mounts the host's (the bind model), and "image" uses the image's
    (hybrid)."""
    unpack: bool = False
    """Run from a folder, unpacked once on each node. Without it, that happens only if the image file does not
    start."""
    unpack_when: Text = ""
    """Also unpack if the tool prints this text, as some do when they unpack for every rank."""
    load: list[Text] = []
    """A command that loads {image} on each node, as {tag} or under a name with {digest}, before anything is timed.
    {image} is a root file system `.tar`, unless `image_format` says otherwise."""
    unload: list[Text] = []
    """A command that removes the image from the tool's store on each node, at the end of a job."""
    pull: list[Text] = []
    """A command that brings a plain reference, {image}, into the tool's store on each node, before anything is
    timed."""
    cold_start: Routes = Routes.model_construct()
    """The steps by which its image reaches a node, for docs/reference/cold-start.md."""
    mounts: Lines = []
    """Further folders to mount: "PATH", "SOURCE:TARGET" or "SOURCE:TARGET:ro"."""
    mount_flag: list[Text] = []
    """The flag for one mount, with {source} and {target}. Repeated at {mounts}."""
    read_only_flag: list[Text] = []
    """The same flag for a mount that ends in `:ro`."""
    shows_host_folders: bool = False
    """The tool shows the site's file systems at their own paths. {mounts} then has only the mounts that move a folder
    or make it read-only."""
    swaps: Swaps = []
    """Files and folders of the node that the program sees in place of others: "SOURCE:TARGET" or "SOURCE:TARGET:ro".
    The source `empty` is an empty file, and `scratch` a folder that lasts for the job. A swap replaces a mount or
    swap with the same target, and one inside another needs its target in that one's source. With no image and no
    privilege it takes a user namespace, which costs single-copy transfers. Pods and `launcher_flags` allow none. A
    sweep notices a changed source file, but does not look into a folder."""
    commands: Commands = {}
    """Programs to run in place of others, such as `{ sort = "/opt/gnu/sort" }`. The path is one inside the runtime."""
    env: Environment = {}
    """Variables for the program. `LD_LIBRARY_PATH` and `LD_PRELOAD` go in front of the image's or the job's own; an
    empty one clears it."""
    unset: list[Variable] = []
    """Variables that the program must not see, whoever sets them."""
    env_from_job: list[Variable] = []
    """Variables that the program gets as the job has them, whatever the image and the tool do to them."""
    env_remove: _Entries = {}
    """Entries to take out of lists such as `PATH` and `LD_PRELOAD`, by variable."""
    env_prepend: _Entries = {}
    """Entries to put in front of such lists, by variable."""
    process: Process = Process.model_construct()
    """Limits, scheduling, memory policy and namespaces of the program. Without privilege, a higher hard limit or a
    lower nice value fails the launch."""
    modules: Lines = []
    """Modules for this runtime alone, loaded after the site's, once for each job and node. The launcher stays the
    site's."""
    tool_env: Environment = {}
    """Variables for the tool itself, with {tmp}, {short_tmp}, {job}, {uid}, {place} and {ppn}."""
    tool_unset: list[Annotated[str, AfterValidator(_variables)]] = []
    """Variables that the tool must not see. "A_{B,C}" stands for A_B and A_C."""
    env_flag: list[Text] = []
    """For a tool that clears the environment, the flag for one variable, with {name} and {value}. Repeated at
    {env}."""
    device_flag: list[Text] = []
    """The flag for one device in `/dev/infiniband`, with {path}. Repeated at {devices}."""
    preload: Lines = []
    """Libraries to preload into the program: paths, or the names of the suite's own."""
    network: Line | None = None
    """A private network for the ranks, set up once for each job and node: "vxlan", "wireguard", or a script's path.
    See docs/reference/networks.md."""
    fixtures: Lines = []
    """What is set up around each launch, such as "gocryptfs": names, or the paths of scripts. See
    docs/reference/hooks.md#fixtures."""
    pod: Pod | None = None
    """It runs in Kubernetes pods with these settings (docs/reference/clusters.md#kubernetes)."""
    requires: dict[str, Text] = {}
    """Shell commands that must succeed on the embedded cluster's machine, by the reason to give if one fails."""
    between_nodes: bool = False
    """It acts only on traffic between nodes, so `plan` and the report warn of cells on one node. `network` implies
    it."""
    tether: bool = False
    """End the rank when the command ends, even by SIGKILL. For tools whose daemon starts the rank."""
    pin_inside: bool = False
    """Set the rank's CPU mask again inside the runtime, for a tool that resets it."""
    shared_container: bool = False
    """A node's ranks enter one container, which the tool starts for the ranks of one parent process. `node_start`
    implies it. See docs/guide/4-add-a-runtime.md#other-kinds-of-tool."""
    node_start: list[Text] = []
    """A command that starts the container {container} and returns. The first rank of each node runs it in every
    launch, and each rank's `command` then enters that container. Starting and stopping it count in `launch_s`."""
    node_stop: list[Text] = []
    """The command that ends {container}, once the node's ranks have left it."""
    program_in_file: bool = False
    """{program} becomes `sh FILE`, for a tool that would take the program's arguments for its own."""
    own_kernel: bool = False
    """Each rank runs on a kernel of its own, which numbers its CPUs anew and hides its processes. The study's launches
    then run whole."""
    runs_mpi: bool = True
    """If false, a study with an MPI benchmark is refused, and `runtimes check` tries a program without MPI."""
    lasting_processes: Lines = []
    """The names of processes that the tool keeps for its next start. They are ended with the job, and not with a
    launch."""
    cleanup: list[Text] = []
    """A command to run on each node after a failed launch and at the end of a job."""
    daemon_version: list[Text] = []
    """A command that prints the version of the tool's daemon, with {tool}. Each node runs it, and the report shows
    the answers beside the client's version."""
    isolates: Text = ""
    """The one thing that this runtime changes, for the report."""
    explains: Line | None = None
    """The runtime whose slowdown this one tests (docs/guide/3-your-application.md#a-test-of-your-own). `based_on` is
    that runtime, or the baseline. The test is confirmed if the interval of its share lies above zero, and refuted if
    that lies below 50%. The answer gives the largest such share, unless a search has confirmed a cause."""
    undo: dict[str, Undo] = {}
    """How to take a cause away, by a name. One with an id of `definitions/causes.csv` is tried only where that
    differs."""
    version_command: list[Text] = []
    """A command that prints the tool's version, with {tool}. Default: the tool's `--version`."""
    version_says: Text = ""
    """A word that the tool's `--version` must print. By it, a link to another tool is refused."""
    install: Text = ""
    """How to get the tool, for the message that says it is missing."""
    embedded_service: Line | None = None
    """A script that starts the tool's daemon on a node of the embedded cluster."""

    @property
    def starting_words(self) -> list[str]:
        """The words of the commands that start a rank, and so may hold {flags} and {mounts}."""
        return [*self.command, *self.node_start]

    @property
    def slots(self) -> list[str]:
        """The same, with the placeholders for lists that its `templates` hold."""
        text = "".join(self.templates.values())
        return [*self.starting_words, *(slot for slot in ("{mounts}", "{env}", "{program}") if slot in text)]

    @property
    def is_plug_in(self) -> bool:
        """Whether the launcher itself starts the image, so that a rank begins inside it."""
        flags = " ".join(self.launcher_flags)
        if not self.image:
            return "--container" in flags
        return bool(re.search(r"\{(image|tag|digest|files)\}", flags))

    @property
    def adjustments(self) -> list[str]:
        """The arguments with which native/timer/adjust.c changes the program's variables and process."""
        words = [f"env_from_job={name}" for name in self.env_from_job]
        words += [f"unset={name}" for name in self.unset]
        words += [
            f"env_remove={name}={each}" for name, entries in self.env_remove.items() for each in entries
        ]
        words += [
            f"env_prepend={name}={':'.join(entries)}" for name, entries in self.env_prepend.items() if entries
        ]
        for key, value in self.process.model_dump(exclude_defaults=True).items():
            if isinstance(value, dict):
                words += [f"{key}={name}={amount}" for name, amount in value.items()]
            else:
                words.append(f"{key}={','.join(value) if isinstance(value, list) else str(value).lower()}")
        return words


class Mount(NamedTuple):
    source: str
    target: str
    read_only: bool = False

    @classmethod
    def parse(cls, text: str) -> "Mount":
        source, *rest = text.split(":")
        mode = rest.pop() if rest and rest[-1] in ("ro", "rw") else ""
        if len(rest) > 1:
            raise InputError(f'{text!r} has an unknown option. Write "SOURCE:TARGET" or "SOURCE:TARGET:ro".')
        return cls(source, rest[0] if rest else source, mode == "ro")
