"""The files that an image's definition takes from this machine. A change in one calls for a new image."""

import glob
import io
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

_VARIABLE = re.compile(r"\$\{[^}]*\}|\$\w+|\{\{.*?\}\}")


def definition_kind(file: Path) -> str:
    """Tell a "def" from a "Dockerfile", by the name or else by the text. It is empty for any other file."""
    if file.suffix == ".def":
        return "def"
    if not file.is_file() or not os.access(file, os.R_OK):
        return ""
    with file.open("rb") as opened:
        start = opened.read(1 << 16)
    if b"\0" in start:
        return ""
    if re.search("Dockerfile|Containerfile", file.name):
        return "Dockerfile"
    if re.search(rb"(?im)^\s*Bootstrap\s*:", start):
        return "def"
    return "Dockerfile" if re.search(rb"(?m)^\s*FROM\s", start) else ""


def copied_files(definition: Path) -> list[Path]:
    """The files and folders that exist. Names count from the definition's folder, as they do in the build.

    A variable in a name is read as *, so the list can hold more than the build takes.
    """
    text = definition.read_text(encoding="utf-8-sig", errors="replace")
    names = _apptainer_sources(text) if definition_kind(definition) == "def" else _docker_sources(text)
    patterns = (re.sub(r"\[\^", "[!", _VARIABLE.sub("*", name)) for name in names)
    found = {
        definition.parent / match
        for pattern in patterns
        for match in glob.glob(pattern, root_dir=definition.parent, recursive=True, include_hidden=True)  # noqa: PTH207
    }
    return sorted(path for path in found if path.exists())


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # A lone quote is a part of a name, or an error that the builder reports.
        return line.split()


def _apptainer_sources(text: str) -> Iterator[str]:
    if re.search(r"^\s*bootstrap\s*:\s*localimage", text, re.IGNORECASE | re.MULTILINE):
        yield from re.findall(r"^\s*from\s*:\s*(.*?)\s*(?:#.*)?$", text, re.IGNORECASE | re.MULTILINE)
    copying = False
    for line in _VARIABLE.sub("*", text).splitlines():
        words = _words(line)
        if re.match(r"\s*(%|bootstrap\s*:)", line, re.IGNORECASE):
            # "%files from STAGE" copies from an earlier stage, and not from this machine.
            copying = bool(re.match(r"\s*%(files\s*(#|$)|appfiles\s)", line, re.IGNORECASE))
        elif copying and words and not words[0].startswith("#"):
            yield words[0]


def _docker_sources(text: str) -> Iterator[str]:
    from dockerfile_parse import DockerfileParser  # type: ignore[import-untyped]

    yield ".dockerignore"
    yield ".containerignore"
    for step in DockerfileParser(fileobj=io.BytesIO(text.encode())).structure:
        flags, rest = re.findall(r"""(?s)^\s*((?:--(?:"[^"]*"|\S)+\s+)*)(.*)""", step["value"])[0]
        names = []
        if step["instruction"] in ("COPY", "ADD") and "--from=" not in flags:
            try:
                names = [str(name) for name in json.loads(rest)[:-1]]
            except (ValueError, TypeError):
                names = _words(rest)[:-1]
        elif step["instruction"] == "RUN":
            for flag in _words(flags):
                mount = dict(part.partition("=")[::2] for part in flag.removeprefix("--mount=").split(","))
                if (
                    flag.startswith("--mount=")
                    and mount.get("type", "bind") == "bind"
                    and "from" not in mount
                ):
                    names.append(mount.get("source", mount.get("src", ".")))
        # Docker reads every source from the build's folder, even one that starts with a slash.
        yield from (name.lstrip("/") or "." for name in names)
