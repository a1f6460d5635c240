"""Build each thing once, keep it under the hash of its inputs, and build it again if it is damaged."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from hpcc_study import invocation
from hpcc_study.console import say
from hpcc_study.errors import StudyError, last_lines

_PROGRESS_SECONDS = 10
_frozen = ContextVar("frozen", default=False)


class NotBuiltError(StudyError):
    """Something must be built, but the caller has forbidden building."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Still to do: {what}. Run: {invocation.on_study('build')}")
        self.what = what


@contextmanager
def frozen() -> Iterator[None]:
    """Inside this context, anything that would be built or installed raises NotBuiltError instead."""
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
    """A short hash of texts, and of the names and contents of files. A folder counts by the paths inside it."""
    total = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            total.update(item.encode(errors="surrogateescape") + b"\0")
            continue
        for file in sorted(item.rglob("*")) if item.is_dir() else [item]:
            if file.is_file():
                name = file.name if file == item else file.relative_to(item)
                total.update(f"{name} {file_hash(file)}\0".encode(errors="surrogateescape"))
    return total.hexdigest()[:16]


def built_at(folder: Path) -> int:
    """When a build of `folder` last finished, or 0 if none did. Its files may have been damaged since."""
    done = folder / ".done"
    return done.stat().st_mtime_ns if done.exists() else 0


def _mark_done(folder: Path) -> None:
    """List the size of every file and link in .done. A subfolder only has to exist, and the log may go."""
    sizes = {
        str(path.relative_to(folder)): None if path.is_dir() else path.lstat().st_size
        for path in folder.rglob("*")
        if path.name != "build.log" and not path.name.startswith(".done")
    }
    (partial := folder / f".done.{os.getpid()}").write_text(json.dumps(sizes))
    partial.replace(folder / ".done")


def _check_sizes(folder: Path, sizes: Mapping[str, int | None]) -> None:
    """Raise OSError or ValueError if a file is missing or has another size."""
    for name, size in sizes.items():
        if size not in (os.lstat(f"{folder}/{name}").st_size, None):
            raise ValueError(f"{name} has changed size")


def _damage(folder: Path) -> str:
    """Say what is wrong with the entry, or nothing."""
    try:
        _check_sizes(folder, json.loads((folder / ".done").read_text()))
    except OSError as error:
        return f"{error.filename}: {error.strerror}"
    except json.JSONDecodeError:
        return "the list of its files is cut off"
    except ValueError as error:
        return str(error)
    return ""


def cached(folder: Path, what: str, make: Callable[[Path], None]) -> Path:
    """Have `make` fill `folder`, unless it did before and all the files are still there."""
    if not _damage(folder):
        return folder
    may_build(what)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if damage := _damage(folder):
            if built_at(folder):
                say(f"The cached {folder} cannot be used ({damage}), so it is built again.")
                (folder / ".done").unlink()
            say(f"{what} ...")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(exist_ok=True)
            make(folder)
            _mark_done(folder)
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    """Give a temporary folder in which to build an image."""
    if os.statvfs(folder := tempfile.gettempdir()).f_flag & os.ST_NOEXEC:
        raise StudyError(
            f"Images are built in {folder}, where no program may run (noexec). Set TMPDIR to another folder."
        )
    with tempfile.TemporaryDirectory(prefix="hpcc-study-", ignore_cleanup_errors=True) as work:
        yield Path(work)


@contextmanager
def _showing_progress(log: Path) -> Iterator[None]:
    """Print the time and the last line of `log` now and then."""
    began, ended = time.monotonic(), threading.Event()

    def show() -> None:
        while not ended.wait(_PROGRESS_SECONDS):
            lines = log.read_text(errors="replace").strip().splitlines() or [""]
            last = "".join(filter(str.isprintable, lines[-1]))[:100]
            say(f"  {time.monotonic() - began:.0f} s  {last}".rstrip())

    (thread := threading.Thread(target=show, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def run_logged(
    command: Sequence[str | Path],
    log: Path,
    *,
    fix: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Run one step of a build. If it fails, show the end of its log and the likely `fix`."""
    with log.open("a") as file, _showing_progress(log):
        status = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, cwd=cwd, env=env, check=False
        ).returncode
    if status:
        tail = last_lines(log.read_text(errors="replace"))
        raise StudyError(f"A build step ended with status {status}. The end of {log}:\n{tail}\n{fix}".strip())
