"""Settings and habits of a real Slurm that a study must allow for."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Cluster, Site
from hpcc_study.config.source import Source
from hpcc_study.errors import InputError
from hpcc_study.executors import embedded
from hpcc_study.executors.slurm import discover, queue
from hpcc_study.executors.slurm.nodes import list_nodes
from hpcc_study.job.nodes.slurm import SlurmNodes
from hpcc_study.store.folder import Results
from outside_slurm import Outside, Study, built_programs, outside_slurm, wait_for

CONF = """PrivateData=nodes
PartitionName=first Nodes=node1
PartitionName=second Nodes=node2 MaxTime=30
"""


@pytest.fixture(scope="module")
def slurm():
    """Two nodes of 1,024 CPUs, each also in a partition of its own."""
    cluster = Cluster(Site(), 1, 1024, 1, 2 << 30, 2, None, 1024, "embedded")
    with embedded.running(cluster, extra={"EXTRA_CONF": CONF}) as inside:
        yield replace(inside, submit_options=())


def submit(slurm, results, *options):
    name = f"--job-name={results.job_prefix}runs"
    slurm.run("sbatch", name, "--exclusive", "--chdir=/", "--output=/dev/null", *options, "--wrap=sleep 600")


def states(slurm, results):
    return {job.task: job.state for job in slurm.queue(results.job_prefix)}


@pytest.fixture
def results(slurm, tmp_path):
    yield (results := Results(tmp_path))
    slurm.cancel(slurm.queue(results.job_prefix))
    wait_for(lambda: not states(slurm, results))


@pytest.mark.slow
def test_1024_cpus_are_read(slurm):
    assert {(node.cpus, node.shape) for node in list_nodes(slurm)} == {(1024, (1, 1024, 1))}


@pytest.mark.slow
def test_cancelling_an_arrays_waiting_tasks_leaves_its_running_one(slurm, results):
    submit(slurm, results, "--partition=first", "--array=0-2")
    wait_for(lambda: states(slurm, results)[0] == "RUNNING")
    slurm.cancel([job for job in slurm.queue(results.job_prefix) if job.task])
    assert states(slurm, results) == {0: "RUNNING"}


@pytest.mark.slow
def test_a_job_waits_although_one_of_its_partitions_has_no_node_for_it(slurm, results, monkeypatch):
    monkeypatch.setattr(queue, "_NEVER_STARTS_SECONDS", 0)
    submit(slurm, results, "--partition=first")
    submit(slurm, results, "--partition=first,second", "--exclude=node2")
    waiting = wait_for(lambda: [j for j in slurm.queue(results.job_prefix) if j.reason == "BadConstraints"])
    queue.Queue(slurm, results, None)._give_up_on_stuck(waiting)
    assert waiting[0].id in {job.id for job in slurm.queue(results.job_prefix)}


@pytest.mark.slow
def test_private_nodes_are_taken_from_the_site_file(slurm, monkeypatch):
    ordinary = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"]
    monkeypatch.setattr(discover, "Slurm", lambda **_: replace(slurm, enter=[*slurm.enter, *ordinary]))

    def find(**keys):
        return discover.find_cluster(LoadedSite(Source(Path("site.toml")), Site(**keys)))

    with pytest.raises(InputError, match=r"PrivateData.*'cores_per_socket'"):
        find()
    shape = {"sockets": 1, "cores_per_socket": 1024}
    assert find(**shape).node_names == ("node1", "node2")
    found = find(**shape, partition="second")
    assert (found.kind, found.max_nodes, found.cpus, found.max_time) == ("slurm", 1, 1024, 1800)


@pytest.mark.slow
@pytest.mark.long
def test_a_study_keeps_to_max_step_count_and_outlasts_wait_time(tmp_path):
    with outside_slurm(nodes=2, conf="MaxStepCount=7\nWaitTime=1") as slurm:
        study = Study(slurm, tmp_path)
        (tmp_path / "uneven.toml").write_text(
            'program = "/bin/sh"\narguments = ["-c", "sleep $((2 * HPCC_STUDY_RANK))"]\nmpi = false\n'
        )
        study.keys["runtimes"] = ["native"]
        study.cells = {"benchmarks": ["uneven.toml"], "nodes": 2, "ppn": 1, "threads": 1}
        study.sweep()
        assert len({run["job_id"] for run in study.assert_complete()}) == 2


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("launcher", ["mpirun", "srun"])
def test_a_study_runs_in_a_private_tmp(tmp_path, launcher):
    built_programs()
    conf = "JobContainerType=job_container/tmpfs\nPrologFlags=Contain"
    (service := tmp_path / "service.sh").write_text(
        "echo AutoBasePath=true >/run/conf && echo BasePath=/run/jobs >>/run/conf\n"
        "cp -n /run/conf /run/cluster/job_container.conf\n"
    )
    cluster = Cluster(Site(), 1, 2, 1, 2 << 30, 2, None, 2, "embedded")
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as shared,
        embedded.running(cluster, [str(service)], {"EXTRA_CONF": conf}) as inside,
    ):
        assert inside.run("srun", "--chdir=/", "ls", "-A", "/tmp") == ""
        study = Study(Outside(inside.enter, inside.env), Path(shared))
        study.keys["repetitions"], study.cells["nodes"] = 1, 2
        study.site |= {"node_tmp": "/tmp", "launcher": launcher, "env.OMPI_MCA_mpi_yield_when_idle": "1"}
        study.sweep()
        study.assert_complete(2)


@pytest.mark.parametrize(
    ("nodes", "width", "fence"), [(2, 16, "ring"), (15, 16, "ring"), (16, 16, None), (1000, 0, "ring")]
)
def test_pmix_uses_its_ring_only_below_tree_width(monkeypatch, nodes, width, fence):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("SLURM_JOB_NODELIST", "n1")
    environment = {"HPCC_STUDY_TMP": "/tmp"}
    SlurmNodes(Path(), nodes, {"tree_width": width}).start(environment)
    assert environment.get("SLURM_PMIX_FENCE") == fence
