"""Put a finished render in the place of the last one."""

import errno
import os
import re
import shutil
from pathlib import Path

from hpcc_study.store.files import write_text

# What renders wrote. Only these are ever removed, so that a user's own files in the same folders stay.
LISTING = "report/.files"
_OURS = re.compile(r"figures/[\w-]+\.(png|pdf)|report/tables/[\w-]+\.(csv|tex)")


def _listed(folder: Path) -> set[str]:
    try:
        lines = (folder / LISTING).read_text(encoding="utf-8", errors="replace").splitlines()
    except FileNotFoundError:
        return set()
    return set(filter(_OURS.fullmatch, lines))


def _list(folder: Path, names: set[str]) -> None:
    write_text(folder / LISTING, "".join(f"{name}\n" for name in sorted(names)))


def publish(rendered: Path, folder: Path) -> None:
    """Copy every file beside its target before replacing any, so that a full disk leaves the old report."""
    new = {file.relative_to(rendered).as_posix() for file in rendered.rglob("*") if file.is_file()}
    old = _listed(folder)
    partials: dict[Path, Path] = {}
    try:
        for name in sorted(new):
            target = folder / name
            if target.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(target))
            target.parent.mkdir(parents=True, exist_ok=True)
            partials[target] = target.with_name(f".{target.name}.{os.getpid()}.partial")
            shutil.copyfile(rendered / name, partials[target])
        _list(folder, old | new)
        for target, partial in partials.items():
            partial.replace(target)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
    _list(folder, new)
