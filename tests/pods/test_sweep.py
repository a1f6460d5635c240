"""A sweep in the pods of the embedded Kubernetes, on two nodes and in turns."""

import json
from collections import Counter

import pytest

from as_user import hpcc_study, table

pytestmark = pytest.mark.slow

STUDY = """runtimes = ["native", "pod"]
repetitions = 1
[[sweep]]
benchmarks = ["hpl", "reads.toml", "writes.toml"]
nodes = 2
ppn = 1
size = 200
rounds = 3
"""


def write_benchmark(file, line):
    keys = 'mpi = false\nhas_rounds = true\nprogram = "sh"\ninputs.given = "text\\n"\n'
    file.write_text(f"{keys}arguments = {json.dumps(['-c', line])}\n")


def test_launches_in_pods_take_turns_unless_they_change_their_files(tmp_path):
    write_benchmark(tmp_path / "reads.toml", "cat given")
    write_benchmark(
        tmp_path / "writes.toml", 'echo " $HPCC_STUDY_NODE" | tee -a given >"of-$HPCC_STUDY_RANK"'
    )
    (tmp_path / "study.toml").write_text(STUDY)
    hpcc_study("sweep", "study.toml", "--no-check", "--no-report", cwd=tmp_path)

    results = tmp_path / "results/study"
    runs = [run for run in table(results / "runs.csv") if run["cause"] != "no-turns"]
    assert [(run["status"], run["nodelist"]) for run in runs] == [("ok", "node1,node2")] * 6
    kept = [row for row in table(results / "rounds.csv") if row["repeated"] == "false"]
    rounds = {(row["run_id"], row["round"]) for row in kept}
    in_turns = {run["run_id"]: 3 for run in runs if run["benchmark"] != "writes"}
    assert Counter(run for run, _ in rounds) == in_turns
    for run in (run for run in runs if run["benchmark"] == "writes"):
        folder = results / "runs" / run["run_id"]
        written = [(folder / name).read_text().split() for name in ("given", "of-0", "of-1")]
        assert written == [["text", "node1"], ["node1"], ["node2"]]


ROLES = """mpi = false
passed = "^shared$"
[[roles]]
name = "broker"
program = "sh"
arguments = ["-c", "readlink /proc/self/ns/net /proc/self/ns/ipc /proc/self/ns/uts >seen; echo up; exec sleep 600"]
node = "last"
ready = "^up"
[[roles]]
name = "client"
program = "sh"
arguments = ["-c", "readlink /proc/self/ns/net /proc/self/ns/ipc /proc/self/ns/uts | cmp - seen && echo shared"]
"""


@pytest.mark.long
def test_on_one_node_all_roles_share_a_pod(tmp_path):
    (tmp_path / "roles.toml").write_text(ROLES)
    (tmp_path / "study.toml").write_text(
        'runtimes = ["pod", "pod-apptainer"]\nrepetitions = 1\n[[sweep]]\nbenchmarks = ["roles.toml"]\n'
    )
    hpcc_study("sweep", "study.toml", "--no-check", "--no-report", cwd=tmp_path)
    assert [run["status"] for run in table(tmp_path / "results/study/runs.csv")] == ["ok"] * 2
