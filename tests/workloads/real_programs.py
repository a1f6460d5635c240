"""Build and run the suite's own MPI programs."""

import os
import subprocess
from functools import cache

from hpcc_study.provision.cache import cached, digest
from hpcc_study.resources import NATIVE, default_cache
from workloads.real_hpcc import ENVIRONMENT, MPIRUN


@cache
def programs():
    def build(out):
        subprocess.run(["bash", NATIVE / "programs/build.sh", out], check=True)

    key = digest([NATIVE / "programs", NATIVE / "record"])
    return cached(default_cache() / "tests" / f"own-{key}", "Building the MPI programs", build)


def run(folder, ranks, *command, mpirun=MPIRUN):
    words = [*mpirun, "-np", *map(str, (ranks, *command))]
    options = {"cwd": folder, "env": os.environ | ENVIRONMENT, "stdin": subprocess.DEVNULL}
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)
