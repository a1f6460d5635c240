"""The scripts that a runtime names: a network, which lasts for a job, and fixtures, which last for a launch."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hpcc_study.config.source import Source, find_file
from hpcc_study.errors import InputError, suggest
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS


@dataclass(frozen=True)
class Script:
    name: str
    script: str

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(check_name(path.stem, str(path)), Source.read(path).text)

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
    Script.read(path)
    return os.path.abspath(path)  # noqa: PTH100
