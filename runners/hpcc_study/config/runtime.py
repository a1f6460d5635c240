"""A runtime file: a way to start one rank."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from hpcc_study.config.network import Network, find_network
from hpcc_study.config.source import Model, Source, by_name, find_file, locate
from hpcc_study.config.values import Environment, Line, Lines, Text, one_of
from hpcc_study.errors import InputError, suggest
from hpcc_study.limits import MAX_CONFIG_BYTES
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS

# A doubled brace is a literal one, and so is the shell's ${NAME}.
PLACEHOLDER = re.compile(r"\{\{|\}\}|(?<!\$)\{([a-z_]+)\}")
LISTS = ("program", "flags", "mounts", "env", "devices")
WORDS = (
    "tool",
    "image",
    "tag",
    "workdir",
    "tmp",
    "job",
    "step",
    "rank",
    "ppn",
    "cpus",
    "uid",
    "gid",
    "memlock",
)

_PLACEHOLDERS = {
    "command": LISTS + WORDS,
    "flags": WORDS,
    "mount_flag": ("source", "target"),
    "env_flag": ("name", "value"),
    "device_flag": ("path",),
    "tool_env": ("tmp", "job", "uid"),
    "load": ("tool", "image", "tag", "tmp", "job", "uid"),
    "cleanup": ("tool", "tag", "tmp", "job", "uid"),
    "daemon_version": ("tool",),
    "launcher_flags": ("image", "tag", "workdir", "tmp", "job", "mount_list"),
}
_IMAGE_ARGS = ("BLAS", "CFLAGS", "OPENMPI_VERSION")
_ACCUMULATED = ("flags", "mounts", "launcher_flags", "preload")
_NOT_INHERITED = ("description", "isolates")
_NOT_MEASURED = {*_NOT_INHERITED, "install", "extend", "embedded_service", "daemon_version", "between_nodes"}


class RuntimeFile(Model):
    """An hpcc-study runtime file."""

    description: Text = ""
    extend: Line | None = None
    """A runtime to start from. flags, mounts, launcher_flags, preload and env add to its; the rest replace."""
    command: Annotated[list[Text], Field(min_length=1)] = ["{program}"]
    """The arguments that start one rank. The first is the tool."""
    flags: list[Text] = []
    """Inserted at {flags}."""
    try_flags: list[list[Text]] = []
    """Sets of flags, tried in order on each node. The first that starts is inserted at {flags} too."""
    launcher_flags: list[Text] = []
    """Further arguments of the launcher, for runtimes that plug into it."""
    launcher: Annotated[Literal["mpirun", "srun"], one_of("mpirun", "srun")] | None = None
    """The only launcher that this runtime works under."""
    image: Line | None = None
    """A definition file or Dockerfile to build, a ready .sif, .tar or folder, or a reference."""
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
    mounts: Lines = []
    """Further folders to mount: "PATH" or "SOURCE:TARGET"."""
    mount_flag: list[Text] = []
    """How the tool is told of one mount. Repeated at {mounts}."""
    env: Environment = {}
    """Variables to set for the program."""
    tool_env: Environment = {}
    """Variables to set for the tool itself."""
    env_flag: list[Text] = []
    """How the tool is told to pass on one variable. Repeated at {env}."""
    device_flag: list[Text] = []
    """How the tool is told of one InfiniBand device. Repeated at {devices}."""
    preload: Lines = []
    """Libraries to preload into the program: paths, or the names of the suite's own."""
    network: Line | None = None
    """A network for the ranks, set up once per job and node: "vxlan", "wireguard", or a script's path."""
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
    install: Text = ""
    """How to get the tool, for the message that says it is missing."""
    embedded_service: Line | None = None
    """A script that starts the tool's daemon on a node of the embedded cluster."""


@dataclass(frozen=True)
class Runtime:
    name: str
    source: Source
    spec: RuntimeFile

    @property
    def tool(self) -> str | None:
        return None if PLACEHOLDER.search(self.spec.command[0]) else self.spec.command[0]

    @cached_property
    def network(self) -> Network | None:
        return Network.read(Path(self.spec.network)) if self.spec.network else None

    def hides_shipped(self) -> bool:
        shipped = by_name(_folders()[1:]).get(self.name)
        return shipped is not None and Source.read(shipped).text != self.source.text

    def identity(self) -> dict[str, Any]:
        """The keys that bear on a measurement. Files count by name, so that an installation can move."""
        keys = self.spec.model_dump(exclude=_NOT_MEASURED, exclude_defaults=True)
        keys |= {"network": self.network.key} if self.network else {}
        return keys | ({"image": Path(self.spec.image).name} if self.spec.image else {})


def _folders() -> list[Path]:
    return [Path("definitions/runtimes"), DEFINITIONS / "runtimes"]


def known_runtimes() -> list[str]:
    return sorted(by_name(_folders()))


def load_runtime(reference: str, beside: Path = Path()) -> Runtime:
    path = locate(reference, "runtime", _folders(), beside)
    source = Source.read(path)
    spec = source.parse(RuntimeFile, _with_ancestors(source, ()))
    _check(source, spec)
    _check_parts(source, spec)
    return Runtime(check_name(path.stem, str(path)), source, spec)


