"""One container a node, with a tool that only writes down what it is asked."""

import os
import subprocess
import time

import pytest

from hpcc_study.config.mpi import default_mpi
from hpcc_study.config.runtime import load_runtime
from hpcc_study.errors import InputError
from hpcc_study.executors.runtime_script import runtime_script
from hpcc_study.provision.runtimes import BuiltRuntime
from hpcc_study.provision.tools import Tool
from hpcc_study.resources import SLURM_SCRIPTS

KEYS = {
    "command": '["tool", "enter", "{container}", "{place}", "{program}"]',
    "node_start": '["tool", "start", "{container}", "{flags}"]',
    "node_stop": '["{tool}", "stop", "{container}"]',
    "flags": '["--for={ppn}"]',
}
NAME = "hpcc-study-7-1"


def runtime(home, **changes):
    (home / "mine.toml").write_text("".join(f"{k} = {v}\n" for k, v in (KEYS | changes).items() if v))
    return load_runtime(str(home / "mine.toml"))


def launch(home, cases, late=()):
    """Run the second node's three ranks. Return their exit statuses and the tool's log."""
    (home / "runtimes").mkdir()
    (home / "cpus").write_text(f"{min(os.sched_getaffinity(0))}\n")
    (home / "node-root").write_text("1:2\n")
    (tool := home / "tool").write_text(
        f'#!/bin/sh\ncase "$1 $3" in {cases} esac\necho "$1" "$2" $3 >>log\n',
    )
    tool.chmod(0o755)
    built = BuiltRuntime(runtime(home), "/programs", Tool(tool, private=False))
    (home / "runtimes/mine.sh").write_text(runtime_script(built, default_mpi(), True))
    env = {"PATH": os.environ["PATH"], "HPCC_STUDY_SCRIPTS": str(home), "HPCC_STUDY_TMP": str(home)}
    env |= {"HPCC_STUDY_JOB": "7", "HPCC_STUDY_STEP": "1", "HPCC_STUDY_MARK": "1000000007"}
    command = ["timeout", "20", "bash", SLURM_SCRIPTS / "node/rank.sh", "mine", "3", "1", "0-0", "+hpcc"]
    ranks = []
    for rank in (3, 4, 5):
        time.sleep(0.6 if rank in late else 0)
        ranks.append(subprocess.Popen(command, env=env | {"SLURM_PROCID": str(rank)}, cwd=home))
    return [rank.wait() for rank in ranks], (home / "log").read_text().splitlines()


@pytest.mark.parametrize(
    ("cases", "late"),
    [('start*) sleep 0.3 ;; "enter 1") sleep 0.3 ;;', ()), ("", (5,))],
    ids=["slow", "late"],
)
def test_it_is_started_once_before_the_ranks_and_stopped_once_after_them(tmp_path, cases, late):
    statuses, log = launch(tmp_path, cases, late)
    assert statuses == [0, 0, 0]
    assert (log[0], log[-1]) == (f"start {NAME} --for=3", f"stop {NAME}")
    assert sorted(log[1:-1]) == [f"enter {NAME} {place}" for place in range(3)]


def test_no_rank_enters_a_container_that_did_not_start(tmp_path):
    assert launch(tmp_path, "start*) exit 1 ;;") == ([125] * 3, [f"stop {NAME}"])


def test_a_first_rank_that_fails_does_not_wait_for_those_that_wait_for_it(tmp_path):
    statuses, _ = launch(
        tmp_path, '"enter 0") exit 9 ;; enter*) until [ -e log ] && grep -q stop log; do sleep 0.05; done ;;'
    )
    assert statuses == [9, 0, 0]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"node_stop": ""}, "needs the key 'node_stop'"),
        ({"node_start": "", "flags": ""}, "needs the key 'node_start'"),
        ({"command": '["tool", "{program}"]'}, "Use {container}"),
        ({"node_start": '["tool", "{container}", "{flags}", "{program}"]'}, "{program}"),
        ({"network": '"vxlan"'}, "do not work with one container a node"),
    ],
)
def test_keys_that_cannot_work_are_refused(tmp_path, changes, said):
    with pytest.raises(InputError, match=r"mine\.toml") as error:
        runtime(tmp_path, **changes)
    assert said in str(error.value)
