"""Find out, in a few milliseconds, whether the embedded Slurm could start here."""

import os
import shutil
import subprocess
from functools import cache

from hpcc_study.errors import StudyError, last_lines
from hpcc_study.executors.embedded import unshare_command
from hpcc_study.provision.system import advice, may_install, unmet

# What the cluster does first, in namespaces that end with this command.
_TRIAL = """
mount -t tmpfs tmpfs /run || exit
PATH=$PATH:/usr/sbin:/sbin
if command -v ip; then ip link add bridge0 type bridge && ip link add port0 type veth peer name port1; fi
"""


@cache
def why_cannot_start() -> str:
    """Return the cause and its fix, or an empty text. Packages that a sweep can install are no obstacle."""
    try:
        command = unshare_command()
    except StudyError as error:
        return " ".join(str(error).split())
    missing = unmet(["embedded-slurm"])
    if missing and not may_install():
        return " ".join(advice(missing).split())
    if not shutil.which("unshare") or (os.geteuid() and not shutil.which("newuidmap")):
        return ""
    done = subprocess.run(
        [*command, "sh", "-c", _TRIAL], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    return (
        f"This machine refuses its namespaces: {last_lines(done.stderr, 1).strip()}"
        if done.returncode
        else ""
    )
