"""The variables that an image gives its programs: its ENV, and what its entrypoint or runscript adds."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hpcc_study.console import warn
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision.cache import cached, digest, scratch
from hpcc_study.provision.formats import build_environment
from hpcc_study.provision.image_files import Converter, Hashed, format_of, members
from hpcc_study.provision.toolchain import output_of

ENTRYPOINT_SECONDS = 30
_PROBE_SECONDS = 3600  # The tool may have to unpack a large image first.
_INSIDE = "/tmp/hpcc-study"

_NAME = re.compile(r"(?a)[A-Za-z_]\w*")
# These describe the probe's own container or shell.
_NOT_THE_IMAGES = re.compile(
    r"(APPTAINER|SINGULARITY|HPCC_STUDY)\w*|HOME|USER|LOGNAME|HOSTNAME|TERM|PS1|PROMPT_COMMAND|PWD|OLDPWD|SHLVL|_"
)
_KEEPS_SETTINGS = {".singularity.d/env", ".singularity.d/runscript", "ch/environment", "etc/rc"}
# The home folder is then an empty one, in which an entrypoint such as `micromamba run` must be able to write.
_ISOLATED = ("--containall", "--no-mount=hostfs", "--net", "--network=none")
# What works depends on the tool's privileges, and on whether it can mount the image and an overlay.
_WAYS = [
    [*way, *writable]
    for way in ([], ["--userns"], ["--userns", "--unsquash"])
    for writable in (["--writable-tmpfs"], [])
]

# $0 is the program `entry`. Some tools keep an image's variables in a file, one on each line.
_SCRIPT = """
"$0" note own || exit
cd "$2" 2>/dev/null
start=/.singularity.d/runscript variables=/ch/environment
if [ -f /etc/rc ] && [ -f /etc/environment ]; then start="/bin/sh /etc/rc" variables=/etc/environment; fi
if [ -f $variables ]; then
  while IFS= read -r line || [ -n "$line" ]; do
    case ${line%%=*} in "$line" | "" | [0-9]* | *[!A-Za-z0-9_]*) ;; *) export "$line" ;; esac
  done <$variables
fi
"$0" note before
exec "$0" follow "$1" $start "$0" >/dev/null 2>&1
"""


class ProbeError(StudyError):
    """The image does not start on this machine."""


@dataclass(frozen=True)
class Settings:
    own: dict[str, str] = field(default_factory=dict)  # Apptainer and SingularityCE set these by themselves.
    added: dict[str, str] = field(
        default_factory=dict
    )  # No tool sets these for a program that it is told to run.

    def record(self, sha256: str) -> str:
        return json.dumps({"sha256": sha256} | asdict(self))


def record_beside(image: Path) -> Path:
    """The file that holds an image's settings where they are known with no probe, as in a pack."""
    return image.with_name(f"{image.name}.settings.json")


def _recorded(record: Path, file: Hashed) -> Settings | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        keys = json.loads(record.read_bytes())
        if keys["sha256"] == file.sha256:
            return Settings(dict(keys["own"]), dict(keys["added"]))
    return None


def _variables(entries: list[str]) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in entries)
    return {
        name: value
        for name, _, value in pairs
        if _NAME.fullmatch(name) and not _NOT_THE_IMAGES.fullmatch(name)
    }


def add_docker_settings(tar: Path, config: Mapping[str, Any]) -> Settings | None:
    """Put a Docker image's ENV and ENTRYPOINT into its exported files, where Apptainer keeps them.

    Returns the settings, unless an entrypoint has to be probed.
    """
    variables, entrypoint = _variables(config.get("Env") or []), config.get("Entrypoint") or []
    scripts = {
        "env/10-docker2singularity.sh": [f"export {name}={shlex.quote(v)}" for name, v in variables.items()],
        "runscript": [
            f"cd {shlex.quote(config.get('WorkingDir') or '/')}",
            f'exec {shlex.join(entrypoint)} "$@"',
        ],
    }
    with tarfile.open(tar, "a") as archive:
        for name, lines in scripts.items():
            text = os.fsencode("\n".join(["#!/bin/sh", *lines, ""]))
            member = tarfile.TarInfo(f".singularity.d/{name}")
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text))
    return None if entrypoint else Settings(variables)


