"""Limits of a real Slurm's partitions and nodes: a sweep plans inside them, or says why a job cannot start."""

import pytest

from outside_slurm import Study, outside_slurm

pytestmark = pytest.mark.slow

MEMORY = "SelectTypeParameters=CR_CPU_Memory\nEnforcePartLimits=ALL\n"


def limited(folder, limit):
    with outside_slurm(conf=f"{MEMORY}PartitionName=limited Nodes=ALL {limit}") as slurm:
        study = Study(slurm, folder)
        study.keys |= {"runtimes": ["native"], "repetitions": 1}
        study.site["partition"] = "limited"
        assert "Slurm would take a job" in study.run("doctor", *study.files()[:3]).said
        study.run("sweep", *study.files(), "--no-report")
        study.assert_complete(2)
        return study.manifest()["site"]["memory_bytes"] >> 20


def memory_a_cpu(folder):
    assert limited(folder, "MaxMemPerCPU=300") == 600


def memory_a_node(folder):
    assert limited(folder, "MaxMemPerNode=700") == 700


def a_job_that_can_never_start(folder):
    """The partition's limit falls while the job is queued."""
    with outside_slurm(conf="PartitionName=later Nodes=ALL State=DOWN") as slurm:
        study = Study(slurm, folder)
        study.site["partition"] = "later"
        study.sweep("--detach")
        sweep = study.start_sweep()
        assert any("Picking up 1 job" in line for line in sweep.stderr)
        slurm.run("scontrol", "update", "PartitionName=later", "MaxTime=1", "State=UP")
        assert any("can never start" in line and "PartitionTimeLimit" in line for line in sweep.stderr)
        assert sweep.wait(120) == 1 and not slurm.jobs()


@pytest.mark.parametrize("story", [memory_a_cpu, memory_a_node, a_job_that_can_never_start])
def test_limits(stories, story):
    stories[story].result()
