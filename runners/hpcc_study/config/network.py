"""A network: a script that a job runs on each of its nodes, and that a runtime's ranks join."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.config.source import Source, find_file
from hpcc_study.errors import InputError, suggest
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS


@dataclass(frozen=True)
class Network:
    name: str
    script: str

    @classmethod
    def read(cls, path: Path) -> "Network":
        return cls(check_name(path.stem, str(path)), Source.read(path).text)

    @property
    def key(self) -> str:
        """The name with a part of the script's hash, which tells two scripts of one name apart."""
        return f"{self.name}-{self.sha256[:8]}"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.script.encode()).hexdigest()

    @property
    def needs(self) -> str:
        """The privileges that the script says it needs."""
        return found[1] if (found := re.search(r"^# Needs: (.+)", self.script, re.MULTILINE)) else ""


def find_network(reference: str, beside: Path) -> str:
    """The absolute path of the script for a name or a path."""
    if "/" in reference or reference.endswith(".sh"):
        if not (path := find_file(reference, beside)):
            raise InputError(f"there is no file {reference} beside this one or in the working folder.")
    else:
        folders = (DEFINITIONS / "networks", Path("definitions/networks"))
        known = {file.stem: file for folder in folders for file in sorted(folder.glob("*.sh"))}
        if not (path := known.get(reference)):
            raise InputError(
                f"there is no network '{reference}'. {suggest(reference, known)} Or give a script's path."
            )
    Network.read(path)
    return os.path.abspath(path)  # noqa: PTH100
