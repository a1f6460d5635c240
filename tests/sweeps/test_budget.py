"""A study with a budget, through real Slurm and R. tests/campaign/test_stages.py tests its decisions."""

import json
import re
import subprocess

import pytest

from as_user import hpcc_study, table
from outside_slurm import Study, finish, kill, outside_slurm, toml, wait_for
from sweeps.test_turns import runtime

pytestmark = pytest.mark.slow

# HPL reads the clock before and after its solve. This makes the solve longer: each by EXTRA, or every fifth by all.
SLOWER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
static double last;
static int solving, solves;
void cblas_dtrsm(int a, int b, int c, int d, int e, int m, int n, double x, const double *p, int i, double *q, int j) {
  solving = 1;
  ((__typeof__(&cblas_dtrsm))dlsym(RTLD_NEXT, "cblas_dtrsm"))(a, b, c, d, e, m, n, x, p, i, q, j);
}
double MPI_Wtime(void) {
  double extra = !solving ? 0 : getenv("EXTRA") ? atof(getenv("EXTRA")) : ++solves % 5 == 0;
  for (double until = now() + extra * (now() - last); now() < until;) continue;
  solving = 0;
  return last = now();
}
"""
HPL = {"benchmarks": ["hpl"], "ppn": 2, "threads": 1, "size": 600}


def slower(folder, name, **env):
    (folder / "slower.c").write_text(SLOWER)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "slower.so", folder / "slower.c"], check=True)
    keys = {"command": ["{program}"], "preload": [str(folder / "slower.so")]}
    (folder / f"{name}.toml").write_text(toml(keys | {f"env.{key}": value for key, value in env.items()}))
    return f"{name}.toml"


def sweep(folder, runtimes, budget, *sweeps):
    text = toml({"runtimes": runtimes}) + "".join(f"[[sweep]]\n{toml(each)}" for each in sweeps or [HPL])
    (folder / "study.toml").write_text(text)
    said = hpcc_study("sweep", "study.toml", "--out", "out", "--budget", budget, "--no-report", cwd=folder)
    return " ".join(said.split())


def verdicts(folder):
    hpcc_study("compare", folder / "out")
    return {row["runtime"]: row for row in table(folder / "out/summary.csv")}


def spending(out):
    return json.loads((out / "manifest.json").read_text())["spending"]


@pytest.mark.long
@pytest.mark.alone
def test_a_busy_helper_is_never_equivalent(tmp_path):
    said = sweep(tmp_path, ["native", runtime(tmp_path, "busy", "while :; do :; done &>/dev/null &")], "45s")
    print(said, found := verdicts(tmp_path)["busy"])
    assert found["verdict"] == "slower" and float(found["overhead_pct"]) > 20


@pytest.mark.long
@pytest.mark.alone
def test_a_runtime_that_stalls_in_every_fifth_round_is_slower(tmp_path):
    sweep(tmp_path, ["native", slower(tmp_path, "stalling")], "90s")
    print(found := verdicts(tmp_path)["stalling"])
    assert found["verdict"] == "slower" and 12 < float(found["overhead_pct"]) < 30
    assert spending(tmp_path / "out")["spent"] <= 90


def slurm_seconds(slurm):
    times = re.findall(r"RunTime=00:(\d\d):(\d\d)", slurm.shell("scontrol show jobs"))
    return sum(60 * int(minutes) + int(seconds) for minutes, seconds in times)


@pytest.mark.long
def test_by_slurms_own_clock_a_launch_that_hangs_does_not_pass_the_budget(tmp_path):
    with outside_slurm() as slurm:
        study = Study(slurm, tmp_path)
        study.runtime(
            "gate", '#!/bin/sh\ncase $PWD in *-b2-*) sleep 100 ;; esac\n[ $1 = --version ] || exec "$@"'
        )
        study.keys |= {"budget": "20s", "repetitions": None}
        said = " ".join(study.sweep().said.split())
        assert "The budget did not last for 2 blocks of 1 cell(s)" in said
        assert "did not last" in study.manifest()["warnings"][0]
        assert 12 < slurm_seconds(slurm) <= spending(study.results)["spent"] <= 20
        study.assert_complete(2)


# This runtime adds 0.3 s to the program's nap. While a file `hold-N` exists, it waits in block N.
HOLDING = """#!/bin/bash
[[ $1 != --version ]] || exit 0
block=${PWD##*-b}
hold=${0%/*}/hold-${block%%-*}
[[ ! -e $hold ]] || touch "$hold.reached"
while [[ -e $hold ]]; do sleep 0.1; done
NAP=0.3 exec "$@"
"""


def test_a_budgeted_study_survives_kill_9_scancel_and_a_full_disk(tmp_path):
    def reached(block):
        wait_for(lambda: (tmp_path / f"hold-{block}.reached").exists() or (process.poll() or 0) > 0)
        assert (process.returncode or 0) <= 0, process.communicate()

    def release(block):
        (tmp_path / f"hold-{block}").unlink()

    with outside_slurm() as slurm:
        (disk := tmp_path / "disk").mkdir()
        slurm.run("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk)
        slurm.kill_node("node1")
        slurm.boot_node("node1")
        study = Study(slurm, tmp_path)
        study.results = disk / "study"
        study.runtime("holding", HOLDING)
        nap = {"mpi": False, "program": "sh", "arguments": ["-c", "sleep 0.05 $NAP"], "estimate": "5s"}
        (tmp_path / "nap.toml").write_text(toml(nap))
        study.keys |= {"runtimes": ["native", "holding.toml"], "control": False, "budget": "3m"}
        study.keys["repetitions"] = 6
        study.cells |= {"benchmarks": ["nap.toml"], "size": None, "rounds": 1}
        for block in (2, 3, 4):
            (tmp_path / f"hold-{block}").touch()

        process = study.start_sweep()
        reached(2)
        kill(process)
        release(2)
        reached(3)  # Its job has gone on.
        slurm.run("scancel", *slurm.jobs())
        slurm.wait_until_idle()
        release(3)

        process = study.start_sweep()
        reached(4)
        slurm.run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=64k", status=1)
        release(4)
        assert "No space left" in finish(process, 1).said
        slurm.run("rm", disk / "filler")

        said = " ".join(study.sweep().said.split())
        used = slurm_seconds(slurm)
        slurm.run("cp", "-r", study.results, tmp_path / "out")  # Only the cluster sees the disk.
    study.results = tmp_path / "out"
    valid = study.assert_complete(len(study.table("plan.csv")))
    attempts = {row["block"]: row["attempt"] for row in valid}
    assert [attempts[block] for block in "1234"] == ["1", "1", "2", "2"]
    record = spending(study.results)
    assert "of the budget's 180 s" in said and not record["is_open"] and len(record["jobs"]) >= 3
    assert used - 2 <= record["spent"] <= 180  # A job on a full disk cannot log its last seconds.
    assert verdicts(tmp_path)["holding"]["verdict"] == "slower"