def _with_ancestors(source: Source, children: tuple[Path, ...]) -> dict[str, Any]:
    spec = source.parse(RuntimeFile)
    own = spec.model_dump(exclude_unset=True) | _files(source, spec)
    if not own.keys() & {"command", "extend", "launcher_flags", "env", "preload", "network"}:
        raise source.error(["command"], 'this key is required. The simplest is command = ["{program}"].')
    if not spec.extend:
        return own
    me = source.path.resolve()
    # A runtime in the working folder may extend the shipped one that it hides.
    folders = _folders()[1:] if spec.extend == source.path.stem else _folders()
    try:
        path = locate(
            spec.extend, "runtime", [source.path.parent] * (len(folders) > 1) + folders, source.path.parent
        )
    except InputError as error:
        raise source.error(["extend"], str(error)) from None
    if path.resolve() in (*children, me) or len(children) > 20:
        raise source.error(["extend"], f"'{spec.extend}' leads back to this file. Extend another runtime.")
    parent = _with_ancestors(Source.read(path), (*children, me))
    merged = {key: value for key, value in parent.items() if key not in _NOT_INHERITED} | own
    merged |= {key: parent[key] + own[key] for key in _ACCUMULATED if key in parent and key in own}
    return merged | {key: parent.get(key, {}) | own.get(key, {}) for key in ("env", "tool_env", "image_args")}


def _files(source: Source, spec: RuntimeFile) -> dict[str, Any]:
    """Make paths absolute: a file is beside the runtime file, in the working folder, or shipped."""

    def find(key: str, name: str) -> str:
        found = find_file(name, source.path.parent) or find_file(name, DEFINITIONS)
        if not found:
            raise source.error([key], f"there is no file {name} beside this one or in the working folder.")
        return os.path.abspath(found)  # noqa: PTH100 (links stay, since compute nodes may know only them)

    files: dict[str, Any] = {}
    if spec.image and ":" not in spec.image and "#" not in spec.image:
        files["image"] = find("image", spec.image)
    if spec.embedded_service:
        files["embedded_service"] = find("embedded_service", spec.embedded_service)
    if spec.network:
        try:
            files["network"] = find_network(spec.network, source.path.parent)
        except InputError as error:
            raise source.error(["network"], str(error)) from None
    if spec.preload:
        files["preload"] = [find("preload", name) if "/" in name else name for name in spec.preload]
    if "/" in (tool := spec.command[0]) and (source.path.parent / tool).exists():
        files["command"] = [find("command", tool), *spec.command[1:]]
    return files


def _check(source: Source, spec: RuntimeFile) -> None:
    for key, allowed in _PLACEHOLDERS.items():
        for word in spec.tool_env.values() if key == "tool_env" else getattr(spec, key):
            for name in filter(None, PLACEHOLDER.findall(word)):
                if name not in allowed:
                    raise source.error(
                        [key], f"{{{name}}} is not a placeholder here. {suggest(name, allowed)}"
                    )
                if name in LISTS and word != f"{{{name}}}":
                    raise source.error(
                        [key], f"{{{name}}} stands for several words. Make it an item of its own."
                    )
                if name in ("image", "tag") and not spec.image:
                    raise source.error([key], f"{{{name}}} needs the key 'image'. Add it.")
    if spec.command.count("{program}") != 1:
        raise source.error(["command"], 'it must hold "{program}" once, where the benchmark is to go.')
    for key, slot in (
        ("flags", "flags"),
        ("try_flags", "flags"),
        ("mount_flag", "mounts"),
        ("env_flag", "env"),
    ):
        if getattr(spec, key) and f"{{{slot}}}" not in spec.command:
            raise source.error([key], f'this would be ignored. Add "{{{slot}}}" to the command.')
    for key, slot in (("mount_flag", "mounts"), ("env_flag", "env"), ("device_flag", "devices")):
        if f"{{{slot}}}" in spec.command and not getattr(spec, key):
            raise source.error(["command"], f"{{{slot}}} needs the key '{key}'. Add it.")
    if spec.mounts and not spec.mount_flag and not spec.launcher_flags:
        raise source.error(
            ["mounts"], "this would be ignored. Add 'mount_flag', and {mounts} to the command."
        )
    if spec.mpi == "image" and not spec.image:
        raise source.error(["mpi"], "\"image\" needs the key 'image'. Add it.")
    if spec.image and not re.search(
        r"\{(image|tag)\}", " ".join(spec.command + spec.flags + spec.launcher_flags)
    ):
        raise source.error(["image"], 'this would be ignored. Add "{image}" to the command.')


def is_hybrid_definition(file: Path) -> bool:
    """Whether it runs the suite's own install script, which alone reads `image_args`."""
    small = os.path.isfile(file) and file.stat().st_size <= MAX_CONFIG_BYTES  # noqa: PTH113 (never raises)
    return small and b"/opt/source/image/install.sh" in file.read_bytes()


def _check_parts(source: Source, spec: RuntimeFile) -> None:
    """What would otherwise be ignored, or show only after an image has been built."""
    if spec.image_args and not is_hybrid_definition(Path(spec.image or "")):
        raise source.error(["image_args"], "only a hybrid definition reads these. Extend a hybrid runtime.")
    for name, value in spec.image_args.items():
        if name not in _IMAGE_ARGS:
            raise source.error(["image_args", name], f"no such setting. {suggest(name, _IMAGE_ARGS)}")
        if name == "BLAS" and value not in ("openblas", "reference"):
            raise source.error(
                ["image_args", name], f'{value!r} is not offered. Write "reference" or "openblas".'
            )
    if spec.network and spec.tether:
        raise source.error(
            ["network"],
            "a rank that a daemon starts cannot join a network. Extend a runtime that has no daemon.",
        )
    libraries = [folder.name for folder in (DEFINITIONS / "libraries").iterdir()]
    for name in spec.preload:
        if "/" not in name and name not in libraries:
            raise source.error(
                ["preload"],
                f"the suite has no library '{name}'. {suggest(name, libraries)} Or give a path with a /.",
            )
