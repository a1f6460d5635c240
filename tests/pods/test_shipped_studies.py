"""The studies `kafka`, `kubernetes` and `swarm`, with one block of each cell."""

import json
import re

import pytest

from as_user import hpcc_study, table
from hpcc_study.resources import HPCC_CONFIGS

pytestmark = [pytest.mark.slow, pytest.mark.long]


def sweep(folder, name):
    text = (HPCC_CONFIGS / f"studies/{name}.toml").read_text()
    (folder / "study.toml").write_text(
        re.sub(r"(?m)^budget = .*", "repetitions = 1", text).replace("30_000", "3000")
    )
    hpcc_study("sweep", "study.toml", "--no-report", cwd=folder)
    assert {run["status"] for run in table(folder / "results/study/runs.csv")} == {"ok"}
    manifest = json.loads((folder / "results/study/manifest.json").read_text())
    return {runtime["name"]: runtime for runtime in manifest["runtimes"]}, manifest["unavailable"]


@pytest.mark.parametrize("name", ["kafka", "kubernetes"])
def test_every_runtime_runs(tmp_path, name):
    assert sweep(tmp_path, name)[1] == []


def test_each_network_of_swarm_is_proved_or_left_out(tmp_path):
    runtimes, left_out = sweep(tmp_path, "swarm")
    assert all(each["name"] == "apptainer-swarm-ipsec" and "no ESP" in each["reason"] for each in left_out)
    for name in ("apptainer-swarm", "apptainer-pods"):
        assert runtimes[name]["network"].endswith("plain text as a capture shows")
    measured = table(tmp_path / "results/study/measurements.csv")
    encrypting = {row["runtime"] for row in measured if row["metric"] == "cipher_GBs"}
    assert encrypting == {"apptainer-aesgcm", "apptainer-swarm-aesgcm", "apptainer-pods-aesgcm"}
    for name in runtimes.keys() & {"apptainer-pods-wireguard", "apptainer-swarm-ipsec"}:
        assert runtimes[name]["network"].endswith("encrypted as a capture shows")


BESIDE_A_PRIVILEGED_POD = """runtimes = ["native", "pod-apptainer"]
pod_image = "kafka-mpi.Dockerfile"
repetitions = 4
single_copy = "same"
[[sweep]]
benchmarks = ["pingpong"]
nodes = 2
ppn = 1
threads = 1
size = 4
rounds = 4
"""


def test_a_pod_that_sees_the_hosts_processes_takes_turns_with_a_privileged_one(tmp_path):
    (tmp_path / "study.toml").write_text(BESIDE_A_PRIVILEGED_POD)
    hpcc_study("sweep", "study.toml", "--no-report", "--no-check", cwd=tmp_path)
    runs = table(tmp_path / "results/study/runs.csv")
    assert [(run["status"], run["interleaving"]) for run in runs] == [("ok", "rounds")] * 8
