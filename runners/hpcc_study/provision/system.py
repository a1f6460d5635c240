"""System packages: installed as root or through sudo, and otherwise asked for."""

import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from hpcc_study.console import say
from hpcc_study.errors import StudyError, last_lines
from hpcc_study.provision.cache import may_build
from hpcc_study.resources import DEFINITIONS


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
    """The command that installs `needs` here; empty where we know of none."""
    for kind, tool in (("apt", "apt-get"), ("dnf", "dnf")):
        if shutil.which(tool) and all(kind in known_needs()[need] for need in needs):
            packages = dict.fromkeys(name for need in needs for name in known_needs()[need][kind])
            return f"{tool} install -y {'--no-install-recommends ' * (kind == 'apt')}{' '.join(packages)}"
    return ""


def advice(needs: list[str]) -> str:
    line = _install_line(needs)
    update = "sudo apt-get update && " * line.startswith("apt")
    first = f"Run, or ask an administrator to run:\n  {update}sudo {line}" if line else "Install them."
    others = [f"Or {known_needs()[need]['instead']}." for need in needs if "instead" in known_needs()[need]]
    return "\n".join([f"System packages are missing for: {', '.join(needs)}. {first}", *others])


def _as_root() -> list[str] | None:
    if os.geteuid() == 0:
        return []
    if not shutil.which("sudo"):
        return None
    if subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0:
        return ["sudo"]
    # On a cluster, a refused sudo is reported to the administrators, so we ask before we try.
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
