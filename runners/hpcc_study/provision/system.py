"""System packages: installed as root or through sudo, and otherwise asked for."""

import os
import platform
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from hpcc_study.console import say
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision.cache import may_build
from hpcc_study.resources import DEFINITIONS

_SLURM_FILES = ("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf")
_INSTALLERS = {
    "apt": ({"debian", "ubuntu"}, "apt-get install -y --no-install-recommends"),
    "dnf": ({"rhel", "fedora"}, "dnf install -y"),
}


def slurm_configuration() -> str:
    """The variable or file that shows this machine to be part of a cluster. It is empty if there is none."""
    variables = [name for name in ("SLURM_CONF", "SLURM_CONF_SERVER") if os.environ.get(name)]
    return next(iter([*variables, *filter(os.path.lexists, _SLURM_FILES)]), "")


def is_cluster_user() -> bool:
    """Such a user cannot install packages, and a refused sudo is reported to the administrators."""
    return os.geteuid() != 0 and bool(slurm_configuration())


@cache
def known_needs() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DEFINITIONS / "packages.toml").read_text())


def unmet(needs: Iterable[str], env: Mapping[str, str] = os.environ) -> list[str]:
    env = {**env, "PATH": f"{env.get('PATH', os.defpath)}:/usr/sbin:/sbin"}
    return [
        need
        for need in needs
        if subprocess.run(
            ["bash", "-c", known_needs()[need]["test"]], env=env, capture_output=True
        ).returncode
    ]


def _install_line(needs: list[str]) -> str:
    """The command that installs `needs` on this distribution; empty where we know of none."""
    release: dict[str, str] = {}
    with suppress(OSError):
        release = platform.freedesktop_os_release()
    family = {release.get("ID", ""), *release.get("ID_LIKE", "").split()}
    for kind, (distributions, command) in _INSTALLERS.items():
        if family & distributions and all(kind in known_needs()[need] for need in needs):
            packages = dict.fromkeys(name for need in needs for name in known_needs()[need][kind])
            return f"{command} {' '.join(packages)}"
    return ""


def advice(needs: list[str]) -> str:
    line, missing = _install_line(needs), f"System packages are missing for: {', '.join(needs)}."
    others = [known_needs()[need]["instead"] for need in needs if "instead" in known_needs()[need]]
    if is_cluster_user():
        ask = f"Ask an administrator to install them{f' on every node: {line}' if line else '.'}"
        return "\n".join([f"{missing} {ask}", *(f"Or {other}." for other in others)])
    update = "sudo apt-get update && " * line.startswith("apt")
    first = f"Run, or ask an administrator to run:\n  {update}sudo {line}" if line else "Install them."
    return "\n".join([f"{missing} {first}", *(f"Or {other}." for other in others)])


def _has_free_sudo() -> bool:
    return subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0


def may_install() -> bool:
    """Whether `ensure_packages` is likely to get root, if need be by asking. This asks nothing."""
    if os.geteuid() == 0:
        return True
    if is_cluster_user() or not shutil.which("sudo"):
        return False
    groups = subprocess.run(["id", "-Gn"], capture_output=True, text=True).stdout.split()
    is_admin = not {"sudo", "wheel", "admin"}.isdisjoint(groups)
    return (is_admin and sys.stdin.isatty() and sys.stderr.isatty()) or _has_free_sudo()


def _as_root() -> list[str] | None:
    if os.geteuid() == 0:
        return []
    if is_cluster_user() or not shutil.which("sudo"):
        return None
    if _has_free_sudo():
        return ["sudo"]
    if sys.stdin.isatty() and sys.stderr.isatty():
        say("Install them with sudo? [y/N]")
        return ["sudo"] if sys.stdin.readline().strip().lower() in ("y", "yes") else None
    return None


def ensure_packages(needs: Iterable[str], env: Mapping[str, str] = os.environ) -> None:
    if not (missing := unmet(needs, env)):
        return
    may_build(f"Installing system packages for {', '.join(missing)}")
    if line := _install_line(missing):
        say(f"Missing system packages: {line}")
    if not line or (prefix := _as_root()) is None:
        raise StudyError(advice(missing))
    # `apt-get update` fails if any unrelated source does, so only the installation's status counts.
    script = f"apt-get update; DEBIAN_FRONTEND=noninteractive {line}" if line.startswith("apt") else line
    done = subprocess.run(
        [*prefix, "sh", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode or (missing := unmet(missing, env)):
        raise StudyError(f"{last_lines(done.stderr, 5)}\n{advice(missing)}".strip())
