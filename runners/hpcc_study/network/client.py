"""Ask this host's daemon, and enter one's own pod."""

import json
import os
import socket
from collections.abc import Sequence
from typing import Any, NoReturn

from hpcc_study.collect.diagnosis import Finding
from hpcc_study.errors import StudyError
from hpcc_study.network.daemon.registry import Pod
from hpcc_study.network.daemon.settings import ENTER, SOCKET

_PATIENCE = 120
_NO_DAEMON = (
    "No daemon of the per-user network runs on this host. "
    "Ask an administrator: see docs/reference/private-network.md."
)
_DROPPED = ("LD_LIBRARY_PATH", "LD_PRELOAD", "TMPDIR")  # The loader takes these from a set-user-ID program.


def _ask(request: str) -> Any:
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.settimeout(_PATIENCE)
        try:
            daemon.connect(str(SOCKET))
            daemon.sendall(f"{request}\n".encode())
            kind, _, text = daemon.makefile(encoding="utf-8").readline().strip().partition(" ")
        except OSError:
            raise StudyError(_NO_DAEMON) from None
    if kind != "ok":
        raise StudyError(f"The network's daemon says: {text or 'nothing'}.")
    return json.loads(text)


def pods() -> list[Pod]:
    """Return the caller's pods on all hosts. Root gets everyone's."""
    return sorted(
        (Pod(*fields) for fields in _ask("status")),
        key=lambda pod: (pod.uid, pod.job, len(pod.name), pod.name),
    )


def findings() -> list[Finding]:
    return [Finding("FAILED" if fix else "ok", item, found, fix) for item, found, fix in _ask("check")]


def enter(command: Sequence[str]) -> NoReturn:
    if not ENTER.exists():
        raise StudyError(_NO_DAEMON)
    kept = [f"{name}={os.environ[name]}" for name in _DROPPED if name in os.environ]
    os.execv(ENTER, [ENTER.name, "env", "--", *kept, *(command or [os.environ.get("SHELL") or "/bin/sh"])])
