"""The keys of a runtime file."""

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from hpcc_study.config.pods import Pod
from hpcc_study.config.source import Model
from hpcc_study.config.values import Environment, Line, Lines, Text, one_of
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


class Undo(Model):
    """How `explain` takes one difference from bare metal away."""

    remove: Annotated[Text, AfterValidator(_regular_expression)] = ""
    """A regular expression for the flags to leave out."""
    add: list[Text] = []


class RuntimeFile(Model):
    """An hpcc-study runtime file."""

    description: Text = ""
    extend: Line | None = None
    """A runtime to start from. flags, mounts, launcher_flags, preload, fixtures and env add to its."""
    based_on: Line | None = None
    """The runtime that `isolates` is measured against. Default: the one that this extends."""
    command: Annotated[list[Text], Field(min_length=1)] = ["{program}"]
    """The arguments that start one rank. The first is the tool."""
    flags: list[Text] = []
    """Inserted at {flags}."""
    without_flags: list[Text] = []
    """Flags of the extended runtime to leave out."""
    gpu_flags: dict[Annotated[str, one_of("nvidia", "amd")], list[Text]] = {}
    """By vendor. Inserted at {flags} where the site's `gres` asks for GPUs."""
    try_flags: list[list[Text]] = []
    """Sets of flags, tried in order on each node. The first that starts is inserted at {flags} too."""
    launcher_flags: list[Text] = []
    """Further arguments of the launcher, for runtimes that plug into it."""
    launcher: Annotated[Literal["mpirun", "srun"], one_of("mpirun", "srun")] | None = None
    """The only launcher that this runtime works under."""
    image: Line | None = None
    """A definition file or Dockerfile to build; a .sif, .sqsh, archive or folder; or a reference."""
    image_format: Annotated[str, one_of("sif", "tar", "sqsh", "as-is")] | None = None
    """What the tool takes as {image}. Default: worked out from the tool and the other keys."""
    image_args: Environment = {}
    """Settings of the shipped definitions, such as BLAS = "reference"."""
    mpi: Annotated[Literal["host", "image"], one_of("host", "image")] = "host"
    """Whose MPI and programs run: the host's, mounted in (bind), or the image's (hybrid)."""
    unpack: bool = False
    """Always run from a folder unpacked on each node."""
    unpack_when: Text = ""
    """Unpack if the tool prints this text when it starts the image file."""
    load: list[Text] = []
    """A command that loads {image} as {tag} on a node."""
    pull: list[Text] = []
    """A command that brings a plain reference, {image}, into the tool's own store on a node."""
    mounts: Lines = []
    """Further folders to mount: "PATH", "SOURCE:TARGET" or "SOURCE:TARGET:ro"."""
    mount_flag: list[Text] = []
    """How the tool is told of one mount. Repeated at {mounts}."""
    read_only_flag: list[Text] = []
    """How the tool is told of a mount that ends in ":ro"."""
    env: Environment = {}
    """Variables to set for the program."""
    modules: Lines = []
    """Modules to load for this runtime alone, after the site's."""
    tool_env: Environment = {}
    """Variables to set for the tool itself."""
    tool_unset: list[Annotated[str, AfterValidator(_variables)]] = []
    """Variables that the tool must not see. "A_{B,C}" stands for A_B and A_C."""
    env_flag: list[Text] = []
    """How the tool is told to pass on one variable. Repeated at {env}."""
    device_flag: list[Text] = []
    """How the tool is told of one InfiniBand device. Repeated at {devices}."""
    preload: Lines = []
    """Libraries to preload into the program: paths, or the names of the suite's own."""
    network: Line | None = None
    """A network for the ranks, set up once per job and node: "vxlan", "wireguard", or a script's path."""
    fixtures: Lines = []
    """What is set up around each launch, such as "gocryptfs": names, or the paths of scripts."""
    pod: Pod | None = None
    """It runs in Kubernetes pods with these settings."""
    requires: dict[str, Text] = {}
    """Shell commands that must succeed on the embedded cluster's machine, by the reason to give if one fails."""
    between_nodes: bool = False
    """It acts only on traffic between nodes, so `plan` warns of cells on one node. `network` implies it."""
    tether: bool = False
    """End the rank when the command ends. For tools whose daemon starts the rank."""
    cleanup: list[Text] = []
    """A command to run on each node after a failed launch and at the end of a job."""
    daemon_version: list[Text] = []
    """A command that prints the version of the tool's daemon. It runs on each node, for the report."""
    isolates: Text = ""
    """The one thing that this runtime changes, for the report."""
    explains: Line | None = None
    """The runtime whose slowdown this one tests. `based_on` is that runtime, or the baseline."""
    undo: dict[str, Undo] = {}
    """By the id of a cause in definitions/causes.csv."""
    version_says: Text = ""
    """A word that the tool's --version must print, so that another tool of the same name is not measured."""
    install: Text = ""
    """How to get the tool, for the message that says it is missing."""
    embedded_service: Line | None = None
    """A script that starts the tool's daemon on a node of the embedded cluster."""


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
