"""Find the program that each runtime runs for a benchmark that the site or the user provides."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hpcc_study.config.runtime import Runtime
from hpcc_study.errors import InputError
from hpcc_study.names import check_mountable
from hpcc_study.provision.system import known_needs
from hpcc_study.workloads.base import Benchmark

_SYSTEM_FOLDER = re.compile(r"/(usr|bin|sbin|lib\w*|etc)?(/.*)?")


class Choice(NamedTuple):
    """Where a runtime gets a benchmark's program. With both places, each node tries the image's first."""

    on_host: Path | None
    in_image: str = ""
    is_mounted: bool = False  # Every launch is given the host program's folder.


def site_program(benchmark: Benchmark, search_path: str, runtime: Runtime | None = None) -> Path:
    """A link is followed, since a container is given only the folder of the file itself."""
    own = benchmark.programs.get(runtime.file_name) if runtime else None
    program, key = (
        own or benchmark.program,
        f"[programs] {runtime.file_name}" if runtime and own else "program",
    )
    if found := shutil.which(program, path=search_path):
        path = Path(found)
        # The Python of a virtual environment finds its packages by the link's own place.
        follow = path.is_symlink() and not (path.parent.parent / "pyvenv.cfg").is_file()
        return Path(check_mountable(str(path.resolve() if follow else path.absolute())))
    if "/" in program and Path(program).is_file():
        problem = "is not an executable file. Make it one with chmod +x."
    elif "/" in program:
        problem = f"is not an executable file. Build it, or correct '{key}' in the benchmark's file."
    else:
        problem = (
            "is not on the site's PATH. Load it with 'modules' in the site file, or write a benchmark file "
            f'with extend = "{benchmark.name}" and program = "/its/path".'
        )
    if runtime and runtime.spec.image and runtime.spec.mpi == "host":
        problem += f' If it is in the image of {runtime.name}, set mpi = "image" in {runtime.source.path}.'
    raise InputError(f"Benchmark {benchmark.name}: {program} {problem}")


def choose_program(benchmark: Benchmark, runtime: Runtime, search_path: str) -> Choice:
    if benchmark.has_roles:  # Each role finds its own, among the files or inside the runtime.
        return Choice(None)
    spec, own = runtime.spec, benchmark.programs.get(runtime.file_name)
    if spec.mpi == "host":
        return Choice(site_program(benchmark, search_path, runtime), is_mounted=True)
    if (program := own or benchmark.program) in benchmark.from_host:
        path = site_program(benchmark, search_path, runtime)
        return Choice(path, is_mounted=not _SYSTEM_FOLDER.fullmatch(str(path.parent)))
    if own or runtime.has_own_image or not shutil.which(program, path=search_path):
        return Choice(None, program)
    path = site_program(benchmark, search_path, runtime)
    # The launcher gets its mounts from the job, so no node can add one.
    return Choice(path, program, bool(spec.launcher_flags) and not _SYSTEM_FOLDER.fullmatch(str(path.parent)))


def needed_packages(benchmarks: Iterable[Benchmark]) -> list[str]:
    needs = {name: benchmark.name for benchmark in benchmarks for name in benchmark.packages}
    for name in sorted(needs.keys() - known_needs().keys()):
        raise InputError(
            f"Benchmark {needs[name]}: 'packages' names '{name}', which the suite cannot install. Remove it."
        )
    return list(needs)
