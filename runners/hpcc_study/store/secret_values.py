"""The file outside a results folder that holds its secrets, and the note in the folder that leads a job to it."""

import hashlib
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from hpcc_study.job.secrets import format_values, parse_note, parse_values
from hpcc_study.store.files import read_raw, write_text
from hpcc_study.store.folder import LAUNCHES, LOGS, SCRIPTS, Results

_NOTE = f"{SCRIPTS}/secrets.env"  # job/secrets.py reads it.
_MOST_PATHS = 500  # on one command line
_EARLIER = ""  # the name of a value that has been renewed, and is only masked


def values_file(folder: Path, cache: Path) -> Path:
    """It is in the cache, which the nodes see. A copy of the folder has another."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    return cache / f"secrets-{os.getuid()}" / name


def _entries(file: Path) -> list[tuple[str, str]]:
    try:
        return parse_values(file.read_bytes())
    except OSError:
        return []


def kept_values(folder: Path, cache: Path) -> dict[str, str]:
    """A folder without the note has none, though one that had its path before may have left some."""
    entries = _entries(values_file(folder, cache)) if os.path.exists(folder / _NOTE) else []  # noqa: PTH110
    return {name: value for name, value in entries if name != _EARLIER}


def keep_values(results: Results, file: Path, values: Mapping[str, str], tool: Path) -> None:
    """`tool` is the program that masks them."""
    earlier = sorted({value for _, value in _entries(file)} - set(values.values()))
    entries = [*values.items(), *((_EARLIER, value) for value in earlier)]
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as partial:  # Its mode is 0600.
        partial.write(format_values(entries))
    Path(partial.name).replace(file)
    (link := file.with_suffix(".tool")).unlink(missing_ok=True)
    link.symlink_to(tool)
    note = {"secret_names": " ".join(values), "secrets_file": str(file), "secrets_tool": str(tool)}
    write_text(results / _NOTE, "".join(f"{key}={shlex.quote(text)}\n" for key, text in note.items()))


def remove_note(results: Results) -> None:
    (results / _NOTE).unlink(missing_ok=True)


def mask_logs(results: Results, run_ids: Iterable[str]) -> bool:
    """Mask the jobs' logs and those of these launches, as a killed job could not. Returns whether a launch had one."""
    with suppress(OSError, ValueError, KeyError):
        note = parse_note(read_raw(results / _NOTE))
        file = Path(note["secrets_file"])
        # The folder may come from someone else, so only a program that is linked beside our own file is run.
        is_ours = file == values_file(results.path, file.parent.parent) and file.stat().st_uid == os.getuid()
        if is_ours and not file.resolve().is_relative_to(results.path.resolve()):
            logs = [log for run_id in run_ids for log in (results / LAUNCHES / run_id).glob("*.log")]
            paths = [results / LOGS, *logs]
            for start in range(0, len(paths), _MOST_PATHS):
                command = [file.with_suffix(".tool"), "mask", *paths[start : start + _MOST_PATHS]]
                subprocess.run(list(map(str, command)), input=file.read_bytes(), check=False)
            return bool(logs)
    return False
