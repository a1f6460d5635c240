"""Campaigns on a cluster that the suite did not start: detaching, arrays, top-ups and the question of cost."""

import hashlib
import os
import pty
from pathlib import Path

import pytest

from outside_slurm import Machine, Study, finish, local_study, outside_slurm, unprivileged, wait_for

pytestmark = pytest.mark.slow

SECRET = "hunter2-7f3a9c"


def detach_status_cancel(folder):
    with outside_slurm() as slurm:
        study = Study(slurm, folder)
        assert "Submitted" in finish(study.held_sweep("--detach")).said
        state = study.status()
        assert state["launches"] == {"ok": 3, "incomplete": 1, "pending": 2}
        assert [job["state"] for job in state["jobs"]] == ["RUNNING"] and not state["sweep_running"]
        assert "To run: 0 launches" in study.sweep("--detach").said
        assert slurm.jobs() == ["1"]

        study.keys["single_copy"] = "off"
        assert "single_copy" in study.sweep(status=2).said
        del study.keys["single_copy"]

        other = slurm.shell("sbatch --parsable --hold --wrap=true").strip()
        assert "Cancelled 1 job(s)" in study.run("cancel", study.results).said
        wait_for(lambda: slurm.jobs() == [other])
        assert "Nothing is under way" in study.run("status", study.results).said
        assert "Nothing was under way" in study.run("cancel", study.results).said
        study.sweep()
        study.assert_complete()
        assert study.status()["complete"]


def second_sweep_and_report_meanwhile(folder):
    with outside_slurm() as slurm:
        study = Study(slurm, folder)
        first = study.held_sweep()
        assert "already working" in study.sweep(status=2).said
        assert study.status()["sweep_running"]
        study.run("report", study.results)
        page = (study.results / "report/report.html").read_text()
        assert "3 valid launches" in page and "not finished" in page
        assert "1 launch is incomplete" in page and "gave no valid result" not in page
        assert "the running sweep" in study.run("cancel", study.results).said
        assert "Cancelled" in finish(first, 1).said
        assert not slurm.jobs()


def detach_on_the_embedded_cluster(folder):
    study = Study(Machine(), folder)
    try:
        finish(study.held_sweep("--detach"))
        assert study.status()["sweep_running"]
    finally:
        cancelled = study.run("cancel", study.results)
    assert "the running sweep" in cancelled.said
    assert not study.status()["sweep_running"]
    study.sweep("--detach")
    wait_for(lambda: not study.status()["sweep_running"])
    study.assert_complete()
    assert study.manifest()["software"]["Slurm"]
    assert "3 of 3 blocks are finished" in (study.results / "logs/sweep.log").read_text()


def _one_block_a_job(slurm, folder, blocks):
    study = Study(slurm, folder)
    (folder / "long.toml").write_text('program = "launch"\nheadline = "launch_s"\nestimate = "30s"')
    study.keys["repetitions"] = blocks
    study.cells |= {"benchmarks": ["long.toml"], "size": None}
    study.site["max_time"] = "2m"
    return study


def arrays_held_to_max_jobs(folder):
    with outside_slurm() as slurm:
        study = _one_block_a_job(slurm, folder, 4)
        study.site["max_jobs"] = 2
        sweep = study.held_sweep()
        wait_for(lambda: len(slurm.jobs()) == 2)
        assert len(slurm.jobs("--states=all")) == 3  # the first has ended, and the fourth is held back
        assert set(slurm.jobs("--format=%l")) == {"2:00"}
        study.release()
        finish(sweep)
        assert len({row["job_id"] for row in study.assert_complete(8)}) == 4
        assert sorted(slurm.jobs("--states=all", "--format=%K")) == ["0", "1", "2", "3"]


def site_without_arrays(folder):
    with outside_slurm(conf="MaxArraySize=0") as slurm:
        study = _one_block_a_job(slurm, folder, 2)
        study.sweep()
        assert len({row["job_id"] for row in study.assert_complete(4)}) == 2


def top_up(folder):
    with outside_slurm(2) as slurm:
        study = Study(slurm, folder)
        study.keys["repetitions"] = 1
        study.sweep()
        first, raw = study.assert_complete(2), study.raw_output()
        study.keys["repetitions"] = 2
        assert "To run: 2 launches" in study.sweep().said
        study.cells["nodes"] = [1, 2]
        assert "To run: 4 launches" in study.sweep().said
        assert study.assert_complete(8)[:2] == first
        assert raw.items() <= study.raw_output().items() and len(study.table("runs.csv")) == 8


def broken_runtime(folder):
    study = local_study(folder)
    study.keys |= {"runtimes": ["native", "broken.toml"], "control": False}
    study.keys |= {"repetitions": 1, "max_attempts": 2}
    (folder / "broken.toml").write_text('command = ["false", "{program}"]')
    assert "again to retry" in study.run("sweep", *study.files(), "--no-check", status=1).said
    for _ in range(2):
        assert "raise 'max_attempts'" in study.sweep(status=1).said
        assert len(list(study.results.glob("runs/*"))) == 4
    (folder / "broken.toml").write_text('command = ["env", "{program}"]')
    study.keys["max_attempts"] = 3
    study.sweep()
    assert {row["attempt"] for row in study.assert_complete(2)} == {"3"}


