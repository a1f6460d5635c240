"""What tools that run without root, or on a kernel of their own, need from a runtime file."""

import fcntl
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from as_user import wait_for
from executors.test_runtime_script import arguments
from hpcc_study.config.runtime import load_runtime
from hpcc_study.errors import InputError
from hpcc_study.job.scratch import remove_scratch
from hpcc_study.provision.images import Image
from hpcc_study.resources import ROOT, SLURM_SCRIPTS
from plan.desk import Desk, study, sweep

IMAGE = Image("/an image", "0" * 64)


def test_limits_are_the_jobs_own():
    script = 'ulimit -n 300; ulimit -Sn 200; ulimit -u 9000; ulimit -Su 8000; source "$0"; find_limits; echo $nofile $nproc'
    said = subprocess.check_output(["bash", "-c", script, SLURM_SCRIPTS / "node/runtime.sh"], text=True)
    assert said.split() == ["200:300", "8000:9000"]


def test_a_short_folder_is_made_once_and_removed_with_the_job(tmp_path):
    (home := tmp_path / ("x" * 40)).mkdir()
    first, second = (" ".join(arguments(home, load_runtime("podman"), image=IMAGE)) for _ in range(2))
    (runroot,) = set(re.findall(r"--runroot=(\S+)", f"{first} {second}"))
    assert len(runroot) <= 50 and Path(runroot).parent.stat().st_mode & 0o077 == 0
    remove_scratch(home)
    assert not Path(runroot).parent.exists() and not home.exists()


def test_no_other_folder_is_removed_in_its_place(tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/short-tmp").write_text(f"{tmp_path}\n")
    remove_scratch(tmp_path / "job")
    assert tmp_path.exists()


@pytest.mark.parametrize("ends_first", ["command", "rank"])
def test_the_tether_and_its_rank_end_together(tmp_path, ends_first):
    subprocess.run(["cc", "-o", tmp_path / "adjust", ROOT / "runners/native/timer/adjust.c"], check=True)
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [tmp_path / "adjust", f"tether={lock.name}", "--", "cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as rank:
            watcher = wait_for(
                lambda: subprocess.run(["pgrep", "-P", str(rank.pid)], capture_output=True).stdout
            )
            assert rank.poll() is None
            (lock if ends_first == "command" else rank.stdin).close()
            assert rank.wait(20) == (-9 if ends_first == "command" else 0)
        state = ["ps", "-o", "stat=", "-p", watcher.strip()]
        wait_for(lambda: subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z"), 20)


def test_a_template_gets_the_programs_words_unchanged(tmp_path):
    value = 'it\'s "a" \\ $b\n{c}'
    (tmp_path / "mine.toml").write_text(f'extend = "gvisor"\nenv.A = {json.dumps(value)}')
    words = arguments(tmp_path, load_runtime(str(tmp_path / "mine.toml")), image=IMAGE)
    config = json.loads(Path(words[-2].removeprefix("--bundle="), "config.json").read_text())
    assert config["process"]["args"][-3:] == [f"A={value}", "/programs/hpcc", "hpl"]
    assert f"HPCC_STUDY_TMP={tmp_path}" in config["process"]["env"] and os.sep not in words[-1]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('command = ["a", "{files}", "{program}"]\ntemplates."a.json" = "[{program}]"', "once"),
        ('command = ["a", "{files}"]\ntemplates."a.sh" = "{program}"', ".json or .toml"),
        ('command = ["a", "{files}"]\ntemplates."a.json" = "[]"', "once"),
        ('command = ["a", "{program}"]\nrootless_flags = ["-b"]', "would be ignored"),
    ],
)
def test_keys_that_cannot_work_are_refused(tmp_path, keys, said):
    (tmp_path / "mine.toml").write_text(keys)
    with pytest.raises(InputError, match=re.escape(said)):
        load_runtime(str(tmp_path / "mine.toml"))


def test_mpi_is_refused_under_a_runtime_that_cannot_run_it(tmp_path):
    said = Desk(tmp_path).refusal(study(runtimes=["native", "gvisor"]))
    assert "key 'runtimes'" in said and "gvisor cannot run MPI programs, such as hpl" in said


def test_launches_run_whole_beside_another_kernel(tmp_path):
    text = study(sweep(benchmarks=["syscalls"], size=None, rounds=5), runtimes=["native", "gvisor"])
    assert any("gvisor has its own kernel" in each for each in Desk(tmp_path).summary(text)["warnings"])
