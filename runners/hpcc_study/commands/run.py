"""Write the files of a study that compares one command line under several runtimes."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomli_w

from hpcc_study import invocation
from hpcc_study.config.image_names import runtime_names
from hpcc_study.config.runtime import load_runtime
from hpcc_study.config.source import is_path
from hpcc_study.errors import InputError
from hpcc_study.executors.local.executor import why_needs_a_cluster
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.nodes import list_nodes
from hpcc_study.model.budget import Budget
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS
from hpcc_study.secrets.marks import Marker
from hpcc_study.secrets.rule import without_secrets
from hpcc_study.store.files import read_raw, write_text
from hpcc_study.workloads.catalog import known_benchmarks

_NEEDS_SHELL = re.compile(r"[|&;<>$`*?\n]|^\s*\w+=")
_NOT_FOUND = re.compile(r"no such file|not found|does not exist|(cannot|can't|could not) open", re.IGNORECASE)
_REPETITIONS = 10
# A later call may give these keys other values, and the files of earlier releases lack some.
_CHANGEABLE = ("same_output", "has_rounds", "site", "margin", "budget", "repetitions", "slices")
_CHANGEABLE_LINE = re.compile(rf"^(?:{'|'.join(_CHANGEABLE)}) = [^#\n]*\n", re.MULTILINE)


@dataclass(frozen=True)
class OneCommand:
    words: Sequence[str]
    name: str | None = None
    runtimes: Sequence[str] = ()
    images: Sequence[str] = ()
    files: Sequence[str] = ()
    mpi: bool = False
    nodes: int = 1
    ppn: int = 1
    repetitions: int | None = None
    budget: Budget | None = None
    timeout: str | None = None
    any_output: bool = False
    site: str | None = None
    margin: float | None = None
    slices: bool | None = None
    gpu: bool = False


def _split(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The program with its arguments, and the words as they were typed. One word is a line for the shell."""
    if len(words) > 1:
        return list(words), list(words)
    try:
        typed = shlex.split(words[0])
    except ValueError as error:
        raise InputError(f"The command cannot be split into words: {error}. Balance its quotes.") from None
    if not typed:
        raise InputError('The command is empty. Give one, as in: hpcc-study run "python3 solve.py"')
    return (["sh", "-c", words[0]] if _NEEDS_SHELL.search(words[0]) else typed), typed


def _is_here(word: str) -> bool:
    return os.path.exists(word) and Path.cwd() in Path(os.path.abspath(word)).parents  # noqa: PTH100, PTH110


def _inputs(words: Sequence[str]) -> list[str]:
    """The words that name something below this folder. A folder covers what is in it."""
    paths = (word.partition("=")[2] if "=" in word else word for word in words)
    found = {os.path.normpath(path) for path in paths if path and path[0] != "/" and _is_here(path)}
    return sorted(path for path in found if found.isdisjoint(map(str, Path(path).parents)))


def inputs_left_behind(messages: Iterable[str]) -> list[str]:
    """Return the files below this folder that failed launches could not find."""
    about_files = (message for message in messages if _NOT_FOUND.search(message))
    words = (word.rstrip(".") for message in about_files for word in re.findall(r"[\w./+-]+", message))
    return _inputs(list(words))


def _name_from(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._+-]+", "-", text).strip("-._+")[:40] or "command"


def _default_name(typed: Sequence[str]) -> str:
    scripts = [
        word for word in typed[:2] if _is_here(word) and Path(word).suffix in (".py", ".sh", ".R", ".jl")
    ]
    words = [*scripts, *(word for word in typed if without_secrets(word) == word), "command"]
    name = _name_from(Path(words[0]).stem)
    return f"my-{name}" if name in known_benchmarks() else name


def _fits_this_machine(reference: str) -> bool:
    """Whether the runtime works with no cluster. A mistake in its file is reported when the study is read."""
    try:
        runtime = load_runtime(reference)
    except InputError:
        return True
    return not (runtime.spec.embedded_service or runtime.spec.launcher_flags or why_needs_a_cluster(runtime))


def _default_site(command: OneCommand) -> str | None:
    """Return `local` for a command that needs no cluster, on a machine that has none."""
    fits = command.nodes == 1 and all(map(_fits_this_machine, command.runtimes))
    return "local" if fits and list_nodes(Slurm()) is None else None


