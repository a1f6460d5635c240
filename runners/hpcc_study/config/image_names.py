"""Read the ways to name an image: a path, an archive with a prefix, or a reference."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.resources import DEFINITIONS

_SHIPPED = ("applications", "bind", "hybrid", "kafka", "kafka-mpi", "python", "secure", "small")

# Each of these prefixes stands before a path, and perhaps a tag after it.
_LOCAL = re.compile(r"(?s)(oci-archive:|docker-archive:|oci:)(?://)?([^:]*)(.*)")


def split_local(image: str) -> tuple[str, str, str]:
    """Split a name into its prefix, path and tag. The path is empty for a reference."""
    if found := _LOCAL.fullmatch(image):
        return found[1], found[2] or ".", found[3]
    is_reference = re.search("[:#]", image) and not os.path.exists(image)  # noqa: PTH110 (never raises)
    return "", "" if is_reference else image, ""


def is_shipped(image: str) -> bool:
    """Whether it is one of the suite's definitions. A user may keep others in the same folder."""
    path = Path(image)
    return path.parent == DEFINITIONS and path.stem in _SHIPPED and path.suffix in (".def", ".Dockerfile")


def has_transport(reference: str) -> bool:
    """Whether a reference says where to get the image. A plain name leaves that to the tool."""
    return "://" in reference or reference.startswith("docker-daemon:")


def with_transport(reference: str) -> str:
    """Spell a reference as Apptainer does. Some tools have a # after the registry."""
    reference = reference.replace("#", "/")
    return reference if has_transport(reference) else f"docker://{reference}"


def runtime_names(images: Iterable[str]) -> dict[str, str]:
    """Give each image of `run --image` a short name of its own, and refuse a file that does not exist."""
    names: dict[str, str] = {}
    taken = Counter[str]()
    for image in dict.fromkeys(images):
        _, path, _ = split_local(image)
        if not image or (path and not os.path.exists(Path(path).expanduser())):  # noqa: PTH110
            raise InputError(
                f"--image: there is no file {path}. Give an image, a definition file to build, "
                "or a reference such as docker://ubuntu:24.04."
            )
        stem = Path(os.path.abspath(path)).stem if path else image.rpartition("/")[2].partition("@")[0]  # noqa: PTH100
        name = re.sub(r"[^A-Za-z0-9._+-]+", "-", stem).strip("-._+")[:40] or "image"
        taken[name] += 1
        names[image] = name if taken[name] == 1 else f"{name}-{taken[name]}"
    return names
