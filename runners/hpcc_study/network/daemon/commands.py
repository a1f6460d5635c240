"""Run the system's tools, and write files that others read."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpcc_study.network.daemon.errors import NetworkError

_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_PATIENCE = 20


def run(command: Sequence[str], lines: Sequence[str] = (), variables: Mapping[str, str] = {}) -> str:
    """Give the lines to the command's standard input, and return its output."""
    environment = {"PATH": _PATH, **variables}
    if "SLURM_CONF" in os.environ:
        environment["SLURM_CONF"] = os.environ["SLURM_CONF"]
    text = "".join(f"{line}\n" for line in lines)
    try:
        done = subprocess.run(
            command, input=text.encode(), env=environment, capture_output=True, timeout=_PATIENCE
        )
    except OSError as error:
        raise NetworkError(f"{command[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise NetworkError(f"{command[0]} gave no answer in {_PATIENCE} s") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise NetworkError(f"{' '.join(command)} failed: {said}")
    return done.stdout.decode(errors="replace")


def write_whole(file: Path, text: str) -> None:
    """Nobody sees the file half written."""
    draft = file.with_name(f".{file.name}")
    draft.write_text(text)
    draft.replace(file)
