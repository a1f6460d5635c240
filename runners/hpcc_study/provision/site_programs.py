"""Find the program of a benchmark that the site or the user provides."""

import shutil
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.names import check_mountable
from hpcc_study.workloads.base import Benchmark


def site_program(benchmark: Benchmark, search_path: str) -> Path:
    """A link is followed, since a container is given only the folder of the file itself."""
    if found := shutil.which(benchmark.program, path=search_path):
        path = Path(found)
        return Path(check_mountable(str(path.resolve() if path.is_symlink() else path.absolute())))
    if "/" in benchmark.program and Path(benchmark.program).is_file():
        problem = "is not an executable file. Make it one with chmod +x."
    elif "/" in benchmark.program:
        problem = "is not an executable file. Build it, or correct 'program' in the benchmark's file."
    else:
        problem = (
            "is not on the site's PATH. Load it with 'modules' in the site file, or write a benchmark file "
            f'with extend = "{benchmark.name}" and program = "/its/path".'
        )
    raise InputError(f"Benchmark {benchmark.name}: {benchmark.program} {problem}")
