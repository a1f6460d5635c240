"""The `files` of a benchmark: what its program finds in its working folder."""

import filecmp
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath

from hpcc_study.config.source import Source
from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_INPUT_FILES
from hpcc_study.store.launch_folder import is_reserved


def absolute(path: str, beside: Path) -> str:
    """Links are kept, since compute nodes may know only them."""
    return os.path.abspath(beside / os.path.expanduser(path))  # noqa: PTH100, PTH111


def _name(path: str, beside: Path) -> str:
    """A path below the benchmark file's folder keeps its place. Any other gets its last part."""
    full, home = Path(absolute(path, beside)), Path(absolute("", beside))
    return str(full.relative_to(home)) if not path.startswith("/") and home in full.parents else full.name


def _walk(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := path.resolve()) in above:
        raise InputError(f"{path} is a link to a folder that holds it. Remove that link.")
    if not (path.is_dir() or path.is_file()) or not os.access(path, os.R_OK):
        raise InputError(f"there is no readable file or folder {path}. Put it there, or correct the path.")
    yield path
    for inner in sorted(path.iterdir()) if path.is_dir() else ():
        yield from _walk(inner, (*above, real))


def members(path: Path) -> list[Path]:
    """The file or folder, and all that is in it. Links are followed."""
    found = list(islice(_walk(path), MAX_INPUT_FILES + 1))
    if len(found) > MAX_INPUT_FILES:
        raise InputError(
            f"{path} holds over {MAX_INPUT_FILES:,} files. Give its full path in 'arguments' instead, and "
            "name it under 'mounts' in each runtime."
        )
    return found


def _original_or_copy(original: Path, copy: Path) -> Path:
    """A results folder stores a copy of each input folder, for when the original is gone or has changed."""
    if not copy.is_dir():
        return original
    stored = [file.relative_to(copy) for file in members(copy) if file.is_file()]
    now = [f.relative_to(original) for f in members(original) if f.is_file()] if original.is_dir() else None
    if now == stored and all(filecmp.cmp(original / name, copy / name, shallow=False) for name in stored):
        return original
    warn(f"{original} is gone or has changed, so the stored copy is used: {copy}")
    return copy


def located(source: Source, files: Sequence[str] | Mapping[str, str], *key: str | int) -> dict[str, str]:
    """The absolute path of each, by its name in the working folder. `key` is the one that names them."""
    beside, found = source.path.parent, dict[str, str]()
    copies = source.path.with_suffix(".files").absolute()
    pairs = files.items() if isinstance(files, Mapping) else ((_name(path, beside), path) for path in files)
    for given, path in pairs:
        name, full = PurePosixPath(given), Path(absolute(path, beside))
        with source.blaming(key or ["files"]):
            if name.is_absolute() or ".." in name.parts or not name.parts:
                raise InputError(f"'{given}' is no name inside the working folder. Choose another.")
            if Path(absolute("", beside)).is_relative_to(full):
                raise InputError(
                    f"'{path}' holds the benchmark file, and maybe its results. List the inputs."
                )
            if is_reserved(name.parts[0]):
                raise InputError(f"the suite writes {name.parts[0]} itself. Rename it.")
            if other := next(
                (n for n in found if name.is_relative_to(n) or Path(n).is_relative_to(name)), None
            ):
                raise InputError(f"'{name}' and '{other}' overlap in the working folder. Keep one.")
            members(full := _original_or_copy(full, copies / full.relative_to("/")))
        found[str(name)] = str(full)
    return found
