"""The folder of each pod on this host. The plug-in and `enter` read it, and a new daemon takes its pods from it."""

import json
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hpcc_study.network.daemon.commands import write_whole
from hpcc_study.network.daemon.devices import namespace_of, remove_namespace
from hpcc_study.network.daemon.dns import resolv_conf
from hpcc_study.network.daemon.registry import Pod
from hpcc_study.network.daemon.settings import STATE, Settings

PODS = STATE / "pods"
_READY = "variables"  # It is written last and removed first.


def publish(settings: Settings, pod: Pod, seconds: float) -> None:
    folder, namespace = PODS / pod.folder, namespace_of(pod.folder)
    folder.mkdir()
    (folder / "pod.json").write_text(json.dumps(pod))
    (folder / "net").symlink_to(namespace)
    (folder / "resolv.conf").write_text(resolv_conf(settings, pod))
    variables = {
        "HPCC_NETWORK_POD": pod.name,
        "HPCC_NETWORK_ADDRESS": pod.address,
        "HPCC_NETWORK_NAMESPACE": namespace.stat().st_ino,
        "HPCC_NETWORK_SETUP_S": f"{seconds:.6f}",
        # Slurm's PMIx servers would call each other at their nodes' addresses. This sends them through slurmd.
        "SLURM_PMIX_DIRECT_CONN": "false",
    }
    write_whole(folder / _READY, "".join(f"{name}={value}\n" for name, value in variables.items()))


def ready() -> list[Pod]:
    """Return this host's pods, the oldest first."""
    found = []
    for folder in PODS.iterdir():
        with suppress(FileNotFoundError):  # Another thread is making or removing it.
            found.append(
                ((folder / _READY).stat().st_mtime_ns, Pod(*json.loads((folder / "pod.json").read_bytes())))
            )
    return [pod for _, pod in sorted(found)]


def remove(name: str) -> None:
    (PODS / name / _READY).unlink(missing_ok=True)
    shutil.rmtree(PODS / name, ignore_errors=True)
    remove_namespace(namespace_of(name))


def processes() -> Iterator[tuple[int, int]]:
    """Yield each process, with the inode of its network namespace."""
    for process in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            yield int(process), Path(f"/proc/{process}/ns/net").stat().st_ino


def inode_of(pod: Pod) -> int:
    return namespace_of(pod.folder).stat().st_ino


def end_processes(pod: Pod) -> None:
    """Slurm has ended the job's own. Those that are left came by ssh."""
    inode = inode_of(pod)
    for process, namespace in processes():
        if namespace == inode:
            with suppress(OSError):
                if Path(f"/proc/{process}").stat().st_uid == pod.uid != 0:
                    os.kill(process, signal.SIGKILL)
