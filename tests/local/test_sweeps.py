"""Sweeps on the site `local`: from another shell, killed, detached, and by hand."""

import os
import signal
from pathlib import Path

import pytest

from outside_slurm import finish, kill, local_study, processes_marked, stand_in, wait_for

pytestmark = pytest.mark.slow


def test_status_and_cancel_work_from_another_shell(tmp_path):
    study = local_study(tmp_path)
    assert "Submitted" in finish(study.held_sweep("--detach", env={"TEST_MARK": str(tmp_path)})).said
    try:
        state = study.status()
    finally:
        cancelled = study.run("cancel", study.results)
    assert state["launches"] == {"ok": 3, "incomplete": 1, "pending": 2} and state["sweep_running"]
    assert [(job["id"], job["state"]) for job in state["jobs"]] == [("1", "RUNNING")]
    assert "the running sweep" in cancelled.said
    assert "Nothing is under way" in study.run("status", study.results).said
    wait_for(lambda: not processes_marked(tmp_path))
    study.sweep()
    study.assert_complete()
    assert any("was cancelled" in row["reason"] for row in study.table("runs.csv"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_sweep_that_is_stopped_leaves_nothing_and_resumes(tmp_path, stop):
    study = local_study(tmp_path)
    (scratch := tmp_path / "scratch").mkdir()
    study.site["node_tmp"] = str(scratch)
    sweep = study.held_sweep(env={"TEST_MARK": str(tmp_path)})
    assert {"mpirun", "gate.sh"} <= set(processes_marked(tmp_path)) and any(scratch.iterdir())
    assert "Traceback" not in kill(sweep, stop)[1]
    wait_for(lambda: not processes_marked(tmp_path))
    assert not any(scratch.iterdir())
    study.sweep()
    valid = study.assert_complete()
    assert {(row["block"], row["attempt"]) for row in valid} == {("1", "1"), ("2", "2"), ("3", "1")}


def test_jobs_run_one_at_a_time_on_every_hardware_thread_and_call_no_slurm(tmp_path):
    study, cpus = local_study(tmp_path), len(os.sched_getaffinity(0))
    (tmp_path / "long.toml").write_text('program = "launch"\nheadline = "launch_s"\nestimate = "30s"')
    study.cells |= {"benchmarks": ["long.toml"], "size": None, "ppn": cpus}
    # mpirun sees one core with many threads, and an allocation that it must ignore.
    study.site |= {"max_time": "2m", "env.HWLOC_SYNTHETIC": f"pack:1 core:1 pu:{cpus}"}
    env = {"SLURM_JOBID": "7", "SLURM_JOB_ID": "7", "SLURM_NODELIST": "elsewhere", "SLURM_PROCID": "5"}
    for name in ("sbatch", "sinfo", "squeue", "srun", "scancel"):
        env |= stand_in(tmp_path, name, f"touch {tmp_path}/called; exit 1")
    study.sweep(env=env)
    study.run("cancel", study.results, env=env)
    runs = sorted(study.assert_complete(), key=lambda row: float(row["started"]))
    assert [row["job_id"] for row in runs] == ["1", "1", "2", "2", "3", "3"]
    assert {(row["ranks"], row["warnings"]) for row in runs} == {(str(cpus), "")}
    assert not Path(tmp_path, "called").exists()


def test_a_planned_script_runs_by_hand(tmp_path):
    study = local_study(tmp_path)
    study.keys["repetitions"] = 1
    study.run("build", *study.files())
    study.run("plan", *study.files())
    (script,) = study.results.glob("slurm_scripts/*.sh")
    study.machine.run("bash", script)
    study.run("collect", study.results)
    study.assert_complete(2)
