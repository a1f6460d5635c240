"""Whatever stops a study, one more sweep completes it, and no launch counts twice."""

import signal

import pytest

from outside_slurm import Machine, Study, finish, kill, outside_slurm, wait_for

pytestmark = pytest.mark.slow


def resume_after_a_cut(study, cause):
    """Block 1 was finished, and block 2 cut in the middle."""
    before = study.raw_output()
    study.sweep()
    valid = study.assert_complete()
    assert {(row["block"], row["attempt"]) for row in valid} == {("1", "1"), ("2", "2"), ("3", "1")}
    assert before.items() <= study.raw_output().items()
    assert len({row["job_id"] for row in valid}) == 2
    reasons = [row["reason"] for row in study.table("runs.csv") if row["status"] != "ok"]
    assert len(reasons) == 2
    assert any(reason.startswith("not counted: attempt 2") for reason in reasons)
    assert any(cause in reason for reason in reasons), reasons


def time_limit(folder):
    with outside_slurm() as slurm:
        study = Study(slurm, folder)
        sweep = study.held_sweep()
        slurm.run("scontrol", "update", f"JobId={slurm.jobs()[0]}", "EndTime=now+1")
        finish(sweep, 1)
        resume_after_a_cut(study, "time limit")


def dead_node(folder):
    with outside_slurm(2, "SlurmdTimeout=12") as slurm:
        study = Study(slurm, folder)
        sweep = study.held_sweep()
        dead = slurm.jobs("--format=%N")[0]
        slurm.kill_node(dead)
        finish(sweep, 1)
        resume_after_a_cut(study, "a node of its job failed")
        assert {row["block"] for row in study.assert_complete() if row["nodelist"] == dead} == {"1"}


def controller_restart(folder):
    with outside_slurm(conf="MessageTimeout=3") as slurm:
        study = Study(slurm, folder)
        sweep = study.held_sweep()
        slurm.stop_controller()
        assert any("Waiting for Slurm" in line for line in sweep.stderr)
        slurm.start_controller()
        study.release()
        finish(sweep)
        assert {(row["job_id"], row["attempt"]) for row in study.assert_complete()} == {("1", "1")}


def submit_limit(folder):
    """The controller has room for two jobs, and the user's other jobs take it all."""
    with outside_slurm(conf="MaxJobCount=3\nMinJobAge=2") as slurm:
        others = [slurm.shell("sbatch --parsable --hold --wrap=true").strip() for _ in range(2)]
        study = Study(slurm, folder)
        sweep = study.start_sweep()
        assert any("This is a submit limit" in line for line in sweep.stderr)
        slurm.run("scancel", *others)
        finish(sweep)
        study.assert_complete()
        assert len(study.table("runs.csv")) == 6


def full_disk(folder):
    with outside_slurm() as slurm:
        (disk := folder / "disk").mkdir()
        slurm.run("mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk)
        slurm.kill_node("node1")
        slurm.boot_node("node1")
        study = Study(slurm, folder)
        study.results = disk / "study"
        sweep = study.held_sweep()
        slurm.run("dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k", status=1)
        study.release()
        assert "No space left" in finish(sweep, 1).said
        assert "No space left" in study.sweep(status=1).said
        slurm.run("rm", disk / "filler")
        study.sweep()
        slurm.run("cp", "-r", study.results, folder / "copy")  # only the cluster sees the disk
    study.results = folder / "copy"
    valid = study.assert_complete()
    assert {(row["block"], row["attempt"]) for row in valid} >= {("1", "1"), ("2", "2")}


def test_the_job_of_a_killed_sweep_is_picked_up(slurm, tmp_path):
    """Its job goes on, in the block's last attempt, and the next sweep waits for it."""
    study = Study(slurm, tmp_path)
    study.keys |= {"max_attempts": 1, "repetitions": 2}
    kill(study.held_sweep())
    sweep = study.start_sweep()
    assert any("Picking up 1 job" in line for line in sweep.stderr)
    study.release()
    finish(sweep)
    study.assert_complete(4)
    assert len(slurm.jobs_so_far()) == 1


def test_a_sweep_resumes_after_scancel(slurm, tmp_path):
    study = Study(slurm, tmp_path)
    sweep = study.held_sweep()
    slurm.run("scancel", *slurm.jobs())
    assert "Run the same command again" in finish(sweep, 1).said
    resume_after_a_cut(study, "cancelled")


def test_a_killed_sweep_resumes_on_the_embedded_cluster(tmp_path):
    study = Study(Machine(), tmp_path)
    kill(study.held_sweep())
    assert not study.status()["sweep_running"]
    resume_after_a_cut(study, "did not end")


def test_the_job_of_an_interrupted_sweep_goes_on(slurm, tmp_path):
    study = Study(slurm, tmp_path)
    _, said = kill(study.held_sweep(), signal.SIGINT)
    assert "Queued jobs go on" in said and "Traceback" not in said
    assert sum(row["status"] == "ok" for row in study.table("runs.csv")) == 3
    study.release()
    wait_for(lambda: not slurm.jobs())
    assert "To run: 0 launches" in study.sweep().said
    study.assert_complete()


@pytest.mark.parametrize("story", [submit_limit, time_limit, dead_node, controller_restart, full_disk])
def test_nothing_is_lost(stories, story):
    """Each has a cluster of its own, which it damages or mostly waits for."""
    stories[story].result()
