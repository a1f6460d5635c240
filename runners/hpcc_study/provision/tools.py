"""Find a user-space tool on the host, or put it in a private prefix. Needs no root."""

import asyncio
import os
import shutil
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.cache import cached, digest
from hpcc_study.resources import DEFINITIONS, default_cache

_R_IS_COMPLETE = """
needed <- c("dplyr", "tidyr", "readr", "purrr", "stringr", "tibble", "forcats", "ggplot2",
  "rmarkdown", "jsonlite")
stopifnot(getRversion() >= "4.1", nzchar(vapply(needed, function(p) system.file(package = p), "")))
stopifnot(packageVersion("ggplot2") >= "3.4", packageVersion("dplyr") >= "1.1", rmarkdown::pandoc_available())
"""


@dataclass(frozen=True)
class Tool:
    path: Path
    private: bool

    def environment(self, base: Mapping[str, str] = os.environ) -> dict[str, str]:
        """A private prefix goes last on PATH: the tool finds its helpers there, and it shadows nothing."""
        if not self.private:
            return dict(base)
        return {**base, "PATH": f"{base.get('PATH', os.defpath)}:{self.path.parent}"}


@cache
def installable() -> dict[str, list[str]]:
    return tomllib.loads((DEFINITIONS / "tools.toml").read_text())


def install_prefix(prefix: Path, packages: Sequence[str], what: str) -> Path:
    def install(folder: Path) -> None:
        import rattler  # slow to import, and needed once

        async def solve_and_install() -> None:
            machine = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
            await rattler.install(records, folder, show_progress=False)

        try:
            asyncio.run(solve_and_install())
        except Exception as error:  # rattler's errors share no base class
            raise StudyError(
                f"Cannot install {what} from conda-forge: {error}\n"
                "Run this once where the network is reachable, or put your site's copy on PATH."
            ) from None

    return cached(prefix, f"Installing {what} in {prefix}", install)


def _prefix(name: str, cache_dir: Path) -> Path:
    return cache_dir / "tools" / f"{name}-{digest(installable()[name])}"


def _private(name: str, cache_dir: Path) -> Tool:
    return Tool(
        install_prefix(_prefix(name, cache_dir), installable()[name], name) / "bin" / name, private=True
    )


def find_tool(name: str, cache_dir: Path, path: str | None = None, *, install: bool = True) -> Tool | None:
    """The host's own `name` if there is one on `path`, else a private copy, else nothing."""
    if found := shutil.which(name, path=path):
        return Tool(Path(found).absolute(), private=False)
    if name in installable() and (install or (_prefix(name, cache_dir) / ".done").exists()):
        return _private(name, cache_dir)
    return None


@cache
def rscript() -> tuple[Path, dict[str, str]]:
    """An Rscript that has the report's packages and pandoc, and the environment to run it in."""
    if found := shutil.which("Rscript"):
        trial = subprocess.run([found, "-e", _R_IS_COMPLETE], capture_output=True, check=False)
        if trial.returncode == 0:
            return Path(found), dict(os.environ)
    tool = _private("Rscript", default_cache())
    # Packages that the user built for another R would crash this one.
    own = {
        "RSTUDIO_PANDOC": str(tool.path.parent),
        "R_LIBS": "",
        "R_LIBS_USER": "NULL",
        "R_LIBS_SITE": "NULL",
    }
    return tool.path, {key: value for key, value in tool.environment().items() if key != "R_HOME"} | own
