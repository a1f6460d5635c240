"""A study with a budget, through real Slurm and R. Its runtimes have planted faults."""

import json
import re
import subprocess

import pytest

from as_user import hpcc_study, table
from outside_slurm import Study, kill, outside_slurm, toml, wait_for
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
def test_a_planted_8_percent_is_found_within_90_seconds(tmp_path):
    said = sweep(tmp_path, ["native", slower(tmp_path, "slow", EXTRA="0.08")], "90s")
    found = verdicts(tmp_path)["slow"]
    print(said, found)
    assert found["verdict"] == "slower" and 5 < float(found["overhead_pct"]) < 11
    assert spending(tmp_path / "out")["spent"] <= 90


@pytest.mark.long
def test_a_busy_helper_is_never_equivalent(tmp_path):
    said = sweep(tmp_path, ["native", runtime(tmp_path, "busy", "while :; do :; done &>/dev/null &")], "45s")
    print(said, found := verdicts(tmp_path)["busy"])
    assert found["verdict"] != "equivalent" and float(found["overhead_pct"]) > 20


def test_a_runtime_that_stalls_is_not_equivalent_and_the_budget_holds(tmp_path):
    said = sweep(tmp_path, ["native", slower(tmp_path, "stalling")], "30s")
    print(said, found := verdicts(tmp_path)["stalling"])
    assert found["verdict"] != "equivalent"
    assert re.search(r"The jobs took \d+ s of the budget's 30 s", said)
    record = spending(tmp_path / "out")
    assert record["spent"] <= 30 and not record["is_open"]
    assert "To run: 0 launches" in hpcc_study(
        "sweep", "study.toml", "--out", "out", "--no-report", cwd=tmp_path
    )
    assert spending(tmp_path / "out") == record


def slurm_seconds(slurm):
    times = re.findall(r"RunTime=00:(\d\d):(\d\d)", slurm.shell("scontrol show jobs"))
    return sum(60 * int(minutes) + int(seconds) for minutes, seconds in times)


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


@pytest.mark.long
def test_a_killed_sweep_resumes_within_its_budget_and_a_higher_one_goes_on(tmp_path):
    with outside_slurm() as slurm:
        study = Study(slurm, tmp_path)
        # No study settles this margin.
        study.keys |= {"budget": "40s", "repetitions": None, "margin": "0.001%"}
        process = study.start_sweep()
        wait_for(lambda: list(study.results.glob("runs/*-b2-*")))
        kill(process)
        said = " ".join(study.sweep().said.split())
        assert "Expected cost: " in said and "run it again with --budget" in said
        assert 25 < slurm_seconds(slurm) <= spending(study.results)["spent"] <= 40
        before = study.raw_output()

        study.sweep("--budget", "70s")
        record = spending(study.results)
        assert 45 < slurm_seconds(slurm) <= record["spent"] <= 70 and record["budgets"] == {"hpl": 2}
        assert before.items() < study.raw_output().items()
        study.assert_complete(len(study.table("plan.csv")))


def test_a_budget_that_ends_in_its_first_block_keeps_what_it_measured_and_says_what_is_enough(tmp_path):
    third_hangs = "case $PWD in *-b1-*) [ $(ls .. | wc -l) != 3 ] || sleep 100 ;; esac; sleep 0.3"
    (tmp_path / "nap.toml").write_text(
        toml({"mpi": False, "program": "sh", "arguments": ["-c", third_hangs]})
    )
    (tmp_path / "plain.toml").write_text('command = ["env", "{program}"]')
    (tmp_path / "study.toml").write_text(
        'runtimes = ["native", "plain.toml"]\ncontrol = true\nbudget = "20s"\n'
        '[[sweep]]\nbenchmarks = ["nap.toml"]\nppn = 1'
    )
    options = "study.toml", "--out", "out", "--no-report", "--no-check"
    said = " ".join(hpcc_study("sweep", *options, cwd=tmp_path, expect=1).split())
    runs = table(tmp_path / "out/runs.csv")
    assert "edited" not in said and [run["status"] for run in runs] == ["ok", "ok"]
    assert len(list(tmp_path.glob("out/runs/*"))) == 3
    kept = table(tmp_path / "out/measurements.csv")
    assert [float(row["value"]) > 0.3 for row in kept if row["metric"] == "elapsed_s"] == [True, True]

    enough = re.search(r'--budget "(\w+)", which should be enough', said)[1]
    said = hpcc_study("sweep", *options, "--budget", enough, cwd=tmp_path)
    assert "did not last for" not in said and "edited" not in said
    assert all(row in table(tmp_path / "out/measurements.csv") for row in kept)
