"""A runtime: a way to start one rank, read from its file and those that it extends."""

import os
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from hpcc_study.config.cold_start import Route, routes_to_a_folder
from hpcc_study.config.image_names import has_transport, is_shipped, split_local
from hpcc_study.config.runtime_checks import check_runtime
from hpcc_study.config.runtime_extension import NOT_INHERITED, extended, without_words
from hpcc_study.config.runtime_keys import Mount, RuntimeFile
from hpcc_study.config.scripts import Script, find_script
from hpcc_study.config.source import Source, by_name, find_file, locate
from hpcc_study.errors import suggest
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS

_NOT_MEASURED = {
    *NOT_INHERITED,
    "install",
    "undo",
    "version_says",
    "extend",
    "embedded_service",
    "daemon_version",
    "between_nodes",
    "requires",
    "pull",
    "unload",
    "version_command",
    "lasting_processes",
    "runs_mpi",
    "cold_start",  # It counts only for the benchmarks that use it.
    "gpu_flags",  # They count only where the site asks for GPUs.
}
# A file with none of these would be bare metal by mistake.
_ENOUGH_ALONE = (
    "command", "extend", "launcher_flags", "env", "unset", "env_remove", "env_prepend", "process", "modules",
    "preload", "network", "fixtures", "pod", "swaps", "commands", "launcher_env",
)  # fmt: skip
_READ_SIF = ("apptainer", "singularity")


@cache
def _tools_with_a_store() -> list[str]:
    return list(tomllib.loads((DEFINITIONS / "tools.toml").read_text())["stores"]["tools"])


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

    @property
    def has_own_image(self) -> bool:
        """Whether its image is the user's, and not one of the suite's."""
        return bool(self.spec.image) and not is_shipped(self.spec.image or "")

    @property
    def _has_store(self) -> bool:
        spec = self.spec
        return (
            Path(spec.command[0]).name in _tools_with_a_store()
            or "{tag}" in spec.starting_words
            or bool(spec.pull)
        )

    @property
    def image_format(self) -> str | None:
        """The format that its tool needs. With None, a node hands it a SIF, or else the unpacked folder."""
        spec = self.spec
        if spec.image_format:
            return spec.image_format
        if spec.pod or spec.load:
            return "tar"
        if any(flag.startswith("--container-image") for flag in spec.launcher_flags):
            return "sqsh"  # The plug-in would fetch a reference anew for every launch.
        if "{image}" in " ".join(spec.launcher_flags) and not spec.unpack:
            # A plug-in may take a bundle, or a name in a store of its own.
            needs_sif = has_transport(image := spec.image or "") or image.endswith((".sif", ".def"))
            return "sif" if needs_sif and not self._has_store else "as-is"
        return "sif" if Path(spec.command[0]).name in _READ_SIF else None

    @property
    def keeps_reference(self) -> bool:
        """Whether its image is a reference that goes to a tool with an image store of its own."""
        spec = self.spec
        if not spec.image or split_local(spec.image)[1]:
            return False
        if self.image_format == "as-is":
            return True
        if spec.image_format or spec.unpack or self.image_format in ("sif", "sqsh"):
            return False
        return not has_transport(spec.image) or (self._has_store and not self.image_format)

    @cached_property
    def network(self) -> Script | None:
        return Script.read(Path(self.spec.network)) if self.spec.network else None

    @cached_property
    def fixtures(self) -> list[Script]:
        return [Script.read(Path(file)) for file in dict.fromkeys(self.spec.fixtures)]

    def route(self, source: str) -> Route | None:
        """Return the steps by which a cold start brings its image from the "registry" or the "shared" file."""
        own: Route | None = getattr(self.spec.cold_start, source)
        return own or (getattr(routes_to_a_folder(), source) if self.spec.unpack else None)

    def hides_shipped(self) -> bool:
        shipped = by_name(_folders()[1:]).get(self.name)
        return shipped is not None and Source.definition(shipped).text != self.source.text

    @property
    def based_on(self) -> str:
        return Path(self.spec.based_on or self.spec.extend or "").name.removesuffix(".toml")

    @cached_property
    def own_files(self) -> list[Path]:
        """The scripts, programs and libraries that it names by path."""
        spec = self.spec
        words = [*spec.starting_words, *spec.flags, *spec.launcher_flags, *spec.load, *spec.cleanup]
        named = [word for word in words if word.startswith("/") and _is_code(word)]
        return [Path(word) for word in dict.fromkeys(named + spec.preload) if "/" in word]

    def patched(self, name: str, keys: dict[str, Any]) -> "Runtime":
        """Return the runtime that a file with `extend` and these keys would give. Its paths must be absolute."""
        own = {key: value for key, value in keys.items() if key != "without_words"}
        parent = without_words(self.spec.model_dump(exclude_unset=True), keys.get("without_words", ()))
        return Runtime(name, self.source, self.source.parse(RuntimeFile, extended(parent, own)))

    def measured_keys(self) -> dict[str, Any]:
        """The keys that affect a measurement. Files appear by name alone, and are hashed separately."""
        keys = self.spec.model_dump(exclude=_NOT_MEASURED, exclude_defaults=True)
        if not any(Mount.parse(mount).read_only for mount in self.spec.mounts + self.spec.swaps):
            keys.pop("read_only_flag", None)
        names = {str(file): file.name for file in self.own_files}
        for key in ("command", "node_start", "flags", "launcher_flags", "load", "cleanup", "preload"):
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
    source = Source.definition(path)
    spec = source.parse(RuntimeFile, _with_ancestors(source, ()))
    check_runtime(source, spec)
    return Runtime(check_name(path.stem, str(path)), source, spec)


