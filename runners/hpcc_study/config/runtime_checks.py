"""Refuse a runtime file whose keys do not fit together."""

import os
import re
from itertools import chain
from pathlib import Path

from hpcc_study.config.cold_start import check_routes
from hpcc_study.config.image_names import split_local
from hpcc_study.config.runtime_keys import Mount, RuntimeFile
from hpcc_study.config.runtime_templates import check_templates
from hpcc_study.config.source import Source
from hpcc_study.errors import suggest
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.limits import MAX_CONFIG_BYTES
from hpcc_study.names import check_mountable
from hpcc_study.resources import DEFINITIONS

LISTS = ("program", "flags", "mounts", "env", "devices")
WORDS = (
    "tool",
    "image",
    "tag",
    "digest",
    "files",
    "workdir",
    "tmp",
    "short_tmp",
    "job",
    "step",
    "rank",
    "ppn",
    "cpus",
    "uid",
    "gid",
    "memlock",
    "nofile",
    "nproc",
    "gpus",
    "place",
    "container",
)

_PLACEHOLDERS = {
    "command": LISTS + WORDS,
    "node_start": LISTS[1:] + WORDS,
    "node_stop": ("tool", "container", "tmp", "job", "uid"),
    "flags": WORDS,
    "gpu_flags": WORDS,
    "mount_flag": ("source", "target"),
    "read_only_flag": ("source", "target"),
    "env_flag": ("name", "value"),
    "device_flag": ("path",),
    "tool_env": ("tmp", "short_tmp", "job", "uid", "place", "ppn"),
    "load": ("tool", "image", "tag", "digest", "tmp", "job", "uid"),
    "unload": ("tool", "tag", "digest", "tmp", "job", "uid"),
    "pull": ("tool", "image", "tmp", "job", "uid"),
    "cleanup": ("tool", "tag", "folder", "tmp", "short_tmp", "job", "uid"),
    "daemon_version": ("tool",),
    "version_command": ("tool",),
    "launcher_flags": ("image", "tag", "digest", "files", "workdir", "tmp", "job", "mount_list"),
}
_IMAGE_ARGS = ("BLAS", "CFLAGS", "OPENMPI_VERSION")


def check_runtime(source: Source, spec: RuntimeFile) -> None:
    _check_command(source, spec)
    _check_parts(source, spec)
    check_templates(source, spec)
    _check_sharing(source, spec)
    check_routes(source, spec.cold_start)


def _check_command(source: Source, spec: RuntimeFile) -> None:
    # Its GPU flags then go to the launcher.
    of_launcher = {"gpu_flags"} if spec.launcher_flags and "{flags}" not in spec.starting_words else set()
    for key in _PLACEHOLDERS:
        allowed = _PLACEHOLDERS["launcher_flags" if key in of_launcher else key]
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
                if name in ("image", "tag", "digest") and not spec.image:
                    raise source.error([key], f"{{{name}}} needs the key 'image'. Add it.")
    if spec.slots.count("{program}") != 1:
        raise source.error(["command"], 'it must hold "{program}" once, where the benchmark is to go.')
    for key, slot in (
        ("flags", "flags"),
        ("try_flags", "flags"),
        ("rootless_flags", "flags"),
        ("gpu_flags", "flags"),
        ("mount_flag", "mounts"),
        ("env_flag", "env"),
    ):
        if getattr(spec, key) and f"{{{slot}}}" not in spec.slots and key not in of_launcher:
            raise source.error([key], f'this would be ignored. Add "{{{slot}}}" to the command.')
    for key, slot in (("mount_flag", "mounts"), ("env_flag", "env"), ("device_flag", "devices")):
        if f"{{{slot}}}" in spec.slots and not getattr(spec, key):
            raise source.error(["command"], f"{{{slot}}} needs the key '{key}'. Add it.")
    if spec.mounts and not spec.mount_flag and not spec.launcher_flags:
        raise source.error(
            ["mounts"], "this would be ignored. Add 'mount_flag', and {mounts} to the command."
        )
    if spec.mpi == "image" and not spec.image:
        raise source.error(["mpi"], "\"image\" needs the key 'image'. Add it.")
    words = [*spec.starting_words, *spec.flags, *spec.launcher_flags, *spec.templates.values()]
    if spec.image and not re.search(r"\{(image|tag|digest)\}", " ".join(words)):
        raise source.error(["image"], 'this would be ignored. Add "{image}" to the command.')


def _check_sharing(source: Source, spec: RuntimeFile) -> None:
    for key, other in (("node_start", "node_stop"), ("node_stop", "node_start")):
        if getattr(spec, key) and not getattr(spec, other):
            raise source.error([key], f"this needs the key '{other}'. Add it.")
    for key in ("command", "node_start", "node_stop") if spec.node_start else ():
        if "{container}" not in " ".join(getattr(spec, key)):
            raise source.error([key], "it must name the launch's own container. Use {container} in it.")
    if (spec.shared_container or spec.node_start) and (spec.network or spec.fixtures or spec.launcher_flags):
        raise source.error(
            ["node_start" if spec.node_start else "shared_container"],
            "'network', 'fixtures' and 'launcher_flags' do not work with one container a node. Leave them out.",
        )


def can_swap(spec: RuntimeFile) -> bool:
    """Whether its tool can mount files for it, or it has no image and the suite's helper can."""
    return not (spec.pod or spec.launcher_flags) and bool(spec.mount_flag or not spec.image)


def is_hybrid_definition(file: Path) -> bool:
    """Whether it runs the suite's own install script, which alone reads `image_args`."""
    small = os.path.isfile(file) and file.stat().st_size <= MAX_CONFIG_BYTES  # noqa: PTH113 (never raises)
    return small and b"/opt/source/image/install.sh" in file.read_bytes()


def _check_parts(source: Source, spec: RuntimeFile) -> None:
    """Refuse what would otherwise be ignored, or would fail only after an image has been built."""
    with source.blaming(["mounts"]):
        for mount in map(Mount.parse, spec.mounts):
            check_mountable(mount.source + mount.target)
    with source.blaming(["swaps"]):
        for swap in map(Mount.parse, spec.swaps):
            check_mountable(swap.source + swap.target)
    if spec.swaps and not can_swap(spec):
        raise source.error(
            ["swaps"],
            "files cannot be swapped in a pod, under 'launcher_flags', or in an image with no 'mount_flag'.",
        )
    if spec.image_args and not is_hybrid_definition(Path(spec.image or "")):
        raise source.error(["image_args"], "only a hybrid definition reads these. Extend a hybrid runtime.")
    for name, value in spec.image_args.items():
        if name not in _IMAGE_ARGS:
            raise source.error(["image_args", name], f"no such setting. {suggest(name, _IMAGE_ARGS)}")
        if name == "BLAS" and value not in ("openblas", "reference"):
            raise source.error(
                ["image_args", name], f'{value!r} is not offered. Write "reference" or "openblas".'
            )
    takes_files = spec.load or spec.unpack or spec.image_format or spec.pod
    if spec.pull and not takes_files and split_local(spec.image or "")[1]:
        raise source.error(
            ["image"], "this tool takes only a registry's image. Push yours to a registry, and give its name."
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
