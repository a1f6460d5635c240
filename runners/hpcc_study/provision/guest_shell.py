"""A copy of the host's bash that runs in any image, for ranks that a plug-in of the launcher starts there."""

import os
import re
import shutil
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.cache import cached, digest
from hpcc_study.provision.toolchain import output_of

# What node/rank.sh calls, to choose a GPU and to set up a trace.
GUEST_TOOLS = ("awk", "cp", "mkdir")


def _files_of(name: str) -> dict[str, Path]:
    """Return a system program, its libraries and its `loader`, each by the name that its copy gets."""
    program = shutil.which(name, path=os.defpath)
    listing = output_of(["ldd", program], {"PATH": os.defpath}) if program else ""
    found = re.findall(r"(?m)^\s*(?:(\S+) => )?(/.*) \(0x", listing)
    files = {"loader" if not needed or "/" in needed else needed: Path(path) for needed, path in found}
    if not program or "loader" not in files:
        raise StudyError(
            f"A runtime that plugs into the launcher needs the system's {name}, and ldd to list its libraries. "
            "Install both."
        )
    return files | {name: Path(program)}


def build_guest_shell(cache: Path) -> Path:
    """Return a folder with `bash` and the tools, which native/timer/guest.c and node/runtime.sh start."""
    files = {name: file for program in ("bash", *GUEST_TOOLS) for name, file in _files_of(program).items()}

    def make(folder: Path) -> None:
        for name, file in files.items():
            shutil.copy(file, folder / name)

    return cached(cache / "programs" / f"shell-{digest(files.values())}", "Copying the host's bash", make)
