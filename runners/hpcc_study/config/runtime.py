"""A runtime file: a way to start one rank."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from hpcc_study.config.pods import Pod
from hpcc_study.config.scripts import Script, find_script
from hpcc_study.config.source import Model, Source, by_name, find_file, locate
from hpcc_study.config.values import PLACEHOLDER, Environment, Line, Lines, Text, one_of
from hpcc_study.errors import InputError, suggest
from hpcc_study.limits import MAX_CONFIG_BYTES
from hpcc_study.names import check_mountable, check_name
from hpcc_study.resources import DEFINITIONS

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
    "gpus",
)

_PLACEHOLDERS = {
    "command": LISTS + WORDS,
    "flags": WORDS,
    "gpu_flags": WORDS,
    "mount_flag": ("source", "target"),
    "read_only_flag": ("source", "target"),
    "env_flag": ("name", "value"),
    "device_flag": ("path",),
    "tool_env": ("tmp", "job", "uid"),
    "load": ("tool", "image", "tag", "tmp", "job", "uid"),
    "cleanup": ("tool", "tag", "tmp", "job", "uid"),
    "daemon_version": ("tool",),
    "launcher_flags": ("image", "tag", "workdir", "tmp", "job", "mount_list"),
}
_IMAGE_ARGS = ("BLAS", "CFLAGS", "OPENMPI_VERSION")
_ACCUMULATED = ("flags", "mounts", "launcher_flags", "preload", "tool_unset", "modules", "fixtures")
_MERGED = ("env", "tool_env", "image_args", "requires")
_NOT_INHERITED = ("description", "isolates", "based_on", "explains")
_NOT_MEASURED = {
    *_NOT_INHERITED,
    "install",
    "undo",
    "version_says",
    "extend",
    "embedded_service",
    "daemon_version",
    "between_nodes",
    "requires",
    "gpu_flags",  # They count only where the site asks for GPUs.
}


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


@dataclass(frozen=True)
class Runtime:
    name: str
    source: Source
    spec: RuntimeFile

    @property
    def tool(self) -> str | None:
        return None if PLACEHOLDER.search(self.spec.command[0]) else self.spec.command[0]

    @property
    def file_name(self) -> str:
        """A control has that of the baseline."""
        return self.source.path.stem

    @cached_property
    def network(self) -> Script | None:
        return Script.read(Path(self.spec.network)) if self.spec.network else None

    @cached_property
    def fixtures(self) -> list[Script]:
        return [Script.read(Path(file)) for file in dict.fromkeys(self.spec.fixtures)]

    def hides_shipped(self) -> bool:
        shipped = by_name(_folders()[1:]).get(self.name)
        return shipped is not None and Source.read(shipped).text != self.source.text

    @property
    def based_on(self) -> str:
        return Path(self.spec.based_on or self.spec.extend or "").name.removesuffix(".toml")

    @cached_property
    def own_files(self) -> list[Path]:
        """The scripts, programs and libraries that it names by path."""
        spec = self.spec
        words = [*spec.command, *spec.flags, *spec.launcher_flags, *spec.load, *spec.cleanup]
        named = [word for word in words if word.startswith("/") and _is_code(word)]
        return [Path(word) for word in dict.fromkeys(named + spec.preload) if "/" in word]

    def measured_keys(self) -> dict[str, Any]:
        """The keys that affect a measurement. Files appear by name alone, and are hashed separately."""
        keys = self.spec.model_dump(exclude=_NOT_MEASURED, exclude_defaults=True)
        if not any(Mount.parse(mount).read_only for mount in self.spec.mounts):
            keys.pop("read_only_flag", None)
        names = {str(file): file.name for file in self.own_files}
        for key in ("command", "flags", "launcher_flags", "load", "cleanup", "preload"):
            keys |= {key: [names.get(word, word) for word in keys[key]]} if key in keys else {}
        keys |= {"network": self.network.key} if self.network else {}
        keys |= {"fixtures": [fixture.key for fixture in self.fixtures]} if self.fixtures else {}
        if self.spec.pod and self.spec.pod.image:
            keys["pod"]["image"] = Path(self.spec.pod.image).name
        return keys | ({"image": Path(self.spec.image).name} if self.spec.image else {})


def _is_code(path: str) -> bool:
    """Other files that a command names, such as a log, may change without changing the measurement."""
    return os.path.isfile(path) and (os.access(path, os.X_OK) or path.endswith((".sh", ".py", ".so")))  # noqa: PTH113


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
    if not own.keys() & {
        "command",
        "extend",
        "launcher_flags",
        "env",
        "modules",
        "preload",
        "network",
        "fixtures",
        "pod",
    }:
        raise source.error(["command"], 'this key is required. The simplest is command = ["{program}"].')
    own.pop("without_flags", None)
    if not spec.extend:
        if spec.without_flags:
            raise source.error(["without_flags"], "this would be ignored. Add 'extend'.")
        return own
    me = source.path.resolve()
    # A runtime in the working folder may extend the shipped one that it hides.
    folders = _folders()[1:] if spec.extend == source.path.stem else _folders()
    with source.blaming(["extend"]):
        beside = source.path.parent
        path = locate(spec.extend, "runtime", [beside] * (len(folders) > 1) + folders, beside)
    if path.resolve() in (*children, me) or len(children) > 20:
        raise source.error(["extend"], f"'{spec.extend}' leads back to this file. Extend another runtime.")
    parent = _with_ancestors(Source.read(path), (*children, me))
    for flag in spec.without_flags:
        if flag not in (flags := parent.get("flags", [])):
            raise source.error(
                ["without_flags"], f"{spec.extend} has no flag '{flag}'. {suggest(flag, flags)}"
            )
        parent["flags"] = [other for other in flags if other != flag]
    merged = {key: value for key, value in parent.items() if key not in _NOT_INHERITED} | own
    merged |= {"pod": parent["pod"] | own["pod"]} if "pod" in parent and "pod" in own else {}
    if "mount_flag" in own and "read_only_flag" not in own:  # The parent's flag is for another tool.
        merged.pop("read_only_flag", None)
    if "command" in own and "gpu_flags" not in own and "{flags}" not in own["command"]:
        merged.pop("gpu_flags", None)
    merged |= {key: parent[key] + own[key] for key in _ACCUMULATED if key in parent and key in own}
    return merged | {key: parent.get(key, {}) | own.get(key, {}) for key in _MERGED}


def _files(source: Source, spec: RuntimeFile) -> dict[str, Any]:
    """Make paths absolute: a file is beside the runtime file, in the working folder, or shipped."""

    def find(key: str, name: str) -> str:
        found = find_file(name, source.path.parent) or find_file(name, DEFINITIONS)
        if not found:
            raise source.error([key], f"there is no file {name} beside this one or in the working folder.")
        return os.path.abspath(found)  # noqa: PTH100 (Links are kept, as the nodes may know only them.)

    files: dict[str, Any] = {}
    if spec.image and ":" not in spec.image and "#" not in spec.image:
        files["image"] = find("image", spec.image)
    if spec.pod and spec.pod.image and ":" not in spec.pod.image:
        files["pod"] = spec.pod.model_dump(exclude_unset=True) | {"image": find("pod", spec.pod.image)}
    if spec.embedded_service:
        files["embedded_service"] = find("embedded_service", spec.embedded_service)
    if spec.network:
        with source.blaming(["network"]):
            files["network"] = find_script("network", spec.network, source.path.parent)
    if spec.fixtures:
        with source.blaming(["fixtures"]):
            files["fixtures"] = [find_script("fixture", name, source.path.parent) for name in spec.fixtures]
    if spec.preload:
        files["preload"] = [find("preload", name) if "/" in name else name for name in spec.preload]
    if "/" in (tool := spec.command[0]) and (source.path.parent / tool).exists():
        files["command"] = [find("command", tool), *spec.command[1:]]
    return files


def _check(source: Source, spec: RuntimeFile) -> None:
    for key, allowed in _PLACEHOLDERS.items():
        tables = {"tool_env": spec.tool_env.values(), "gpu_flags": chain(*spec.gpu_flags.values())}
        for word in tables.get(key, getattr(spec, key)):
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
        ("gpu_flags", "flags"),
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
    """Refuse what would otherwise be ignored, or would fail only after an image has been built."""
    with source.blaming(["mounts"]):
        for mount in map(Mount.parse, spec.mounts):
            check_mountable(mount.source + mount.target)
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
    if spec.fixtures and spec.launcher_flags:
        raise source.error(["fixtures"], "a rank that the launcher's plug-in starts cannot enter a fixture.")
    if spec.pod and (spec.network or spec.fixtures or spec.launcher_flags or spec.modules or spec.tether):
        raise source.error(
            ["pod"], "'network', 'fixtures', 'launcher_flags', 'modules' and 'tether' do not work in a pod."
        )
    if spec.pod and (bool(spec.image) != spec.pod.nests_image or spec.pod.nests_image > spec.pod.privileged):
        raise source.error(
            ["pod"],
            "give a pod's own image under [pod]. A runtime with 'image' starts that one again inside the pod, "
            "and needs nests_image = true and privileged = true.",
        )
    libraries = [folder.name for folder in (DEFINITIONS / "libraries").iterdir()]
    for name in spec.preload:
        if "/" not in name and name not in libraries:
            raise source.error(
                ["preload"],
                f"the suite has no library '{name}'. {suggest(name, libraries)} Or give a path with a /.",
            )
