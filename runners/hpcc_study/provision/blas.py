"""Find a BLAS among the loaded modules and the system's libraries, and test whether it is threaded."""

import os
import re
import shlex
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hpcc_study.errors import StudyError, last_lines
from hpcc_study.resources import DEFINITIONS, NATIVE

# Spack's modules set only CMAKE_PREFIX_PATH, and OpenHPC's tell the loader of a library but not the linker.
_PATH_LISTS = ("LIBRARY_PATH", "LD_LIBRARY_PATH", "CMAKE_PREFIX_PATH")
_HOMES = re.compile(
    r"\w*(BLAS|BLIS|MKL)\w*", re.IGNORECASE
)  # such as EBROOTOPENBLAS, OPENBLAS_DIR and MKLROOT
_PREFERENCE = ("threaded", "unknown", "serial")


class NoBlasError(StudyError):
    pass


class Blas(NamedTuple):
    flags: str
    threading: str  # "unknown" where it links but cannot be tested here, as when it is built for other CPUs

    def __str__(self) -> str:
        return " ".join(word for word in self.flags.split() if not word.startswith("-Wl,"))


@cache
def site_software() -> dict[str, Any]:
    return tomllib.loads((DEFINITIONS / "site-software.toml").read_text())


def _candidates(env: Mapping[str, str]) -> Iterator[str]:
    places = [place for name in _PATH_LISTS for place in env.get(name, "").split(":")]
    places += [value for name, value in sorted(env.items()) if _HOMES.fullmatch(name)]
    # The flags pass through make and a shell, so a folder with a space or a quote in its name cannot be used.
    folders = [
        os.path.normpath(Path(place, below))
        for place in places
        if re.fullmatch(r"/[\w./+@=-]*", place)
        for below in ("", "lib", "lib64", "lib/intel64")
    ]
    libraries = site_software()["blas"]
    for folder in dict.fromkeys(folders):
        for name, flags in libraries.items():
            if any(os.path.isfile(f"{folder}/lib{name}.{kind}") for kind in ("so", "a")):  # noqa: PTH113
                yield f"-L{folder} -Wl,-rpath,{folder} {flags}"
    yield from libraries.values()


def _try(compiler: Path, env: Mapping[str, str], flags: str) -> Blas:
    two = {f"{library}_NUM_THREADS": "2" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")}
    with tempfile.TemporaryDirectory() as folder:
        program, source = f"{folder}/threads", NATIVE / "blas" / "threads.c"
        link = shlex.join(map(str, [compiler, "-fopenmp", "-Wall", "-Wextra", "-o", program, source]))
        # A shell reads the flags, as it does when HPCC is built.
        linked = subprocess.run(["sh", "-c", f"{link} {flags} -lm -ldl"], env=env, capture_output=True)
        if linked.returncode:
            raise NoBlasError(last_lines(linked.stderr.decode(errors="replace"), 3))
        with suppress(OSError, subprocess.SubprocessError):
            said = subprocess.run([program], env={**env, **two}, capture_output=True, timeout=60, check=True)
            return Blas(flags, next((w for w in _PREFERENCE if w.encode() in said.stdout.split()), "unknown"))
    return Blas(flags, "unknown")


def find_blas(compiler: Path, env: Mapping[str, str], given: str | None) -> Blas:
    if given:
        try:
            return _try(compiler, env, given)
        except NoBlasError as error:
            raise NoBlasError(
                f"{given} does not link as a BLAS with the CBLAS interface. Correct 'build.blas' or 'modules' in the "
                f"site file.\n{error}"
            ) from None
    found = []
    for flags in _candidates(env):
        with suppress(NoBlasError):
            found.append(blas := _try(compiler, env, flags))
            if blas.threading == "threaded":
                break
    if not found:
        raise NoBlasError(
            "No OpenBLAS, FlexiBLAS, MKL or BLIS was found. Add one to 'modules' in the site file, or give the "
            "linker flags of another BLAS as 'build.blas'."
        )
    return min(found, key=lambda blas: _PREFERENCE.index(blas.threading))
