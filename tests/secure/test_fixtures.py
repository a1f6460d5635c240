"""Fixtures around real launches, and the storage benchmarks on them."""

import json

import pytest

from as_user import hpcc_study, table
from outside_slurm import toml

pytestmark = pytest.mark.slow

WHOLE = ["encrypted-image", "gocryptfs", "secure-job"]
STEPS = {f"step_{name}_s" for name in ("signature", "checksum", "decrypt", "token", "keys", "mount", "clear")}
LOOK = """#!/bin/sh
grep -q " $PWD/data fuse.gocryptfs " /proc/mounts && echo written >data/$HPCC_STUDY_RANK || exit 1
case $APPTAINER_CONTAINER in */fixtures/encrypted-image-*) test -s "$HPCC_STUDY_SECRET_FILE" ;; *) exit 2 ;; esac
"""


def sweep(folder, runtimes, *cells, expect=0, options=("--no-check",), **keys):
    for name, spec in runtimes.items():
        (folder / f"{name}.toml").write_text(toml(spec))
    top = {
        "runtimes": keys.pop("shipped", []) + [f"{name}.toml" for name in runtimes],
        "repetitions": 1,
    } | keys
    (folder / "study.toml").write_text(toml(top) + "".join(f"[[sweep]]\n{toml(cell)}" for cell in cells))
    hpcc_study("sweep", "study.toml", "--no-report", *options, cwd=folder, expect=expect)
    return folder / "results/study"


def values(results):
    found = {}
    for row in table(results / "measurements.csv"):
        found.setdefault(row["run_id"], {})[row["metric"]] = float(row["value"])
    return found


def test_the_whole_workflow_surrounds_a_launch_and_counts_in_its_cost(tmp_path):
    (tmp_path / "look").write_text(LOOK)
    (tmp_path / "look").chmod(0o755)
    (tmp_path / "looks.toml").write_text('program = "./look"\nmpi = false\n')
    whole = {"whole": {"extend": "apptainer-bind", "fixtures": WHOLE}}
    results = sweep(tmp_path, whole, {"benchmarks": ["looks.toml"], "nodes": 2, "ppn": 1})
    ((name, metrics),) = values(results).items()
    assert metrics.keys() >= STEPS and sum(metrics[step] for step in STEPS) < metrics["launch_s"]
    assert not {"data", "launch-volume"} & {file.name for file in (results / "runs" / name).iterdir()}
    assert "wrote nothing" not in table(results / "runs.csv")[0]["warnings"]
    spec = json.loads((results / "runs" / name / "launch-spec.json").read_text())
    assert [fixture["name"] for fixture in spec["fixtures"]] == WHOLE


@pytest.mark.long
def test_fixtures_combine_with_a_daemon_a_network_a_cipher_and_turns(tmp_path):
    runtimes = {
        "daemon": {"extend": "docker-bind", "fixtures": WHOLE[1:]},
        "everything": {"extend": "apptainer-vxlan", "fixtures": WHOLE, "preload": ["aesgcm"]},
    }
    shape = {"nodes": 2, "ppn": 1, "threads": 1}
    cells = [shape | {"benchmarks": ["pingpong"], "size": 1024, "rounds": 2}]
    results = sweep(tmp_path, runtimes, *cells, options=())
    unused = "it wrote nothing in the encrypted folder 'data'"
    assert {(run["status"], run["warnings"]) for run in table(results / "runs.csv")} == {("ok", unused)}
    assert len({row["run_id"] for row in table(results / "rounds.csv")}) == 2
    assert not any("authenticated" in log.read_text() for log in results.glob("runs/*/output.log"))


@pytest.mark.long
def test_a_fixture_that_fails_or_is_bypassed_gives_no_result(tmp_path):
    (tmp_path / "broken.sh").write_text('fixture_up() { refuse "no licence"; }\n')
    (tmp_path / "beside.sh").write_text('fixture_join() { entry=""; }\n')
    runtimes = {"broken": {"fixtures": ["broken.sh"]}, "beside": {"fixtures": ["gocryptfs", "beside.sh"]}}
    cell = {"benchmarks": ["find"], "nodes": 2, "ppn": 1, "size": 100}
    runs = table(sweep(tmp_path, runtimes, cell, expect=1) / "runs.csv")
    assert {(run["status"], run["cause"]) for run in runs} == {("failed", "fixture")}
    reasons = {run["runtime"]: run["reason"] for run in runs}
    assert "no licence" in reasons["broken"] and "wrote in the plain folder" in reasons["beside"]


@pytest.mark.long
def test_each_storage_pattern_runs_in_a_container_on_gocryptfs(tmp_path):
    sizes = {"ior-easy": "128MiB", "ior-hard": 1000, "mdtest-easy": 3000, "mdtest-hard": 3000, "find": 300}
    cells = [{"benchmarks": [name], "ppn": 2, "size": size} for name, size in sizes.items()]
    results = sweep(tmp_path, {"daemon": {"extend": "docker-bind", "fixtures": ["gocryptfs"]}}, *cells)
    ran = {run["benchmark"]: run["status"] for run in table(results / "runs.csv")}
    assert ran == dict.fromkeys(["fio-large", "fio-shared", "fio-empty", "fio-small", "find"], "ok")


def test_data_that_comes_back_wrong_is_invalid(tmp_path):
    damage = """fixture_up() {
  (until [[ -e meetings/write-0 ]]; do sleep 0.002; done
    printf wrong | dd of=data/0/large bs=1 seek=250000000 conv=notrunc) &
}
"""
    (tmp_path / "damage.sh").write_text(damage)
    cell = {"benchmarks": ["fio-large"], "ppn": 1, "size": "256MiB"}
    results = sweep(tmp_path, {"damaged": {"fixtures": ["damage.sh"]}}, cell, expect=1, shipped=["native"])
    runs = {run["runtime"]: run for run in table(results / "runs.csv")}
    assert runs["damaged"]["status"] == "invalid" and "came back wrong" in runs["damaged"]["reason"]
    assert runs["native"]["status"] != "invalid" and not runs["native"]["reason"].count("wrong")
