"""List and read the files of an image in any form, without starting it or unpacking all of it."""

import os
import re
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from hpcc_study.provision.bundles import read_bundle
from hpcc_study.provision.sif_tools import sif_tool
from hpcc_study.provision.toolchain import output_of
from hpcc_study.provision.tools import find_tool

_SQUASHFS_LINE = re.compile(
    r"^([-dl])\S{6}(\S{3}) \d+/\d+ +(\d+) (\S+ \S+) squashfs-root(/.*?)(?: -> (.*))?$", re.MULTILINE
)
_WILDCARD = re.compile(r"[][*?()\\]")
_AT_ONCE = 500  # files on one command line


class Entry(NamedTuple):
    """A folder, a regular file or a link."""

    path: str
    is_folder: bool
    mode: int  # Only the bits for other users count, as the program may run as anyone.
    size: int
    changed: float
    link: str = ""

    @property
    def is_file(self) -> bool:
        return not self.is_folder and not self.link


Opened = Iterator[tuple[Entry, IO[bytes]]]


class ImageTree(NamedTuple):
    entries: Mapping[str, Entry]
    # Opens regular files one by one, in any order. Each comes with its exact mode and time.
    open_each: Callable[[Sequence[Entry]], Opened]


def entry_of(file: Path, name: str) -> Entry | None:
    """Describe a file of this machine as `name`. It is None for a device, or if nothing is there."""
    try:
        about = file.lstat()
        link = str(file.readlink()) if stat.S_ISLNK(about.st_mode) else ""
    except (OSError, ValueError):
        return None
    if (is_folder := stat.S_ISDIR(about.st_mode)) or link or stat.S_ISREG(about.st_mode):
        return Entry(name, is_folder, about.st_mode, about.st_size, about.st_mtime, link)
    return None


def _open_below(root: Path, files: Sequence[Entry]) -> Opened:
    for file in files:
        if found := entry_of(root / file.path[1:], file.path):
            with (root / file.path[1:]).open("rb") as contents:
                yield found, contents


def _of_folder(root: Path) -> ImageTree:
    if bundle := read_bundle(root):
        root = bundle.root
    paths = (Path(folder, name) for folder, folders, files in os.walk(root) for name in folders + files)
    entries = filter(None, (entry_of(path, f"/{path.relative_to(root)}") for path in paths))
    return ImageTree({entry.path: entry for entry in entries}, lambda files: _open_below(root, files))


def _of_tar(file: Path) -> ImageTree:
    def absolute(name: str) -> str:
        return os.path.normpath(PurePosixPath("/", name))

    with tarfile.open(file) as archive:
        members = {absolute(member.name): member for member in archive}
    for path, member in members.items():
        if member.islnk():
            members[path] = members.get(absolute(member.linkname), member)

    def open_each(files: Sequence[Entry]) -> Opened:
        with tarfile.open(file) as archive:
            for entry in sorted(files, key=lambda entry: members[entry.path].offset):
                if contents := archive.extractfile(members[entry.path]):
                    yield entry, contents

    entries = {
        path: Entry(path, member.isdir(), member.mode, member.size, member.mtime, member.linkname)
        for path, member in members.items()
        if member.isdir() or member.isfile() or member.issym()
    }
    return ImageTree(entries, open_each)


def _unsquashfs(cache_folder: Path, env: Mapping[str, str]) -> str:
    """The site's, or the one that comes with its Apptainer, or that of a private Apptainer."""
    folders = [env["PATH"], "/usr/sbin", "/sbin"]
    if tool := sif_tool(cache_folder, env, install=False):
        programs = tool.path.resolve().parent
        folders += [str(programs), str(programs.parent / "libexec/apptainer/bin")]
    if found := shutil.which("unsquashfs", path=os.pathsep.join(folders)):
        return found
    private = find_tool("apptainer", cache_folder, "")
    assert private
    return str(private.path.with_name("unsquashfs"))


def _of_squashfs(file: Path, offset: str, cache_folder: Path, env: Mapping[str, str]) -> ImageTree:
    command = [_unsquashfs(cache_folder, env), *(["-offset", offset] if offset else [])]

    def open_each(files: Sequence[Entry]) -> Opened:
        for first in range(0, len(files), _AT_ONCE):
            some = files[first : first + _AT_ONCE]
            with tempfile.TemporaryDirectory(prefix="hpcc-study-", ignore_cleanup_errors=True) as scratch:
                root = Path(scratch, "root")
                patterns = [_WILDCARD.sub(r"\\\g<0>", entry.path) for entry in some]
                output_of([*command, "-no-xattrs", "-dest", root, file, *patterns], env)
                yield from _open_below(root, some)

    listing = output_of([*command, "-lln", file], env)
    entries = {
        path: Entry(
            path,
            kind == "d",
            (stat.S_IROTH if others[0] == "r" else 0) | (stat.S_IXOTH if others[2] in "xt" else 0),
            int(size),
            datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp(),
            link,
        )
        for kind, others, size, date, path, link in _SQUASHFS_LINE.findall(listing)
    }
    return ImageTree(entries, open_each)


def _of_sif(file: Path, cache_folder: Path, env: Mapping[str, str]) -> ImageTree | None:
    tool = sif_tool(cache_folder, env)
    assert tool
    listing = output_of([tool.path, "sif", "list", file], tool.environment(env))
    system = re.search(r"\|(\d+)-\d+ *\|FS \(Squashfs/\*System", listing)
    return _of_squashfs(file, system[1], cache_folder, env) if system and "/Overlay" not in listing else None


def read_tree(image: Path, cache_folder: Path, search_path: str) -> ImageTree | None:
    """Return None if only its tool can tell what it holds, as for an encrypted image or one with an overlay."""
    env = {**os.environ, "PATH": search_path}
    if image.is_dir():
        return _of_folder(image)
    with image.open("rb") as file:
        head = file.read(64)
    if head.startswith(b"hsqs"):
        return _of_squashfs(image, "", cache_folder, env)
    if b"SIF_MAGIC" in head:
        return _of_sif(image, cache_folder, env)
    return _of_tar(image) if tarfile.is_tarfile(image) else None
