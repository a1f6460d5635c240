"""Keep one copy of a benchmark's `files` in the cache, so that later edits do not reach the launches."""

import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from hpcc_study.errors import StudyError
from hpcc_study.model.build import InputFiles
from hpcc_study.provision.cache import built_at, cached, digest, file_hash
from hpcc_study.workloads.input_files import members

# A file or folder within both limits is copied into each launch's folder. Any other is linked.
_COPIED_BYTES, _COPIED_FILES = 1 << 20, 100
SHARED = "shared"  # job/launch.py knows this name too.


def _hash(path: Path) -> str:
    def described(member: Path) -> str:
        kind = f"{file_hash(member)} {member.stat().st_mode & stat.S_IXUSR}" if member.is_file() else "folder"
        return f"{member.relative_to(path)} {kind}"

    return digest(map(described, members(path)))


def _set_writable(path: Path, writable: bool) -> None:
    for member in members(path):
        mode = member.stat().st_mode
        member.chmod(mode | stat.S_IWUSR if writable else mode & ~0o222)


def _copy(name: str, path: Path, folder: Path) -> None:
    files = [member for member in members(path) if member.is_file()]
    is_small = len(files) <= _COPIED_FILES and sum(file.stat().st_size for file in files) <= _COPIED_BYTES
    given, copy = folder / "given" / name, folder / ("given" if is_small else SHARED) / name
    for parent in (given.parent, copy.parent):
        parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
    _set_writable(copy, is_small)
    if not is_small:
        given.symlink_to(copy)


def stage_files(benchmark: str, files: Mapping[str, str], cache: Path) -> InputFiles:
    hashes = {name: _hash(Path(path)) for name, path in files.items()}
    folder = cache / "files" / digest(f"{name} {value}" for name, value in sorted(hashes.items()))

    def make(_: Path) -> None:
        for name, path in files.items():
            _copy(name, Path(path), folder)
            if _hash(folder / "given" / name) != hashes[name]:
                raise StudyError(f"{path} changed while it was copied. Run the command again.")

    shared, copied_at = folder / SHARED, built_at(folder)
    if shared.is_dir() and any(path.stat().st_mtime_ns > copied_at for path in members(shared)):
        _set_writable(shared, True)  # A launch has written into it, so it is copied anew.
        (folder / ".done").unlink(missing_ok=True)
    return InputFiles(str(cached(folder, f"Copying the files of {benchmark} into the cache", make)), hashes)
