import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hpcc_study.model.cell import Cell
from hpcc_study.workloads.catalog import load_benchmark
from workloads.real_hpcc import FIXTURES
from workloads.real_programs import programs, run

pytestmark = pytest.mark.slow
MESSAGES = ["pingpong", "multipair", "allgather", "alltoall", "bcast"]


def launch(folder, name, ranks, size, *options):
    benchmark, cell = load_benchmark(name), Cell(name, 1, ranks, 1, "", size)
    done = run(folder, ranks, *options, programs() / name, *benchmark.arguments(cell))
    return benchmark.parse(done.stdout, cell, {}), done.returncode


@pytest.mark.parametrize("name", MESSAGES)
@pytest.mark.parametrize(("ranks", "size"), [(2, 4), (4, 1_000_001)])
def test_a_launch_gives_every_metric(tmp_path, name, ranks, size):
    outcome, status = launch(tmp_path, name, ranks, size)
    assert (outcome.status, status) == ("ok", 0), outcome.reason
    assert set(outcome.values) == {metric.metric for metric in load_benchmark(name).metrics}
    if name == "pingpong":
        assert outcome.values["bandwidth_MBs"] == pytest.approx(size / outcome.values["latency_us"], rel=1e-5)


def test_the_work_follows_from_the_size_and_the_ranks(tmp_path):
    works = [launch(tmp_path, "alltoall", ranks, 4 << 20)[0].work for ranks in (2, 3)]
    assert works == ["10 iterations", "5 iterations"]


@pytest.fixture(scope="module")
def damage(tmp_path_factory):
    library = tmp_path_factory.mktemp("damage") / "libdamage.so"
    flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["mpicc", *flags, "-o", library, FIXTURES / "damage.c"], check=True)
    return library


@pytest.mark.parametrize("name", MESSAGES)
def test_one_spoilt_byte_makes_a_launch_invalid(tmp_path, damage, name):
    outcome, status = launch(tmp_path, name, 2, 100_001, "-x", f"LD_PRELOAD={damage}")
    assert (outcome.status, outcome.values, status) == ("invalid", {}, 1)
    assert "verification: FAILED" in outcome.reason


def test_a_size_with_a_unit_is_refused(tmp_path):
    done = run(tmp_path, 2, programs() / "pingpong", "4k")
    assert done.returncode == 2
    assert "a message's bytes" in done.stderr


def test_a_sweep_runs_a_program_from_the_sites_path(tmp_path):
    (tmp_path / "bin").mkdir()
    source = """#include <mpi.h>
        #include <stdio.h>
        int main(int argc, char **argv) {
          int rank;
          MPI_Init(&argc, &argv);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          if (!rank) printf("given %s\\n", argv[1]);
          return MPI_Finalize();
        }"""
    subprocess.run(["mpicc", "-xc", "-o", tmp_path / "bin/say", "-"], input=source, text=True, check=True)
    (tmp_path / "say.toml").write_text(
        'program = "say"\narguments = ["{size}"]\nsize_unit = "bytes"\n'
        'metrics.given = { pattern = "given {number}", unit = "B", better = "higher" }\n'
    )
    (tmp_path / "study.toml").write_text(
        'runtimes = ["native"]\nrepetitions = 2\n[[sweep]]\n'
        'benchmarks = ["say.toml", "launch", "pingpong"]\nnodes = 2\nppn = 1\nthreads = 1\nsize = 64\n'
    )

    def command(*words, **environment):
        words = [Path(sys.executable).with_name("hpcc-study"), *words]
        options = {"cwd": tmp_path, "env": os.environ | environment, "text": True}
        return subprocess.run(words, capture_output=True, check=False, **options)

    sweep = ("sweep", "study.toml", "--out", "out", "--no-report", "--no-check")
    assert command("plan", "study.toml", "--out", "out").returncode == 0
    refused = command(*sweep)
    assert refused.returncode == 2
    assert "say is not on the site's PATH" in " ".join(refused.stderr.split())
    done = command(*sweep, PATH=f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert done.returncode == 0, done.stdout + done.stderr

    (tmp_path / "say.toml").unlink()
    (tmp_path / "out/measurements.csv").unlink()
    assert command("collect", "out").returncode == 0
    with (tmp_path / "out/measurements.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["value"]) for row in rows if row["metric"] == "given"] == [64, 64]
    assert {row["metric"] for row in rows if row["benchmark"] == "launch"} == {"elapsed_s", "launch_s"}
    assert sum(row["metric"] == "latency_us" for row in rows) == 2
