"""The scripts that a runtime names: a network, which lasts for a job, and fixtures, which last for a launch."""

import hashlib
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hpcc_study.config.source import Source, find_file
from hpcc_study.errors import InputError, suggest
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS

_FIXTURE_STEPS = ("refusal", "build", "serve", "prepare", "submit", "admit", "up", "prove", "join", "down")
_FIXTURE_FUNCTIONS = [f"fixture_{step}" for step in _FIXTURE_STEPS]


@dataclass(frozen=True)
class Script:
    name: str
    script: str

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(check_name(path.stem, str(path)), Source.read(path, "a bash script").text)

    @property
    def key(self) -> str:
        """The name with a part of the script's hash, which tells two scripts of one name apart."""
        return f"{self.name}-{self.sha256[:8]}"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.script.encode()).hexdigest()

    def says(self, topic: str) -> str:
        """What its comments of the form "# TOPIC: ..." say."""
        return " ".join(re.findall(rf"^# {topic}: (.+)", self.script, re.MULTILINE))

    def defines(self, function: str) -> bool:
        return bool(re.search(rf"^\s*(function\s+{function}\b|{function}\s*\(\))", self.script, re.MULTILINE))


def _check_syntax(script: Script, path: Path) -> None:
    """Bash would pass over the rest of such a script, and the launch would run without it."""
    done = subprocess.run(
        ["bash", "-O", "extglob", "-n"], input=script.script, capture_output=True, text=True
    )
    if done.returncode:
        problem = done.stderr.partition("\n")[0].removeprefix("bash: ")
        raise InputError(f"{path}, {problem}. Correct the script.")


def _check_functions(fixture: Script, path: Path) -> None:
    for number, line in enumerate(fixture.script.splitlines(), 1):
        found = re.match(r"\s*(?:function\s+(fixture_\w+)|(fixture_\w+)\s*\(\))", line)
        if found and (name := found[1] or found[2]) not in _FIXTURE_FUNCTIONS:
            raise InputError(
                f"{path}, line {number}: nothing calls {name}. Name it one of {', '.join(_FIXTURE_FUNCTIONS)}."
            )
    sources_another = re.search(r"^\s*(source|\.)\s", fixture.script, re.MULTILINE)
    if not (sources_another or any(map(fixture.defines, _FIXTURE_FUNCTIONS))):
        raise InputError(
            f"{path} defines no function of a fixture. Put its commands in fixture_up() {{ ... }}."
        )


def find_script(kind: str, reference: str, beside: Path) -> str:
    """The absolute path of a network's or a fixture's script, from its name or its path."""
    if "/" in reference or reference.endswith(".sh"):
        if not (path := find_file(reference, beside)):
            raise InputError(f"there is no file {reference} beside this one or in the working folder.")
    else:
        folders = (DEFINITIONS / f"{kind}s", Path(f"definitions/{kind}s"))
        known = {file.stem: file for folder in folders for file in sorted(folder.glob("*.sh"))}
        if not (path := known.get(reference)):
            raise InputError(
                f"there is no {kind} '{reference}'. {suggest(reference, known)} Or give a script's path."
            )
    _check_syntax(script := Script.read(path), path)
    if kind == "fixture":
        _check_functions(script, path)
    return os.path.abspath(path)  # noqa: PTH100