def question_before_a_large_submission(folder):
    def answering(answer, status):
        keyboard, terminal = pty.openpty()
        try:
            os.write(keyboard, answer)
            return study.sweep("--detach", status=status, stdin=terminal).said
        finally:
            os.close(keyboard), os.close(terminal)

    with outside_slurm() as slurm:
        study = Study(slurm, folder)
        study.keys["repetitions"], study.site["sbatch"] = 8000, ["--hold"]
        assert "--yes" in study.sweep(status=2).said
        assert "Spend up to" in answering(b"n\n", 1)
        assert not slurm.jobs() and not (study.results / "plan.csv").exists()
        answering(b"y\n", 0)
        queued = slurm.jobs()
        study.sweep("--detach")  # which spends nothing more, and so does not ask
        assert queued and slurm.jobs() == queued

        study.results = folder / "precise"
        study.keys |= {"repetitions": 10, "precision": "1%", "max_repetitions": 8000}
        assert "--yes" in study.sweep(status=2).said
        study.sweep("--detach", "--yes")
        assert len(slurm.jobs()) == len(queued) + 1


def by_hand_and_moved(folder):
    with outside_slurm() as slurm:
        study = Study(slurm, folder)
        study.keys["repetitions"] = 1
        study.run("plan", *study.files())
        (script,) = study.results.glob("slurm_scripts/*.sh")
        slurm.run("sbatch", "--hold", script, cwd=folder)
        assert "To run: 0 launches" in study.sweep("--detach").said
        slurm.run("scontrol", "release", *slurm.jobs())
        slurm.wait_until_idle()
        study.run("collect", study.results)
        study.assert_complete(2)

        study.results = study.results.rename(old := folder / "moved 'here' $(true)")
        study.keys["repetitions"] = 2
        study.run("plan", *study.files())
        study.results = old.rename(folder / "and again")
        (script,) = study.results.glob("slurm_scripts/*.sh")
        slurm.run("sbatch", "--wait", script, cwd=study.results)
        study.keys["repetitions"] = 3
        assert "To run: 2 launches" in study.sweep().said
        study.assert_complete()
        assert not old.exists() and not (folder / "results/study").exists()


def provenance(folder):
    with outside_slurm(2) as slurm:
        study = Study(slurm, folder)
        study.keys |= {"runtimes": ["native"], "repetitions": 2, "seed": 7}
        study.cells["nodes"] = 2
        names = ("API_TOKEN", "AWS_SECRET_ACCESS_KEY", "APPTAINER_DOCKER_PASSWORD", "SLURM_JWT_COPY")
        study.run("sweep", *study.files(), env=dict.fromkeys(names, SECRET))
        study.assert_complete(4)
        versions = slurm.shell("sinfo --version; mpirun --version").split()
        programs = study.run("build", *study.files()).stdout.partition("programs: ")[2].strip()
    manifest = study.manifest()
    assert (manifest["format_version"], manifest["seed"]) == (3, 7)
    assert manifest["suite_version"] in Study(Machine(), folder).run("--version").stdout
    assert manifest["programs"] == {"hpcc": hashlib.sha256(Path(programs, "hpcc").read_bytes()).hexdigest()}
    assert manifest["software"]["Slurm"] in versions and manifest["software"]["Open MPI"] in versions
    assert manifest["software"]["R"].startswith("4.")
    assert [node["name"] for node in manifest["nodes"]] == ["node1", "node2"]
    assert all(n["cpu"] and n["governor"] and n["kernel"] == os.uname().release for n in manifest["nodes"])
    page = (study.results / "report/report.html").read_text()
    assert all(fact in page for fact in (manifest["software"]["Slurm"], os.uname().release))
    files = [file for file in study.results.rglob("*") if file.is_file()]
    assert not [file for file in files if SECRET.encode() in file.read_bytes()]


def accounts_and_defaults(folder):
    with outside_slurm(conf="PartitionName=other Nodes=ALL State=DOWN") as slurm:
        study = Study(slurm, folder)
        study.site["account"] = "ours"
        finish(study.held_sweep("--detach", env={"SBATCH_PARTITION": "other", "SBATCH_ACCOUNT": "theirs"}))
        assert slurm.jobs("--format=%P,%a") == ["embedded,ours"]
        slurm.run("scancel", "1")
        slurm.wait_until_idle()
        study.sweep()
        study.assert_complete()
        assert any("was cancelled" in row["reason"] for row in study.table("runs.csv"))


def ordinary_user(folder):
    with outside_slurm(2) as slurm, unprivileged() as (home, command):
        study = Study(slurm, home, command)
        study.keys |= {"runtimes": ["native"], "repetitions": 1}
        study.cells["nodes"] = 2
        for launcher in ("mpirun", "srun"):
            study.results, study.site["launcher"] = home / launcher, launcher
            study.run("sweep", *study.files(), "--no-report")
            study.assert_complete(2)
            assert study.status()["complete"]
            assert {file.stat().st_uid for file in study.results.rglob("*")} == {home.stat().st_uid} != {0}


@pytest.mark.parametrize(
    "story",
    [
        provenance,
        second_sweep_and_report_meanwhile,
        ordinary_user,
        detach_status_cancel,
        detach_on_the_embedded_cluster,
        arrays_held_to_max_jobs,
        site_without_arrays,
        top_up,
        broken_runtime,
        question_before_a_large_submission,
        by_hand_and_moved,
        accounts_and_defaults,
    ],
)
def test_campaign(stories, story):
    stories[story].result()
