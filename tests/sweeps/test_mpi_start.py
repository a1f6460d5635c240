"""MPI_Init relies on the launcher's barrier: a rank crashes if a message reaches it before it is ready."""

import subprocess

import pytest

from as_user import hpcc_study, table

pytestmark = pytest.mark.slow

# Rank 1 comes late to the barrier, and rank 0 fails if it has passed alone.
LATE = """
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int PMIx_Fence(const void *processes, size_t count, const void *options, size_t option_count);

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1 && (usleep(500000) || fclose(fopen("arrived", "w")))) return 2;
  if (PMIx_Fence(NULL, 0, NULL, 0)) return 2;
  if (rank == 0 && access("arrived", F_OK)) return 3;
  return MPI_Finalize();
}
"""


def test_the_barrier_of_srun_waits_for_every_node(tmp_path):
    compiler = ["mpicc", "-Wall", "-Wextra", "-Werror", "-xc", "-", "-l:libpmix.so.2"]
    subprocess.run([*compiler, "-o", tmp_path / "late"], input=LATE, text=True, check=True)
    (tmp_path / "late.toml").write_text('program = "./late"\nmpi = true\n')
    (tmp_path / "site.toml").write_text('launcher = "srun"')
    (study := tmp_path / "study.toml").write_text(
        'runtimes = ["native"]\nrepetitions = 1\n[[sweep]]\nbenchmarks = ["late.toml"]\nnodes = 2\nppn = 1\n'
    )
    hpcc_study(
        "sweep", study, "--site", "site.toml", "--out", "out", "--no-report", "--no-check", cwd=tmp_path
    )
    assert {(run["status"], run["nodes"]) for run in table(tmp_path / "out/runs.csv")} == {("ok", "2")}
