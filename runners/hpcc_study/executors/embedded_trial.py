"""Find out, in a few milliseconds, whether the embedded Slurm could start here."""

import os
import shutil
import subprocess
from functools import cache
from subprocess import PIPE

from hpcc_study.errors import StudyError, last_lines
from hpcc_study.executors.embedded import unshare_command
from hpcc_study.executors.id_ranges import map_ids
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
        if (missing := unmet(["embedded-slurm"])) and not may_install():
            raise StudyError(advice(missing))
        if shutil.which("unshare") and (os.geteuid() == 0 or shutil.which("newuidmap")):
            _try_namespaces(command)
    except StudyError as error:
        return " ".join(str(error).split())
    return ""


def _try_namespaces(unshare: list[str]) -> None:
    with subprocess.Popen([*unshare, "sh", "-c", _TRIAL], stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        if os.geteuid():
            map_ids(process)
        said = process.communicate()[1].decode(errors="replace")
    if process.returncode:
        raise StudyError(f"This machine refuses its namespaces: {last_lines(said, 1)}")
