"""Real launches that misbehave, through real Slurm. Most are of programs without MPI, which are shell scripts."""

import os
import subprocess

import pytest

from as_user import hpcc_study, table
from hpcc_study.collect.messages import without_cut_figures
from hpcc_study.config.mpi import load_mpi
from hpcc_study.store.launch_folder import LaunchFolder
from outside_slurm import toml

pytestmark = pytest.mark.slow

TOOK = {"pattern": "took {number}", "unit": "s", "better": "lower", "pick": "last"}
SECRET_NAMES = (
    "UCX_api_token OMP_Secret OMPI_MCA_btl_Key UCX_my_pass UCX_my_jwt OMP_AUTH OMP_Cookie OMP_db_pwd"
)
SECRETS = dict.fromkeys(SECRET_NAMES.split(), "hunter2")

# The daemon leaves the launch's session and clears its environment. `watching` says if one is still alive.
SCRIPTS = {
    "sleeping": "sleep 0.3; echo took 7",
    "silent": "true",
    "failing": "echo took 7; exit 4",
    "daemon": "setsid -f env -i sleep 987 >/dev/null 2>&1; echo took 7",
    "watching": "pgrep -xf 'sleep 987' && exit 9; echo took 7",
    "flooding": "exec yes " + "x" * 200,
}

CRASH = """
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
int main(void) { MPI_Init(0, 0); MPI_Finalize(); printf("took 13"); fflush(stdout); raise(SIGSEGV); }
"""


def benchmark(folder, name, **keys):
    metric = "" if name == "silent" else f"[metrics.took]\n{toml(TOOK)}"
    (folder / f"{name}.toml").write_text(toml({"program": f"./{name}", "estimate": "1s"} | keys) + metric)
    return f"{name}.toml"


def sweep(folder, *sweeps, runtimes=("native",), expect=0, env=None):
    text = toml({"runtimes": runtimes, "repetitions": 1}) + "".join(f"[[sweep]]\n{toml(s)}" for s in sweeps)
    (folder / "study.toml").write_text(text)
    hpcc_study("sweep", "study.toml", "--out", "out", "--no-report", cwd=folder, expect=expect, env=env)
    return folder / "out"


def scripts(folder, *names):
    for name in names:
        (folder / name).write_text(f"#!/bin/sh\n{SCRIPTS[name]}\n")
        (folder / name).chmod(0o755)
    return [benchmark(folder, name, mpi=False) for name in names]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    subprocess.run(["mpicc", "-xc", "-", "-o", folder / "crashing"], input=CRASH, text=True, check=True)
    files = [*scripts(folder, *SCRIPTS), benchmark(folder, "crashing")]
    leftovers = {"benchmarks": ["daemon.toml", "watching.toml"], "nodes": 2, "ppn": 1}
    env = os.environ | SECRETS | {"OMP_WAIT_POLICY": "passive"}  # That "pass" is no secret.
    return sweep(folder, {"benchmarks": files, "ppn": 1}, leftovers, expect=1, env=env)


def launches(results, name):
    found = [row for row in table(results / "runs.csv") if row["benchmark"] == name]
    assert found
    return found


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("sleeping", "ok", ""),
        ("silent", "ok", ""),
        ("failing", "failed", "exit-status"),
        ("crashing", "invalid", "cut-figure"),
        ("flooding", "failed", "too-much-output"),
    ],
)
def test_each_is_judged(results, name, status, cause):
    assert [(row["status"], row["cause"]) for row in launches(results, name)] == [(status, cause)]


def test_what_a_launch_leaves_behind_is_ended_before_the_next(results):
    assert all(
        "left processes behind" in row["warnings"] and "sleep" in row["warnings"]
        for row in launches(results, "daemon")
    )
    assert [(row["nodes"], row["status"], row["warnings"]) for row in launches(results, "watching")] == [
        ("1", "ok", ""),
        ("2", "ok", ""),
    ]


def test_endless_output_does_not_stay_on_the_disk(results):
    assert 0 < len(LaunchFolder(str(next(results.glob("runs/flooding-*")))).log()) <= 1 << 20


def test_secrets_are_left_out_in_any_letter_case(results):
    assert not [file for file in results.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
    assert all("OMP_WAIT_POLICY=passive" in row["mpi_settings"] for row in table(results / "environment.csv"))


def test_a_study_without_mpi_needs_none_and_is_timed_in_containers_too(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("mpicc", "mpirun"):
        (tmp_path / "bin" / name).symlink_to("/bin/false")
    env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    cells = {"benchmarks": scripts(tmp_path, "sleeping"), "nodes": 2, "ppn": 2}
    results = sweep(tmp_path, cells, runtimes=["native", "apptainer-bind"], env=env)
    rows = table(results / "measurements.csv")
    assert [row["metric"] for row in rows] == ["took", "elapsed_s", "launch_s"] * 2
    assert all(float(row["value"]) >= 0.3 for row in rows if row["metric"] == "elapsed_s")
    first, second = ({**row, "run_id": ""} for row in table(results / "environment.csv"))
    assert first == second and first["executable"] and not first["mpi"]
    merged = results.glob("runs/*/launch-process-*.txt")
    assert [file.read_text().count("\nelapsed_s\t") for file in merged] == [4, 4]


def test_a_figure_inside_the_launchers_backtrace_may_be_cut():
    text = "took 12\n[node1:01103] [ 1] took 13/lib/libc.so.6(+0x8aeec)[0x7f72d31caeec]\n"
    kept = without_cut_figures(text, load_mpi("openmpi4").messages)
    assert kept.startswith("took 12\n") and "took ?/lib" in kept
