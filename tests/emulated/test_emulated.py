"""Sweeps on two NUMA nodes with hardware threads and cgroup v2, with the results on NFS and verbs over soft RoCE."""

import csv
import json
import shutil

import pytest

from emulated.machine import EmulatedMachine
from sites.cluster import HOME, user_home

pytestmark = [pytest.mark.slow, pytest.mark.long]

USER = "bash /mnt/emulated/cluster/user.sh"


def sweep(folder, study, *options):
    """Build the study, boot, and sweep it. Returns the results folder and what the console showed."""
    files = f"/mnt/emulated/study/{study}.toml --site /mnt/emulated/study/site.toml"
    script = f"""
bash /mnt/emulated/cluster/start.sh
cd /work
stat --file-system --format='file system: %T' /work /sys/fs/cgroup
{USER} hpcc-study sweep {files} --out results --no-report --yes {" ".join(options)} |& cat
{USER} cp -r results {HOME}/work-emulated
"""
    with user_home() as home:
        machine = EmulatedMachine(home)
        machine.run_natively(f"cd {HOME} && {USER} hpcc-study build {files}")  # There is no Slurm here.
        said = machine.run(script, timeout=5400)
        return shutil.move(home / "work-emulated", folder / "results"), said


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("emulated"), "study")


def table(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_every_launch_is_valid_with_the_results_on_nfs(swept):
    results, said = swept
    assert "file system: nfs" in said and "file system: cgroup2fs" in said
    assert "does not start on" not in "".join(log.read_text() for log in results.glob("logs/*.log"))
    assert [run["status"] for run in table(results / "runs.csv")] == ["ok"] * 9, said


def test_the_masks_follow_the_node_and_not_slurm(swept):
    results, said = swept
    assert "2 socket(s) x 2 core(s) x 2 thread(s) on the nodes, which is not how Slurm describes them" in said
    assert json.loads((results / "manifest.json").read_text())["probe"]["topology"]["numa_domains"] == 2
    masks = {
        (row["run_id"].partition("-t")[0], row["cpu_masks"]) for row in table(results / "environment.csv")
    }
    assert masks == {
        ("stream-n1-p2", "0-3 4-7"),
        ("stream-n1-p4", "0-1 2-3 4-5 6-7"),
        ("pingpong-n2-p2", "0-1 4-5"),  # The table gives the part that repeats, here on both nodes.
    }


def test_an_image_without_the_verbs_providers_is_flagged(swept):
    results, said = swept
    assert "no-providers: MPI transport" in said and "apptainer-bind: MPI transport" not in said
    transports = {row["run_id"]: row["transport"] for row in table(results / "environment.csv")}
    for run in (run for run in table(results / "runs.csv") if run["nodes"] == "2"):
        has_verbs = run["runtime"] != "no-providers"
        assert ("uverbs" in transports[run["run_id"]]) == has_verbs
        assert ("/rxe0:1" in (results / "runs" / run["run_id"] / "output.log").read_text()) == has_verbs


def test_the_hybrid_image_uses_the_fabric_with_no_setting(tmp_path):
    results, said = sweep(tmp_path, "fabric", "--no-check")
    assert [run["status"] for run in table(results / "runs.csv")] == ["ok"] * 2, said
    (launch,) = results.glob("runs/pingpong-n2-*-as-built")
    assert "OMPI_MCA_pml" not in (launch / "record.txt").read_text()
    assert "/rxe0:1" in (launch / "output.log").read_text()
    transports = {row["run_id"]: row["transport"] for row in table(results / "environment.csv")}
    assert "uverbs" in transports[launch.name]
