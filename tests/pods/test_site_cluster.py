"""Studies on a site's Kubernetes, as an account that may use one namespace, under the policy `restricted`."""

import json
import os
import re
import signal

import pytest

from as_user import hpcc_study, table, write_study
from outside_slurm import COMMAND, finish, kill, toml, wait_for
from pods.outside import REGISTRY, outside_kubernetes

pytestmark = [pytest.mark.slow, pytest.mark.long]

SWEEP = "sweep", "study.toml", "--site", "site.toml", "--no-report"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("account")
    # The cluster's login node has no network, so what is fetched and built is made ready here.
    hpcc_study("build", write_study(folder, ["native", "pod"]), cwd=folder)
    with outside_kubernetes(folder / "kubeconfig") as running:
        running.kubeconfig = folder / "kubeconfig"
        yield running


def start(cluster, folder, *arguments, blocks=4, env=None, **settings):
    top = f"repetitions = {blocks}\nskip_unavailable = true"
    write_study(folder, ["native", "pod", "pod-host-network"], top=top, nodes=2, ppn=1, size=200)
    site = {"cores_per_socket": 1, "max_nodes": 2, "memory": "2GiB", "env.OMPI_MCA_mpi_yield_when_idle": "1"}
    settings = {"registry": f"{REGISTRY}/team", "kubeconfig": str(cluster.kubeconfig)} | settings
    (folder / "site.toml").write_text(f"{toml(site)}[kubernetes]\n{toml(settings)}")
    return cluster.start(*COMMAND, *arguments, cwd=folder, env=env)


def await_block(folder, number):
    wait_for(lambda: list(folder.glob(f"results/study/runs/*-b{number}-*")))


def ok_runs(folder):
    return [run for run in table(folder / "results/study/runs.csv") if run["status"] == "ok"]


def test_a_killed_sweep_resumes_and_leaves_nothing(cluster, tmp_path):
    sweep = start(cluster, tmp_path, *SWEEP)
    await_block(tmp_path, 3)
    assert len(cluster.ours()) == 6
    before = {file: file.read_bytes() for file in tmp_path.glob("results/study/runs/*-b[12]-*/*")}
    kill(sweep)
    wait_for(lambda: not cluster.ours())

    said = finish(start(cluster, tmp_path, *SWEEP)).said
    assert "pod-host-network is left out" in said and 'violates PodSecurity "restricted' in said
    assert {(run["block"], run["runtime"]) for run in ok_runs(tmp_path)} == {
        (block, runtime) for block in "1234" for runtime in ("native", "pod")
    }
    assert {run["nodelist"] for run in ok_runs(tmp_path)} == {"node1,node2"}
    assert before == {file: file.read_bytes() for file in before} and not cluster.ours()
    manifest = json.loads((tmp_path / "results/study/manifest.json").read_text())
    assert manifest["runtimes"][0]["description"].endswith("an ordinary pod")
    assert manifest["runtimes"][1]["network"].startswith("the pod network")


def test_a_manifest_can_be_applied_by_hand_and_cancel_removes_it(cluster, tmp_path):
    finish(start(cluster, tmp_path, "build", *SWEEP[1:4]))
    finish(start(cluster, tmp_path, "plan", *SWEEP[1:4]))
    cluster.admin("apply", "--filename", next(tmp_path.glob("results/study/kubernetes/runs-*.yaml")))
    wait_for(lambda: cluster.admin("get", "pods").count("Running") == 4)
    assert "Cancelled 2 job(s)" in finish(start(cluster, tmp_path, "cancel", "results/study")).said
    assert not cluster.ours()


def test_a_running_job_moves_its_deadline(cluster, tmp_path):
    def deadlines():
        return cluster.admin("get", "jobs", "-o", "jsonpath={.items[*].spec.activeDeadlineSeconds}").split()

    finish(start(cluster, tmp_path, "build", *SWEEP[1:4]))
    finish(start(cluster, tmp_path, "plan", *SWEEP[1:4]))
    manifest = next(tmp_path.glob("results/study/kubernetes/runs-*.yaml"))
    text = re.sub(r"activeDeadlineSeconds: \d+", "activeDeadlineSeconds: 100", manifest.read_text())
    manifest.write_text(text.replace("nodeSelector: {}", "nodeSelector: {colour: green}"))  # The pods wait.
    job = cluster.start("bash", tmp_path / f"results/study/slurm_scripts/{manifest.stem}.sh")
    wait_for(lambda: [int(seconds) > 600 for seconds in deadlines()] == [True, True])
    os.killpg(job.pid, signal.SIGINT)
    wait_for(lambda: not cluster.ours())


def test_an_eviction_is_named_and_loses_no_block(cluster, tmp_path):
    sweep = start(cluster, tmp_path, *SWEEP, "--no-check")
    await_block(tmp_path, 2)
    pod = cluster.admin("get", "pods", "-o", "name").split()[0].removeprefix("pod/")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    (file := tmp_path / "eviction.json").write_text(json.dumps(eviction))
    cluster.admin("create", f"--raw=/api/v1/namespaces/team/pods/{pod}/eviction", "--filename", file)
    assert "evicted" in finish(sweep, 1).said
    assert len(ok_runs(tmp_path)) >= 2 and not cluster.ours()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (
            {"node_selector.colour": "green", "start_limit": "4s"},
            "cannot be scheduled: 0/2 nodes are available",
        ),
        ({"registry": "127.0.0.1:5001/team"}, "The registry did not take"),
    ],
)
def test_pods_that_cannot_start_give_the_reason(cluster, tmp_path, settings, said):
    assert said in " ".join(finish(start(cluster, tmp_path, *SWEEP, **settings), 1).said.split())
    assert not cluster.ours()


def test_doctor_checks_rights_quota_and_the_nodes_pull(cluster, tmp_path):
    cluster.admin("create", "quota", "few", "--hard=pods=3")
    wait_for(lambda: "0/3" in cluster.admin("get", "quota"))
    said = " ".join(finish(start(cluster, tmp_path, "doctor", *SWEEP[1:4]), 1).said.split())
    cluster.admin("delete", "quota", "few")
    assert (
        "ok rights" in said and "ok registry" in said and "few leaves 3 for 'pods', and a job needs 4" in said
    )

    finish(start(cluster, tmp_path, "plan", *SWEEP[1:4]))
    study = tmp_path / "absent.toml"
    study.write_text(f'pod_image = "{REGISTRY}/absent:1"\n{(tmp_path / "study.toml").read_text()}')
    said = finish(
        start(cluster, tmp_path, "doctor", study, "--site", "site.toml", "--probe", start_limit="20s"), 1
    ).said
    assert "cannot pull the image" in " ".join(said.split())


def test_a_pod_uses_its_own_credentials(cluster, tmp_path):
    variables = cluster.act_as_a_pod() | {"KUBECONFIG": str(tmp_path / "none")}
    finish(start(cluster, tmp_path, *SWEEP, "--no-check", blocks=1, env=variables, kubeconfig=None))
    assert len(ok_runs(tmp_path)) == 2 and not cluster.ours()


def test_a_lost_api_server_is_named_and_loses_no_block(cluster, tmp_path):
    sweep = start(cluster, tmp_path, *SWEEP, "--no-check", blocks=20)
    await_block(tmp_path, 2)
    cluster.signal_api_server("KILL")
    assert "the API server does not answer" in " ".join(finish(sweep, 1).said.split())
    assert len(ok_runs(tmp_path)) >= 2
