"""In a real sweep, programs are compared and not their wrappers, also for a runtime that is added later."""

import subprocess

import pytest

from as_user import LOCAL, hpcc_study, table

pytestmark = pytest.mark.slow

WORK = """
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
int build = BUILD;
int main(void) {
#ifdef WITH_MPI
  MPI_Init(0, 0);
#endif
  for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;) continue;
#ifdef WITH_MPI
  MPI_Finalize();
#endif
}
"""
WRAPPERS = {
    "execs": 'export LD_LIBRARY_PATH=/nowhere; exec "$(dirname "$0")/$1-${BUILD:-0}"',
    "forks": 'env OMP_PLACES=threads "$(dirname "$0")/$1-0"; true',
}


def test_the_facts_are_the_programs_behind_any_wrapper(tmp_path):
    for name, text in WRAPPERS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    for kind, compiler in (("plain", ["cc"]), ("mpi", ["mpicc", "-DWITH_MPI"])):
        for build in (0, 1):
            command = [*compiler, f"-DBUILD={build}", "-xc", "-", "-o", tmp_path / f"{kind}-{build}"]
            subprocess.run(command, input=WORK, text=True, check=True)
        keys = f'mpi = {str(kind == "mpi").lower()}\nprogram = "./execs"\narguments = ["{kind}"]\n'
        (tmp_path / f"{kind}.toml").write_text(f'{keys}[programs]\nwrapped = "./forks"\n')
    (tmp_path / "wrapped.toml").write_text('extend = "apptainer-bind"\n')
    (tmp_path / "rebuilt.toml").write_text('[env]\nBUILD = "1"\n')
    for added in ([], ["rebuilt.toml"]):
        study = f"runtimes = {['native', 'wrapped.toml', *added]}\nrepetitions = 2\ncontrol = false\n"
        cells = '[[sweep]]\nbenchmarks = ["plain.toml", "mpi.toml"]\nppn = 1\n'
        (tmp_path / "study.toml").write_text(study + cells)
        hpcc_study("sweep", "study.toml", "--out", "out", "--no-report", "--no-check", *LOCAL, cwd=tmp_path)

    found = {
        (row["runtime"], row["benchmark"], row["name"]) for row in table(tmp_path / "out/differences.csv")
    }
    runs = {row["run_id"]: row for row in table(tmp_path / "out/runs.csv")}
    for kind in ("plain", "mpi"):
        assert {("rebuilt", kind, "executable"), ("wrapped", kind, "OMP_PLACES")} <= found
        assert ("wrapped", kind, "executable") not in found
        hashes = {
            (runs[row["run_id"]]["runtime"] == "rebuilt", row["executable"])
            for row in table(tmp_path / "out/environment.csv")
            if runs[row["run_id"]]["benchmark"] == kind
        }
        assert len(hashes) == len({digest for _, digest in hashes} - {""}) == 2
