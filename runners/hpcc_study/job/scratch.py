"""The job's private folder on each node."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hpcc_study.job.errors import JobError

_LONGEST_PARENT = 32  # The path of a socket can have only 107 bytes.


def scratch_paths(node_tmp: str, job: str) -> tuple[str, str]:
    """Return the folder that keeps unpacked images from job to job, and the job's own folder."""
    own = f"hpcc-study-{os.getuid()}"
    parent = node_tmp if len(node_tmp) <= _LONGEST_PARENT else "/tmp"
    return f"{node_tmp}/{own}", f"{parent}/{own}/job-{job}"


def make_scratch(store: Path, scratch: Path) -> None:
    node = os.uname().nodename
    old_mask = os.umask(0o077)
    try:
        for folder in (store, scratch.parent):
            folder.mkdir(parents=True, exist_ok=True)
            if folder.is_symlink() or folder.stat().st_uid != os.geteuid():
                raise JobError(f"{folder} on {node} is not yours; set node_tmp in the site file")
        scratch.mkdir(exist_ok=True)
        _claim(scratch, node)
    except OSError as error:
        raise JobError(
            f"cannot make scratch space on {node} ({error.strerror}); set node_tmp in the site file"
        ) from None
    finally:
        os.umask(old_mask)
    # A rank that sees this same root folder has not entered its image.
    root = Path("/").stat()
    (scratch / "node-root").write_text(f"{root.st_dev}:{root.st_ino}\n")


def _claim(scratch: Path, node: str) -> None:
    try:
        (scratch / "owner").symlink_to(node)
    except FileExistsError:
        if str((scratch / "owner").readlink()) != node:
            raise JobError(
                f"the nodes share {scratch.parents[1]}; set node_tmp in the site file to a local folder"
            ) from None


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(text))


def remove_scratch(scratch: Path) -> None:
    """Remove the job's folder, and the one with a short path that node/runtime.sh may have made."""
    with suppress(OSError, UnicodeError):
        if re.fullmatch(r"/tmp/hpcc-short-\w+", short := (scratch / "short-tmp").read_text().strip()):
            shutil.rmtree(short, ignore_errors=True)
    shutil.rmtree(scratch, ignore_errors=True)