def _working_folder(file: Hashed, converter: Converter) -> str:
    """A SIF that was made from layers holds their configuration, whose WORKDIR an entrypoint may rely on."""
    for part in converter.parts(file, "JSON"):
        with suppress(ValueError, KeyError, TypeError):
            text = output_of([converter.tool.path, "sif", "dump", part, file.path], converter.env)
            return str(json.loads(text)["WorkingDir"])
    return "/"


def _run_probe(file: Hashed, converter: Converter, work: Path, notes: Path) -> None:
    env = build_environment(converter.tool, converter.env, work)
    # The tool hands these on even to a clean environment.
    env = {
        k: v for k, v in env.items() if not re.search(r"(?i)^(APPTAINER|SINGULARITY)ENV_|_proxy$|^LANG$", k)
    }
    inside = [
        "/bin/sh",
        "-c",
        _SCRIPT,
        f"{_INSIDE}/entry",
        str(ENTRYPOINT_SECONDS),
        _working_folder(file, converter),
    ]
    said = ""
    for flags in _WAYS:
        command = [str(converter.tool.path), "exec", *flags, *_ISOLATED, f"--bind={notes}:{_INSIDE}"]
        try:
            said = subprocess.run(
                [*command, str(file.path), *inside],
                env=env,
                cwd="/",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_PROBE_SECONDS,
            ).stderr
        except subprocess.TimeoutExpired:
            raise ProbeError("it did not start within an hour") from None
        if (notes / "before").exists():
            return
    raise ProbeError(last_lines(said, 3))


def _read_notes(notes: Path) -> Settings:
    def read(name: str) -> list[str]:
        return os.fsdecode((notes / name).read_bytes()).split("\0") if (notes / name).exists() else []

    own, before = _variables(read("own")), _variables(read("before"))
    started = _variables(read("asked") or read("last"))
    if not read("asked") and not any(_INSIDE in word for word in read("last-arguments")):
        # That program may be a mere helper of the script, with variables that were meant for it alone.
        started = {name: value for name, value in started.items() if name.endswith("PATH")}
    added = {name: value for name, value in (before | started).items() if own.get(name) != value}
    if own.get("LANG") == "C":  # The tool sets this where the image does not.
        del own["LANG"]
    libraries = own.pop("LD_LIBRARY_PATH", "").removesuffix("/.singularity.d/libs").removesuffix(":")
    return Settings(own | ({"LD_LIBRARY_PATH": libraries} if libraries else {}), added)


def known_settings(file: Hashed) -> Settings | None:
    """The settings of an image that needs no probe."""
    if recorded := _recorded(record_beside(file.path), file):
        return recorded
    with suppress(tarfile.TarError):
        if format_of(file) == "tar" and not members(file) & _KEEPS_SETTINGS:
            return Settings()
    return None


def probed_settings(file: Hashed, converter: Converter, entry: Path, name: str) -> Settings:
    """Start the image's entrypoint once, with no network, none of the user's folders, and a time limit."""

    def make(folder: Path) -> None:
        sif = converter.to("sif", file)
        with scratch() as work:
            (notes := work / "notes").mkdir()
            shutil.copy(entry, notes)
            _run_probe(sif, converter, work, notes)
            settings = _read_notes(notes)
            if not (notes / "asked").exists() and "PATH" not in settings.added:
                fix = "If it sets a PATH, give that under 'env' in the runtime's file."
                if (notes / "untraced").exists():
                    warn(
                        f"This machine forbids ptrace, so the entrypoint of {name} cannot be followed. {fix}"
                    )
                elif (notes / "failed").exists():
                    warn(f"The entrypoint of {name} failed in the probe, and had set no PATH by then. {fix}")
                elif (notes / "late").exists():
                    warn(f"The entrypoint of {name} was ended after {ENTRYPOINT_SECONDS} s. {fix}")
        (folder / "settings.json").touch(0o600)  # An image's variables may hold a secret.
        (folder / "settings.json").write_text(settings.record(file.sha256))

    place = (
        converter.cache
        / "images"
        / f"settings-{digest([file.sha256, _SCRIPT, *_ISOLATED, str(os.getuid())])}"
    )
    found = _recorded(cached(place, f"Reading the settings of {name}", make) / "settings.json", file)
    if not found:
        raise StudyError(f"{place} is damaged. Remove it, and build again.")
    return found
