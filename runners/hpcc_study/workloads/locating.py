"""Find a benchmark's files: a site's own program when building, and a launch's output when collecting."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.names import check_mountable
from hpcc_study.workloads.base import Benchmark


def site_program(benchmark: Benchmark, search_path: str) -> Path:
    """A link is followed, since a container is given only the folder of the file itself."""
    if found := shutil.which(benchmark.program, path=search_path):
        path = Path(found)
        return Path(check_mountable(str(path.resolve() if path.is_symlink() else path.absolute())))
    if "/" in benchmark.program:
        problem = "is not an executable file. Build it, or correct 'program' in the benchmark's file."
    else:
        problem = (
            "is not on the site's PATH. Load it with 'modules' in the site file, or write a benchmark file "
            f'with extend = "{benchmark.name}" and program = "/its/path".'
        )
    raise InputError(f"Benchmark {benchmark.name}: {benchmark.program} {problem}")


def located(benchmark: Benchmark, found: Mapping[str, Path], own: Path) -> Benchmark:
    """As a job must start it: by bare name only if the program is in `own`, the suite's folder."""
    path = found.get(benchmark.program)
    return replace(benchmark, program=str(path)) if path and path.parent != own else benchmark


def output_file(benchmark: Benchmark, folder: str) -> str:
    """The file that `parse` is to read. A pattern that fits several files fits none."""
    name = benchmark.output or "output.log"
    matches = list(Path(folder).glob(name)) if "*" in name else []
    return str(matches[0]) if len(matches) == 1 else f"{folder}/{name}"
