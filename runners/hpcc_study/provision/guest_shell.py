"""A copy of the host's bash that runs in any image, for ranks that a plug-in of the launcher starts there."""

import os
import re
import shutil
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.cache import cached, digest
from hpcc_study.provision.toolchain import output_of

_BASH = Path("/bin/bash")


def build_guest_shell(cache: Path) -> Path:
    """Return a folder with `bash`, its `loader` and its libraries, which native/timer/guest.c starts."""
    listing = output_of(["ldd", _BASH], {"PATH": os.defpath})
    found = re.findall(r"(?m)^\s*(?:(\S+) => )?(/.*) \(0x", listing)
    files = {"loader" if not name or "/" in name else name: Path(path) for name, path in found}
    if "loader" not in files:
        raise StudyError(f"ldd does not list the libraries of {_BASH}. Install the C library's tools.")
    files["bash"] = _BASH

    def make(folder: Path) -> None:
        for name, file in files.items():
            shutil.copy(file, folder / name)

    return cached(cache / "programs" / f"shell-{digest(files.values())}", "Copying the host's bash", make)
