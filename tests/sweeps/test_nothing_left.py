"""Nothing outlives a sweep: no daemon after Ctrl-C, and no container after a cancel or a time-out."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from as_user import COMMAND, hpcc_study, table, wait_for, write_study
from hpcc_study.config.load import load_site
from hpcc_study.config.runtime import load_runtime
from hpcc_study.executors import embedded
from outside_slurm import processes_marked

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_embedded_cluster_ends_with_the_sweep(tmp_path, stop):
    mark = str(tmp_path)
    study = write_study(tmp_path, ["native"], benchmarks=["randomaccess"], nodes=2, ppn=1, size=4000)
    shared_before = set(Path("/dev/shm").iterdir())
    command = [*COMMAND, "sweep", study, "--out", tmp_path / "out", "--no-check"]
    sweep = subprocess.Popen(command, env=os.environ | {"TEST_MARK": mark}, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: processes_marked(mark).count("hpcc") == 2)
    assert {"slurmctld", "slurmd", "munged", "hpcc"} <= set(processes_marked(mark))

    sweep.send_signal(stop)
    assert "Traceback" not in sweep.communicate()[1]
    wait_for(lambda: not processes_marked(mark), 20)
    assert not [file for file in set(Path("/dev/shm").iterdir()) - shared_before if "node" in file.name]
    assert not Path("/run/cluster").exists()


@pytest.fixture(scope="module")
def site_with_docker(tmp_path_factory):
    """To the sweep, a site's own cluster with a daemon on each node; it lives on after the sweep."""
    folder = tmp_path_factory.mktemp("build")
    hpcc_study("build", write_study(folder, ["docker-bind"]), cwd=folder)
    cluster = embedded.embedded_cluster(load_site(None), None)
    with embedded.running(cluster, [load_runtime("docker-bind").spec.embedded_service]) as slurm:
        yield slurm


def containers(slurm):
    daemons = slurm.run("pgrep", "-x", "dockerd").split()
    assert len(daemons) == 2
    return [
        c for pid in daemons for c in slurm.run("nsenter", "-t", pid, "-m", "docker", "ps", "-aq").split()
    ]


def ranks(slurm):
    return slurm.run("sh", "-c", "pgrep -r R,S,D -x hpcc || true").split()


@pytest.mark.parametrize("ending", ["cancel", "timeout", "kill"])
def test_no_container_outlives(site_with_docker, tmp_path, ending):
    slurm, out = site_with_docker, tmp_path / "out"
    top = f'repetitions = 1\ntimeout = "{8 if ending == "timeout" else 300}s"'
    study = write_study(
        tmp_path, ["docker-bind"], top=top, benchmarks=["randomaccess"], nodes=2, ppn=1, size=8000
    )
    slurm.run(*COMMAND, "sweep", study, "--out", out, "--no-check", "--yes", "--detach")
    wait_for(lambda: any(out.glob("runs/*")) and len(ranks(slurm)) == 2)  # The warm-up is over.
    assert (len(containers(slurm)), len(ranks(slurm))) == (2, 2)

    if ending == "cancel":
        slurm.run(*COMMAND, "cancel", out)
    elif ending == "kill":  # as Slurm does to a job that ignores SIGTERM: no clean-up gets to run
        slurm.run("scancel", "--signal=KILL", "--full", "--user=0")
    wait_for(lambda: not slurm.run("squeue", "--noheader"))
    wait_for(lambda: not containers(slurm) and not ranks(slurm), 20)
    hpcc_study("collect", out, expect=1)
    assert table(out / "runs.csv")[0]["status"] in (
        ["timeout"] if ending == "timeout" else ["incomplete", "failed"]
    )


def test_docker_writes_only_in_the_nodes_own_run(tmp_path):
    """Overlays catch every write, also where an earlier daemon has left the same files on this machine."""
    (watcher := tmp_path / "watch.sh").write_text(
        "set -e\n"
        "for top in etc opt var root; do\n"
        "  mkdir -p /run/{upper,work}/$top\n"
        "  mount -t overlay -o lowerdir=/$top,upperdir=/run/upper/$top,workdir=/run/work/$top overlay /$top\n"
        "done\n"
        "rm -rf /etc/docker /opt/containerd\n"
    )
    services = [str(watcher), load_runtime("docker-bind").spec.embedded_service]
    with embedded.running(embedded.embedded_cluster(load_site(None), None), services) as slurm:
        node = ["nsenter", "-t", slurm.run("pgrep", "-x", "dockerd").split()[0], "-m"]
        slurm.run(*node, "docker", "info")
        assert slurm.run(*node, "find", "/run/upper", "-mindepth", "2", "-not", "-type", "c") == ""
