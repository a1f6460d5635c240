"""Build HPCC and the suite's own programs for the host."""

from pathlib import Path

from hpcc_study.config.site import Site
from hpcc_study.provision.cache import cached, digest, run_logged
from hpcc_study.provision.hpcc_source import fetch_source
from hpcc_study.provision.toolchain import Toolchain
from hpcc_study.resources import NATIVE
from hpcc_study.secrets.marks import filled
from hpcc_study.workloads.base import GPU_COSTS, SYSTEM_COSTS, Benchmark

SOURCES = [NATIVE / name for name in ("hpcc", "record", "programs")]

_FIX = "Check 'modules' and the [build] table in the site file."


def is_own_program(name: str) -> bool:
    return name == "hpcc" or ("/" not in name and (NATIVE / "programs" / f"{name}.c").exists())


def is_users(benchmark: Benchmark) -> bool:
    """Whether the user or the site provides its program."""
    if benchmark.mpi:
        return not is_own_program(benchmark.program)
    return benchmark.program not in (SYSTEM_COSTS, GPU_COSTS)


def hpcc_tarball(site: Site) -> Path:
    given = site.build.hpcc_source
    return fetch_source(site.cache, Path(given) if given else None)


def _build(site: Site, toolchain: Toolchain, kind: str, sources: list[Path], what: str) -> Path:
    blas = toolchain.blas.flags if kind in ("hpcc", "blas") else ""
    env = toolchain.env | {"MPICC": str(toolchain.cc), "CFLAGS": filled(site.build.cflags), "BLAS_LIBS": blas}
    search = [env.get(name, "") for name in ("LIBRARY_PATH", "CPATH")]  # how modules point to a BLAS
    search += [env.get("BORINGSSL", "")] if kind == "aesgcm-boringssl" else []
    tools = [toolchain.mpi_version, toolchain.compiler, toolchain.wrapper]

    def make(folder: Path) -> None:
        tarball = [hpcc_tarball(site)] if kind == "hpcc" else []
        run_logged(
            ["bash", sources[0] / "build.sh", *tarball, folder], folder / "build.log", env=env, fix=_FIX
        )

    key = digest([*sources, *tools, site.build.cflags, blas, *search])
    return cached(site.cache / "programs" / f"{kind}-{key}", what, make)


def build_programs(site: Site, toolchain: Toolchain, *, with_hpcc: bool = True) -> Path:
    """Return a folder with the suite's MPI programs. HPCC is cached apart, as it takes the longest.

    Without HPCC, a small program loads the BLAS in its place, so that the bind model mounts the same libraries.
    """
    hpcc, record, programs = SOURCES
    if with_hpcc:
        with_blas = _build(site, toolchain, "hpcc", [hpcc, record], "Building HPCC")
    else:
        with_blas = _build(site, toolchain, "blas", [NATIVE / "blas"], "Linking the BLAS")
    parts = [
        with_blas,
        _build(site, toolchain, "own", [programs, record], "Building the suite's MPI programs"),
    ]

    def gather(folder: Path) -> None:
        for file in (file for part in parts for file in part.iterdir()):
            if not file.name.startswith(".") and file.name != "build.log":
                (folder / file.name).write_bytes(file.read_bytes())
                (folder / file.name).chmod(file.stat().st_mode)

    return cached(
        site.cache / "programs" / f"all-{digest(map(str, parts))}", "Gathering the programs", gather
    )


def build_timer(site: Site, toolchain: Toolchain) -> Path:
    """The program that starts a user's program, and records it if it has no MPI."""
    sources = [NATIVE / "timer", NATIVE / "record"]
    return _build(site, toolchain, "timer", sources, "Building the timer") / "timer"


def build_entry(site: Site, toolchain: Toolchain) -> Path:
    """The program that follows an image's entrypoint."""
    return _build(site, toolchain, "entry", [NATIVE / "entry"], "Building the probe of entrypoints") / "entry"


def build_system_costs(site: Site, toolchain: Toolchain) -> Path:
    return (
        _build(site, toolchain, "system", [NATIVE / "system"], "Building the system benchmarks")
        / SYSTEM_COSTS
    )


def build_relay(site: Site, toolchain: Toolchain) -> Path:
    """The program that wakes a node's processes for their turns."""
    sources = [NATIVE / "relay", NATIVE / "record" / "turn_pipes.h"]
    return _build(site, toolchain, "relay", sources, "Building the relay of turns") / "relay"


def build_library(site: Site, toolchain: Toolchain, name: str) -> Path:
    """Build libNAME.so, one of the preloadable libraries that definitions/libraries names."""
    # A plug-in includes a header of the library that it serves.
    sources = [NATIVE / name, NATIVE / "aesgcm", NATIVE / "record" / "records_folder.h"]
    return _build(site, toolchain, name, sources, f"Building lib{name}.so") / f"lib{name}.so"
