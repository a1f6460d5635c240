"""Build the program that has the options of setpriv and unshare which an old util-linux lacks."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.resources import NATIVE

CONFINE = "hpcc-study-confine"
SOURCE = NATIVE / "join" / "confine.c"


def confine_folders(cache: Path, env: Mapping[str, str]) -> list[str]:
    """Return its folder, for PATH. With no compiler there is none, and the scripts use the host's util-linux."""
    if not shutil.which("cc", path=env.get("PATH")):
        return []

    def make(folder: Path) -> None:
        command = ["cc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", str(folder / CONFINE), str(SOURCE)]
        run_logged(command, folder / "build.log", env=env, fix="Check that 'cc' is a working C compiler.")

    # The folder may be shared by machines with other C libraries.
    key = digest([SOURCE, os.uname().machine, os.confstr("CS_GNU_LIBC_VERSION") or ""])
    return [str(cached(cache / "programs" / f"confine-{key}", f"Building {CONFINE}", make))]
