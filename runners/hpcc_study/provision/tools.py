"""Find a user-space tool on the host, or install it in a private prefix. Neither needs root."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.provision.cache import built_at, cached, check_sizes, digest
from hpcc_study.resources import DEFINITIONS, default_cache

_R_IS_COMPLETE = """
needed <- c("dplyr", "tidyr", "readr", "purrr", "stringr", "tibble", "forcats", "ggplot2",
  "rmarkdown", "knitr", "htmltools", "jsonlite")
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
        # These are slow to import, and needed once.
        import asyncio

        import rattler

        # Prefixes hard-link rattler's own cache, so damage to one is often damage to both.
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        downloads = Path(os.environ.get("RATTLER_CACHE_DIR") or home / "rattler/cache") / "pkgs"
        checked = rattler.PackageCache.new_layered([downloads], validation_mode=rattler.ValidationMode.full())

        async def solve_and_install() -> None:
            machine = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
            await rattler.install(records, folder, show_progress=False, package_cache=checked)

        try:
            asyncio.run(solve_and_install())
        except Exception as error:  # The errors of rattler share no base class.
            raise StudyError(
                f"Cannot install {what} from conda-forge: {error}\n"
                "Run this once where the network is reachable, or put your site's copy on PATH."
            ) from None

    def check_records(folder: Path) -> None:
        records = [json.loads(file.read_bytes()) for file in folder.glob("conda-meta/*.json")]
        needed = [*packages, *(spec for record in records for spec in record["depends"])]
        names = {re.split(r"[^\w.-]", spec)[0] for spec in needed if not spec.startswith("__")}
        if absent := names - {record["name"] for record in records}:
            raise ValueError(f"the package {min(absent)} is missing")
        files = (file for record in records for file in record["paths_data"]["paths"])
        sizes = {f["_path"]: f.get("size_in_bytes") if f["path_type"] == "hardlink" else None for f in files}
        check_sizes(folder, sizes)

    return cached(prefix, f"Installing {what} in {prefix}", install, check_records)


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
    if name in installable() and (install or built_at(_prefix(name, cache_dir))):
        return _private(name, cache_dir)
    return None


@cache
def _host_rscript() -> Path | None:
    found = shutil.which("Rscript")
    if found and not subprocess.run([found, "-e", _R_IS_COMPLETE], capture_output=True).returncode:
        return Path(found)
    return None


def rscript(*, check: bool = True) -> tuple[Path, dict[str, str]]:
    """An Rscript that has the report's packages and pandoc, and the environment to run it in.

    A private R has some 20,000 files. A caller that skips their check must call `repair_r` if R fails.
    """
    if found := _host_rscript():
        return found, dict(os.environ)
    prefix = _prefix("Rscript", default_cache())
    tool = Tool(prefix / "bin/Rscript", private=True)
    if check or not built_at(prefix):
        _private("Rscript", default_cache())
    # Packages that the user built for another R would crash this one.
    own = {
        "RSTUDIO_PANDOC": str(tool.path.parent),
        "R_LIBS": "",
        "R_LIBS_USER": "NULL",
        "R_LIBS_SITE": "NULL",
    }
    return tool.path, {key: value for key, value in tool.environment().items() if key != "R_HOME"} | own


def repair_r() -> bool:
    """Install the private R again if it is damaged, and say whether another attempt is worthwhile."""
    prefix = _prefix("Rscript", default_cache())
    before = built_at(prefix)
    rscript()
    return built_at(prefix) != before
