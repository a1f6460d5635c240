"""Start a command as root of a user namespace that has the user's subordinate ids too.

unshare can map such ranges itself, but only from util-linux 2.38, which RHEL 8 and 9 lack.
"""

import os
import pwd
import subprocess
from pathlib import Path

from hpcc_study.errors import StudyError

# The command after these words starts once `map_ids` has answered. Only then does exec give it root's rights.
WAIT_FOR_IDS = ("unshare", "--user", "sh", "-c", 'echo && read -r _ && exec "$@"', "sh")


def _id_range(file: str) -> list[str]:
    """Return the first id and the count."""
    me = (pwd.getpwuid(os.getuid()).pw_name, str(os.getuid()))
    lines = Path(file).read_text().splitlines() if Path(file).exists() else []
    for row in (line.split(":") for line in lines):
        if len(row) == 3 and row[0] in me:
            return row[1:]
    raise StudyError(
        f"There is no Slurm here, and starting one without root needs a range for you in {file}. Run, or ask for:\n"
        f"  sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {me[0]}"
    )


def id_maps() -> dict[str, list[str]]:
    """Return the arguments of newuidmap and newgidmap, or refuse a user who has no ranges."""
    return {
        "newuidmap": ["0", str(os.geteuid()), "1", "1", *_id_range("/etc/subuid")],
        "newgidmap": ["0", str(os.getegid()), "1", "1", *_id_range("/etc/subgid")],
    }


def map_ids(process: subprocess.Popen[bytes]) -> None:
    """Give the ids to a process that began with WAIT_FOR_IDS, and whose input and output are pipes."""
    assert process.stdin and process.stdout
    if not process.stdout.readline():
        return  # unshare has failed, and the caller has its message.
    for tool, ranges in id_maps().items():
        done = subprocess.run([tool, str(process.pid), *ranges], capture_output=True, text=True)
        if done.returncode:
            raise StudyError(f"{done.stderr.strip()}. Check your ranges in /etc/subuid and /etc/subgid.")
    process.stdin.write(b"\n")
    process.stdin.flush()
