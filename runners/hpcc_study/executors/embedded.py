"""A real Slurm in namespaces of its own, for a machine that has no cluster."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Cluster
from hpcc_study.errors import InputError, StudyError, last_lines
from hpcc_study.executors.id_ranges import WAIT_FOR_IDS, id_maps, map_ids
from hpcc_study.executors.local.discover import last_level_cache
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.provision.services import provide_for
from hpcc_study.provision.system import ensure_packages
from hpcc_study.resources import SLURM_SCRIPTS

_MAX_NODES = 128
_USUAL_NODES = 8  # More are only for tests of scale.
_PATIENCE = 120  # the seconds in which a service must start


class NoClusterError(InputError):
    """The site file describes a real cluster, and this machine has none."""


class Inside(Slurm):
    """The way into the running cluster."""

    def failed_services(self) -> str:
        return self.run("sh", "-c", "cat /run/cluster/node*/failed.log 2>/dev/null || true").strip()


def embedded_cluster(site: LoadedSite, queue_key: str | None) -> Cluster:
    """The shape of the embedded cluster. `queue_key` is a key of the site that only a real cluster can honour."""
    spec, host_cpus = site.spec, len(os.sched_getaffinity(0))
    nodes = spec.max_nodes or 2
    sockets, per_core = spec.sockets or 1, spec.threads_per_core or 1
    cores = spec.cores_per_socket or max(1, max(2, host_cpus // nodes) // (sockets * per_core))
    cpus = sockets * cores * per_core
    host_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    share = host_memory // nodes * 3 // 4
    share -= share % (256 << 20 if nodes <= _USUAL_NODES else 1 << 20)
    defaults = {"node_tmp": spec.node_tmp or "/run/tmp", "cpu_cache": spec.cpu_cache or last_level_cache()}
    cluster = Cluster(
        spec.model_copy(update=defaults),
        sockets,
        cores,
        per_core,
        memory=spec.memory or share,
        max_nodes=nodes,
        max_time=spec.max_time,
        cpus=cpus,
        kind="embedded",
        host_cpus=host_cpus,
    )
    key = queue_key
    if not key and nodes > _MAX_NODES:
        key = "max_nodes"
    if not key and is_oversized(cluster) and nodes * (spec.memory or 0) > host_memory:
        key = "memory"  # CPUs can be shared, but a size that was chosen for this memory would exhaust the machine's.
    if key:
        here = (
            "only 'plan' works from here"
            if spec.sockets and spec.cores_per_socket
            else "to plan for it from here, give 'sockets', 'cores_per_socket', 'threads_per_core' and 'memory'"
        )
        raise site.source.error(
            [key],
            f"this describes a cluster, and no Slurm is configured here. Run this on its login node; {here}.",
            NoClusterError,
        )
    if not is_oversized(cluster):
        return cluster
    note = (
        f"The embedded cluster has {nodes} node(s) of {cpus} CPUs on a machine with {host_cpus}. That tests whether "
        "a study runs at this size, and its timings mean nothing."
    )
    return replace(cluster, nodes_note=note)


def is_oversized(cluster: Cluster) -> bool:
    """Whether an embedded cluster is far larger than the machine."""
    return cluster.cpus > max(2, cluster.host_cpus) or (cluster.max_nodes or 0) > _USUAL_NODES


def unshare_command() -> list[str]:
    command = [
        "unshare",
        "--net",
        "--uts",
        "--ipc",
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
    ]
    if os.geteuid():  # With only one id mapped, Slurm's daemons fail in setgroups.
        id_maps()  # It refuses a user who has no ranges.
        return [*WAIT_FOR_IDS, *command]
    return command


@contextmanager
def running(
    cluster: Cluster, services: Sequence[str] = (), extra: Mapping[str, str] = {}
) -> Iterator[Inside]:
    """The cluster lives as long as a pipe from this process is open, so even SIGKILL leaves nothing."""
    ensure_packages(["embedded-slurm"])
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM_", "SBATCH_"))}
    # The cluster has a /run of its own, and its jobs run as its root.
    env |= {"SLURM_CONF": "/run/cluster/slurm.conf", "XDG_RUNTIME_DIR": "/run/tmp", "TMPDIR": "/run/tmp"}
    env |= {"USER": "root", "LOGNAME": "root", "HPCC_STUDY_PYTHON": sys.executable}
    if user := os.geteuid():  # Some tools would take this root for the machine's, and ask for control groups.
        env |= {"_CONTAINERS_USERNS_CONFIGURED": "done", "_CONTAINERS_ROOTLESS_UID": str(user)}
    env["PATH"] = ":".join([env.get("PATH", os.defpath), *provide_for(services, cluster.site.cache)])
    shape = {
        "NODES": cluster.max_nodes,
        "SOCKETS": cluster.sockets,
        "CORES": cluster.cores_per_socket,
        "THREADS": cluster.threads_per_core,
        "MEMORY_MB": max(1, (cluster.memory or 0) >> 20),
        "LINK_RATE": cluster.site.link_rate or "",
        "PATIENCE": _PATIENCE,
        "CGROUP": f"hpcc-study-{os.getpid()}",
    }
    command = [*unshare_command(), "bash", str(SLURM_SCRIPTS / "embedded" / "cluster.sh"), *services]
    # The cluster's own /proc hides the machine's other processes, which the relay must see to tell a disturbed turn.
    machine_proc = os.open("/proc", os.O_RDONLY | os.O_DIRECTORY)
    env["HPCC_STUDY_MACHINE_PROC"] = f"/proc/1/fd/{machine_proc}"
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command,
            env=env | {key: str(value) for key, value in shape.items()} | dict(extra),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # Ctrl-C must reach only us, so that we can end the cluster in order.
            pass_fds=[machine_proc],
        )
        os.close(machine_proc)
        assert process.stdin and process.stdout
        try:
            if os.geteuid():
                map_ids(process)
            if process.stdout.readline() != b"ready\n":
                log.seek(0)
                raise StudyError(f"The embedded Slurm did not start:\n{last_lines(log.read())}")
            enter = ["nsenter", f"--target={process.pid}", "--net", "--uts", "--mount"]
            enter += [f"--pid=/proc/{process.pid}/ns/pid_for_children"]
            enter += ["--user", "--preserve-credentials"] if os.geteuid() else []
            yield Inside(env, enter, ["--licenses=machine"], longest_pause=3, patience=30)
        finally:
            process.stdin.close()
            process.stdout.close()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