def _files(command: OneCommand) -> dict[Path, dict[str, Any]]:
    """The study is the last."""
    (program, *arguments), typed = _split(command.words)
    name = check_name(command.name, "--name") if command.name else _default_name(typed)
    if command.budget and command.repetitions:
        raise InputError("--budget and --repetitions each decide when to stop. Give one.")
    inputs = _inputs([*(typed if arguments != typed[1:] else arguments), *command.files])
    marker = Marker(name, Path(f"{name}.toml").resolve())
    _, *arguments = marker.words([program, *arguments])
    benchmark: dict[str, Any] = {"same_output": False} if command.any_output else {}
    benchmark |= {
        "program": program,
        "arguments": [word.replace("{", "{{").replace("}", "}}") for word in arguments],
        "files": inputs,
        "mpi": command.mpi,
    }
    benchmark["files"] += [path for path in command.files if path.startswith("/") or not _is_here(path)]
    benchmark |= {"has_rounds": True} if not command.mpi else {}
    benchmark |= {"gpu": True} if command.gpu else {}
    benchmark |= {"estimate": command.timeout} if command.timeout else {}
    written = {Path(f"{name}.toml"): benchmark}
    shipped = tomllib.loads((DEFINITIONS / "run.toml").read_text())
    runtimes = list(dict.fromkeys(["native", *command.runtimes]))
    for image, short in runtime_names(command.images).items():
        file, description = Path(f"in-{short}.toml"), f"The software of {Path(image).name or short}"
        written[file] = {"extend": shipped["for_images"], "image": image, "description": description}
        runtimes.append(str(file))
    if len(runtimes) == 1:
        runtimes.append(shipped["default"])
    shown = " ".join(command.words)
    if marker.values:
        shown = (
            arguments[-1] if program == "sh" and len(command.words) == 1 else " ".join([program, *arguments])
        )
    study: dict[str, Any] = {"description": shown, "runtimes": runtimes, "control": True}
    if site := command.site or _default_site(command):
        study["site"] = site
    if command.margin:
        study["margin"] = f"{Decimal(format(100 * command.margin, '.9g')):f}%"
    if command.budget:
        budget = command.budget
        study["budget"] = (
            f"{budget.seconds / 3600} node-hours" if budget.counts_nodes else f"{budget.seconds}s"
        )
    else:
        study["repetitions"] = command.repetitions or _REPETITIONS
    study |= {"timeout": command.timeout} if command.timeout else {}
    sweep = {"benchmarks": [f"{name}.toml"], "nodes": command.nodes, "ppn": command.ppn}
    study["sweep"] = [sweep | {"slices": command.slices is not False}]
    if f"{name}.toml" in filter(is_path, runtimes):
        raise InputError(f"{name}.toml is one of the runtimes. Give the command another name with --name.")
    return written | {Path(f"{name}-study.toml"): study}


def _text(keys: dict[str, Any]) -> str:
    top = tomli_w.dumps({key: value for key, value in keys.items() if key != "sweep" and value != []})
    return top + "".join(f"\n[[sweep]]\n{tomli_w.dumps(sweep)}" for sweep in keys.get("sweep", ()))


def _stored_keys(text: str, wanted: dict[str, Any]) -> dict[str, Any] | None:
    """Return a file's keys, or None unless it is as `run` would write it, but for the keys that may change."""
    if _CHANGEABLE_LINE.sub("", text) != _CHANGEABLE_LINE.sub("", _text(wanted)):
        return None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _updated(stored: dict[str, Any], wanted: dict[str, Any], command: OneCommand) -> dict[str, Any] | None:
    """Return the keys for a file that exists, or None if the command contradicts it.

    A flag replaces its key's value, and a key with no flag keeps the value that it has.
    """
    # A folder keeps its budget, and a site's launches do not compare with another's.
    if "budget" in stored and command.repetitions:
        return None
    if "site" in stored and not command.site and stored["site"] != wanted.get("site"):
        return None
    given = {"same_output": command.any_output, "margin": command.margin, "has_rounds": False, "site": False}
    given |= dict.fromkeys(("budget", "repetitions"), bool(command.budget or command.repetitions))
    keys = dict(wanted)
    for key in (key for key, is_given in given.items() if not is_given):
        if key in stored:
            keys[key] = stored[key]
        elif key != "has_rounds":
            keys.pop(key, None)
    if command.slices is None and "slices" in stored.get("sweep", [{}])[0]:
        keys["sweep"] = stored["sweep"]
    return keys


def write_study(command: OneCommand) -> tuple[Path, list[Path]]:
    """Write the files, and return the study file and those that are new. No file of the user's is replaced."""
    files = _files(command)
    study, new = list(files)[-1], [file for file in files if not file.exists()]
    texts = {file: _text(files[file]) for file in new}
    for file in (file for file in files if file not in new):
        stored = _stored_keys(read_raw(file), files[file])
        if not (keys := stored and _updated(stored, files[file], command)):
            again = (
                f" To run that study again: {invocation.command('sweep', study)}" if study.exists() else ""
            )
            raise InputError(
                f"{file} exists, and says something else. Move it, or give another --name.{again}"
            )
        if tomllib.loads(text := _text(keys)) != stored:
            texts[file] = text
    for file, text in texts.items():
        write_text(file, text)
    return study, new
