"""Find a user-space tool on the host, or install it in a private prefix. Neither needs root."""

import os
import shutil
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hpcc_study.config.packed import USE_A_PACK, unpacked
from hpcc_study.console import say
from hpcc_study.errors import StudyError
from hpcc_study.provision import conda
from hpcc_study.provision.cache import NotBuiltError, built_at, cached, digest, frozen
from hpcc_study.resources import DEFINITIONS, default_cache

_R_CAN_ANSWER = """
has <- function(...) all(nzchar(vapply(c(...), function(p) system.file(package = p), "")))
stopifnot(getRversion() >= "4.1", has("dplyr", "tidyr", "readr", "purrr", "stringr", "tibble", "forcats", "jsonlite"))
stopifnot(packageVersion("dplyr") >= "1.1")
"""
_R_CAN_REPORT = """
stopifnot(has("ggplot2", "rmarkdown", "knitr", "htmltools"))
stopifnot(packageVersion("ggplot2") >= "3.4", rmarkdown::pandoc_available())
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
def _definitions() -> dict[str, Any]:
    return tomllib.loads((DEFINITIONS / "tools.toml").read_text())


@cache
def installable() -> dict[str, list[str]]:
    return {name: packages for name, packages in _definitions().items() if isinstance(packages, list)}


def unpacker_of(image: Path) -> str | None:
    """The installable tool that a node needs to unpack `image`."""
    tools: dict[str, str] = _definitions()["unpacks"]
    return tools.get(image.suffix)


def _way_forward(name: str, error: conda.FetchError) -> str:
    instead = _definitions()["instead"].get(name, f"Put your site's {name} on PATH.")
    if isinstance(error, conda.NotOfferedError):
        return f"{name} cannot be fetched: {error}. {instead}"
    return f"{name} cannot be fetched: {error}. {instead} {USE_A_PACK}"


def _packed(name: str) -> list[Path]:
    pack = unpacked()
    return [pack.file(file) for file in pack.tools.get(name, [])] if pack else []


def install_prefix(prefix: Path, packages: Sequence[str], what: str) -> Path:
    def install(folder: Path) -> None:
        if notice := _definitions()["notices"].get(what):
            say(notice)
        try:
            if files := _packed(what):
                conda.install_files(files, folder)
            else:
                conda.install(packages, folder)
        except conda.FetchError as error:
            raise StudyError(_way_forward(what, error)) from None

    return cached(prefix, f"Installing {what} in {prefix}", install)


def _prefix(name: str, cache_dir: Path) -> Path:
    return cache_dir / "tools" / f"{name}-{digest(installable()[name])}"


def private_tool(name: str, cache_dir: Path) -> Tool:
    return Tool(
        install_prefix(_prefix(name, cache_dir), installable()[name], name) / "bin" / name, private=True
    )


def find_tool(name: str, cache_dir: Path, path: str | None = None, *, install: bool = True) -> Tool | None:
    """The host's own `name` if there is one on `path`, else a private copy, else nothing."""
    if found := shutil.which(name, path=path):
        return Tool(Path(found).absolute(), private=False)
    if name in installable() and (install or built_at(_prefix(name, cache_dir))):
        return private_tool(name, cache_dir)
    return None


@cache
def _host_rscript(for_report: bool) -> Path | None:
    found, test = shutil.which("Rscript"), _R_CAN_ANSWER + (_R_CAN_REPORT if for_report else "")
    if found and not subprocess.run([found, "-e", test], capture_output=True).returncode:
        return Path(found)
    return None


def _private_r(for_report: bool) -> str:
    """Return the entry of tools.toml to use. The whole R serves answers too, once it is installed or packed."""
    is_at_hand = built_at(_prefix("Rscript", default_cache())) or _packed("Rscript")
    return "Rscript" if for_report or is_at_hand else "R"


def rscript(*, check: bool = True, for_report: bool = True) -> tuple[Path, dict[str, str]]:
    """Return an Rscript and the environment to run it in. With `for_report` it has ggplot2, R Markdown and pandoc.

    A private R has some 10,000 files. A caller that skips their check must call `repair_r` if R fails.
    """
    if found := _host_rscript(for_report):
        return found, dict(os.environ)
    name = _private_r(for_report)
    prefix = _prefix(name, default_cache())
    tool = Tool(prefix / "bin/Rscript", private=True)
    if check or not built_at(prefix):
        private_tool(name, default_cache())
    # Packages that the user built for another R would crash this one.
    own = {
        "RSTUDIO_PANDOC": str(tool.path.parent),
        "R_LIBS": "",
        "R_LIBS_USER": "NULL",
        "R_LIBS_SITE": "NULL",
    }
    return tool.path, {key: value for key, value in tool.environment().items() if key != "R_HOME"} | own


def repair_r(*, for_report: bool) -> bool:
    """Install the private R again if it is damaged, and say whether another attempt is worthwhile."""
    prefix = _prefix(_private_r(for_report), default_cache())
    before = built_at(prefix)
    rscript(for_report=for_report)
    return built_at(prefix) != before


def why_unfetchable(name: str, cache_dir: Path, path: str | None = None) -> str:
    """Why the tool is neither here nor to be had, with the fix, or else nothing. It installs nothing."""
    if name in ("R", "Rscript"):
        name, cache_dir, on_host = "Rscript", default_cache(), bool(_host_rscript(True))
    else:
        on_host = bool(shutil.which(name, path=path))
    if on_host:
        return ""
    if name not in installable():
        return (
            f"{name} is not on PATH, and the suite cannot fetch it. Load it with 'modules' in the site file."
        )
    with frozen(), suppress(NotBuiltError):
        private_tool(name, cache_dir)
        return ""
    try:
        if not _packed(name):
            conda.try_fetching(installable()[name])
    except conda.FetchError as error:
        return _way_forward(name, error)
    except StudyError as error:
        return str(error)
    return ""