def _with_ancestors(source: Source, children: tuple[Path, ...]) -> dict[str, Any]:
    spec = source.parse(RuntimeFile)
    own = spec.model_dump(exclude_unset=True) | _files(source, spec)
    if own.keys().isdisjoint(_ENOUGH_ALONE):
        raise source.error(["command"], 'this key is required. The simplest is command = ["{program}"].')
    for key in ("without_flags", "without_words"):
        if own.pop(key, None) and not spec.extend:
            raise source.error([key], "this would be ignored. Add 'extend'.")
    if not spec.extend:
        return own
    me = source.path.resolve()
    # A runtime in the working folder may extend the shipped one that it hides.
    folders = _folders()[1:] if spec.extend == source.path.stem else _folders()
    with source.blaming(["extend"]):
        beside = source.path.parent
        path = locate(spec.extend, "runtime", [beside] * (len(folders) > 1) + folders, beside)
    if path.resolve() in (*children, me) or len(children) > 20:
        raise source.error(["extend"], f"'{spec.extend}' leads back to this file. Extend another runtime.")
    parent = _with_ancestors(Source.definition(path), (*children, me))
    for flag in spec.without_flags:
        if flag not in (flags := parent.get("flags", [])):
            raise source.error(
                ["without_flags"], f"{spec.extend} has no flag '{flag}'. {suggest(flag, flags)}"
            )
        parent["flags"] = [other for other in flags if other != flag]
    with source.blaming(["without_words"]):
        return extended(without_words(parent, spec.without_words), own)


def _find(source: Source, key: str, name: str) -> str:
    found = find_file(name, source.path.parent) or find_file(name, DEFINITIONS)
    if not found:
        raise source.error([key], f"there is no file {name} beside this one or in the working folder.")
    return os.path.abspath(found)  # noqa: PTH100 (Links are kept, as the nodes may know only them.)


def find_image(source: Source, key: str, image: str) -> str:
    """Return the image that a file names under this key, with its path made absolute."""
    prefix, path, tag = split_local(image)
    if not path:
        return image
    found = _find(source, key, path)
    return prefix + found + tag if tag else found  # Its contents tell its format.


def _files(source: Source, spec: RuntimeFile) -> dict[str, Any]:
    """Make paths absolute: a file is beside the runtime file, in the working folder, or shipped."""

    find = partial(_find, source)
    files: dict[str, Any] = {}
    if spec.image:
        files["image"] = find_image(source, "image", spec.image)
    if spec.pod and spec.pod.image:
        files["pod"] = spec.pod.model_dump(exclude_unset=True) | {
            "image": find_image(source, "pod", spec.pod.image)
        }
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
