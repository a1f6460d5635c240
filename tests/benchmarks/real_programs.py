"""Build and run the suite's own MPI programs."""

import os
import subprocess
from functools import cache

from benchmarks.real_hpcc import ENVIRONMENT, MPIRUN
from hpcc_study.build.cache import cached, digest
from hpcc_study.resources import DEFINITIONS, default_cache


@cache
def programs():
    def build(out):
        subprocess.run(["bash", DEFINITIONS / "programs/build.sh", out], check=True)

    key = digest([DEFINITIONS / "programs", DEFINITIONS / "record"])
    return cached(default_cache() / "tests" / f"own-{key}", "Building the MPI programs", build)


def run(folder, ranks, *command, mpirun=MPIRUN):
    words = [*mpirun, "-np", *map(str, (ranks, *command))]
    options = {"cwd": folder, "env": os.environ | ENVIRONMENT, "stdin": subprocess.DEVNULL}
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)
