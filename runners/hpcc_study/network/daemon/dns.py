"""Configure CoreDNS, and ask it for a pod's name from inside the pod."""

import ctypes
import os
import signal
import socket
import struct
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from hpcc_study.network.daemon.commands import write_whole
from hpcc_study.network.daemon.errors import NetworkError
from hpcc_study.network.daemon.registry import NAMES, Pod, User
from hpcc_study.network.daemon.settings import CERTIFICATE_FILE, KEY_FILE, STATE, Settings

_COREFILE = STATE / "Corefile"
_PID_FILE = STATE / "coredns.pid"
_CLONE_NEWNET = 0x40000000
_PATIENCE = 20
_FIRST_WAIT, _LONGEST_WAIT = 0.005, 0.2


def corefile(settings: Settings, users: Iterable[User]) -> str:
    """A user's zone answers only that user's subnet, and the rest of the domain nobody."""
    certificate, key = settings.folder / CERTIFICATE_FILE, settings.folder / KEY_FILE
    lines = [".:53 {", f"bind {settings.router}", "errors", "reload 10s"]
    for user in sorted(users):
        lines += [
            f"acl {user.label}.{settings.domain} {{",
            f"allow net {settings.subnet(user.number)}",
            "block",
            "}",
        ]
    lines += [f"acl {settings.domain} {{", "block", "}"]
    lines += [f"etcd {settings.domain} {{", f"path {NAMES}", f"tls {certificate} {key} {certificate}"]
    lines += [f"endpoint https://{settings.gateway}:{settings.etcd_port}", "}"]
    if settings.resolvers:
        lines.append(f"forward . {' '.join(settings.resolvers)}")
    return "\n".join([*lines, "}", ""])


def configure(settings: Settings, users: Iterable[User]) -> None:
    """The signal only saves CoreDNS the wait for its own look at the file."""
    text = corefile(settings, users)
    if _COREFILE.exists() and _COREFILE.read_text() == text:
        return
    write_whole(_COREFILE, text)
    with suppress(OSError, ValueError):
        process = int(_PID_FILE.read_text())
        if Path(f"/proc/{process}/comm").read_text() == "coredns\n":
            os.kill(process, signal.SIGUSR1)


def resolv_conf(settings: Settings, pod: Pod) -> str:
    """A pod searches its job's domain, and then its user's."""
    of_job = pod.name.partition(".")[2]
    domains = [of_job, of_job.partition(".")[2], *settings.search]
    return f"nameserver {settings.router}\nsearch {' '.join(domains)}\noptions ndots:2\n"


def _socket_in(namespace: Path) -> socket.socket:
    """Only the calling thread moves, and a socket stays where it was made."""
    with namespace.open("rb") as file:
        if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), _CLONE_NEWNET):
            raise NetworkError(f"cannot enter {namespace}: {os.strerror(ctypes.get_errno())}")
    return socket.socket(socket.AF_INET, socket.SOCK_DGRAM)


def prove(settings: Settings, pod: Pod, namespace: Path) -> None:
    """Wait until the pod is told its own address. That takes the tunnel, the gateway, CoreDNS and etcd."""
    labels = b"".join(bytes([len(label)]) + label.encode() for label in pod.name.split("."))
    question = (
        struct.pack("!6H", 1, 0, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, 1, 1)
    )  # RFC 1035: type A
    with ThreadPoolExecutor(1) as thread:
        asker = thread.submit(_socket_in, namespace).result()
    deadline, wait = time.monotonic() + _PATIENCE, _FIRST_WAIT
    with asker:
        while time.monotonic() < deadline:
            asker.sendto(question, (settings.router, 53))
            asker.settimeout(wait)
            with suppress(TimeoutError):
                while True:
                    if asker.recv(512).endswith(socket.inet_aton(pod.address)):
                        return
            wait = min(1.2 * wait, _LONGEST_WAIT)
    raise NetworkError(
        f"the gateway did not give the pod its name in {_PATIENCE} s: its daemon or CoreDNS is down, "
        f"or UDP port {settings.vxlan_port} is closed"
    )
