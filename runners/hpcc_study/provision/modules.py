"""Propose the modules that a study needs, by loading those that the site offers and trying them."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hpcc_study.config.load import LoadedSite
from hpcc_study.errors import StudyError
from hpcc_study.provision.blas import site_software
from hpcc_study.provision.cache import frozen
from hpcc_study.provision.toolchain import (
    MODULE_COMMAND,
    Toolchain,
    find_toolchain,
    site_environment,
    site_setup,
)

_MOST_TRIES = 6  # of each kind of module


def _with(site: LoadedSite, modules: Sequence[str]) -> LoadedSite:
    # With srun, it does not matter yet whether the MPI's mpirun works.
    return replace(site, spec=site.spec.model_copy(update={"modules": list(modules), "launcher": "srun"}))


def parse_available(listing: str) -> list[str]:
    """The modules in the output of `module -t avail`, which also names folders, aliases and defaults."""
    lines = (re.sub(r"\s*(\(.*\)|<.*>)", "", line).strip() for line in listing.splitlines())
    return list(dict.fromkeys(line for line in lines if re.fullmatch(r"\w[\w.+@/-]*(?<!/)", line)))


def _available(site: LoadedSite, loaded: Sequence[str]) -> list[str]:
    script = "\n".join([*MODULE_COMMAND, *site_setup(_with(site, loaded).spec), "module -t avail"])
    done = subprocess.run(
        ["bash", "-c", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return [] if done.returncode else parse_available(done.stdout.decode(errors="replace"))


def candidates(available: Iterable[str], patterns: Sequence[str], loaded: Sequence[str] = ()) -> list[str]:
    """The newest come first, except that one built with the same compiler as a loaded module precedes them."""
    toolchains = {found[0] for name in loaded if (found := re.search(r"-[A-Za-z]+-\d[\d.]*", name))}

    def order(name: str) -> tuple[bool, list[int]]:
        version = [int(number) for number in re.findall(r"\d+", name.partition("/")[2])]
        return any(toolchain in name for toolchain in toolchains), version

    ranked = sorted(available, key=order, reverse=True)
    # A name may start with a category, as in mpi/NAME, and Spack may join its version with a hyphen.
    fitting = (n for p in patterns for n in ranked if re.fullmatch(rf"(?i)(\w+/)?(?:{p})(/.*|-\d.*)?", n))
    return list(dict.fromkeys(fitting))[:_MOST_TRIES]


def _toolchain(site: LoadedSite, modules: Sequence[str]) -> Toolchain | None:
    try:
        with frozen():
            return find_toolchain(_with(site, modules))
    except StudyError:
        return None


def _threading(site: LoadedSite, modules: Sequence[str]) -> str:
    try:
        return toolchain.blas.threading if (toolchain := _toolchain(site, modules)) else ""
    except StudyError:
        return ""


def _additions(site: LoadedSite, loaded: list[str], kind: str) -> Iterator[list[str]]:
    """In a hierarchy, a library's module appears only once a compiler's is loaded."""
    patterns, available = site_software()["modules"], _available(site, loaded)
    yield from ([*loaded, name] for name in candidates(available, patterns[kind], loaded))
    for compiler in candidates(available, patterns["compiler"]) if kind == "mpi" else ():
        names = candidates(_available(site, [*loaded, compiler]), patterns[kind])
        yield from ([*loaded, compiler, name] for name in names)


def _with_blas(site: LoadedSite, modules: list[str]) -> list[str]:
    if (best := _threading(site, modules)) in ("threaded", "unknown"):
        return modules
    chosen = modules
    # A module that gives only a serial BLAS makes room for another.
    others = [name for name in modules if not candidates([name], site_software()["modules"]["blas"])]
    for more in _additions(site, others, "blas"):
        if (threading := _threading(site, more)) == "threaded":
            return more
        if threading == "unknown" != best or (threading and not best):
            chosen, best = more, threading
    return chosen


def _has(site: LoadedSite, modules: Sequence[str], tool: str) -> bool:
    try:
        return bool(shutil.which(tool, path=site_environment(_with(site, modules))["PATH"]))
    except StudyError:
        return False


def propose_modules(site: LoadedSite, tools: Iterable[str], *, mpi: bool = True) -> list[str]:
    """The site file's modules, and those that give an MPI, a threaded BLAS and `tools` where they are missing."""
    modules = list(site.spec.modules)
    if not _available(site, modules):
        return modules
    if mpi and not _toolchain(site, modules):
        modules = next((more for more in _additions(site, modules, "mpi") if _toolchain(site, more)), modules)
    if mpi:
        modules = _with_blas(site, modules)
    for tool in tools:
        if not _has(site, modules, tool):
            names = candidates(_available(site, modules), [re.escape(tool)])
            modules += [name for name in names if _has(site, [*modules, name], tool)][:1]
    return modules
