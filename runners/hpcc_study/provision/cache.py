"""Things built once and kept under the hash of their inputs."""

import fcntl
import hashlib
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from hpcc_study.console import say
from hpcc_study.errors import StudyError, last_lines

_frozen = ContextVar("frozen", default=False)


class NotBuiltError(StudyError):
    """Something is missing, and building was ruled out."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Still to do: {what}. Run 'hpcc-study build'.")
        self.what = what


@contextmanager
def frozen() -> Iterator[None]:
    """Use only what is there already: inside, nothing is built or installed."""
    token = _frozen.set(True)
    try:
        yield
    finally:
        _frozen.reset(token)


def may_build(what: str) -> None:
    if _frozen.get():
        raise NotBuiltError(what)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(inputs: Iterable[str | Path]) -> str:
    """A short hash of texts, and of the names and contents of files and folders."""
    total = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            total.update(item.encode(errors="surrogateescape") + b"\0")
            continue
        for file in sorted(item.rglob("*")) if item.is_dir() else [item]:
            if file.is_file():
                total.update(f"{file.name} {file_hash(file)}\0".encode(errors="surrogateescape"))
    return total.hexdigest()[:16]


def cached(folder: Path, what: str, make: Callable[[Path], None]) -> Path:
    """Have `make` fill `folder`, unless it did before. An interrupted attempt starts afresh."""
    done = folder / ".done"
    if done.exists():
        return folder
    may_build(what)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            say(f"{what} ...")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            make(folder)
            done.touch()
    return folder


def run_logged(
    command: Sequence[str | Path],
    log: Path,
    *,
    fix: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Run one step of a build. If it fails, show the end of its log and the likely `fix`."""
    with log.open("a") as file:
        status = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, cwd=cwd, env=env, check=False
        ).returncode
    if status:
        tail = last_lines(log.read_text(errors="replace"))
        raise StudyError(f"A build step ended with status {status}. The end of {log}:\n{tail}\n{fix}".strip())
