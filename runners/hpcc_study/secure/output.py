"""Copy a job's output out of its mounted volume, and compare it with the list that the job signed."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_BLOCK = 4096  # gocryptfs authenticates each block of this size on its own
_CHUNK = 256 * _BLOCK


@dataclass(frozen=True)
class Entry:
    kind: str  # "file", "folder" or "link"
    content: str = ""  # a file's SHA-256, or a link's target


@dataclass
class Listing:
    """What `sign_output` in slurm_scripts/secure/node.sh wrote when the job ended."""

    status: int = 1
    entries: dict[str, Entry] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)  # files that a second node tried to write

    @classmethod
    def parse(cls, data: bytes) -> "Listing":
        listing, link = cls(), ""
        for item in os.fsdecode(data).split("\0"):
            kind, _, value = item.partition(" ")
            if kind == "status":
                listing.status = int(value)
            elif kind == "refused":
                listing.refused.append(value)
            elif kind in ("file", "folder"):
                listing.entries[value] = Entry(kind)
            elif kind == "link":
                link = value
            elif kind == "target":
                listing.entries[link] = Entry("link", value)
            elif kind == "sha256":
                checksum, _, name = value.partition("  ./")
                listing.entries[name] = Entry("file", checksum)
        return listing


@dataclass
class Copied:
    problems: dict[str, str]  # what is wrong, by path
    damaged: str  # the folder of the copy that holds what cannot be trusted


def _chunks(file: int, size: int, lost: list[int]) -> Iterator[bytes]:
    """Yield a file's contents. A block that cannot be read becomes zeros, and its size is added to `lost`."""
    for start in range(0, size, _CHUNK):
        end = min(start + _CHUNK, size)
        try:
            whole = os.pread(file, end - start, start)
        except OSError:
            whole = b""
        if len(whole) == end - start:
            yield whole
            continue
        for offset in range(start, end, _BLOCK):
            length = min(_BLOCK, end - offset)
            try:
                block = os.pread(file, length, offset)
            except OSError:
                block = b""
            lost.append(length - len(block))
            yield block.ljust(length, b"\0")


def _copy_file(source: Path, target: Path, found: os.stat_result) -> tuple[str, int] | None:
    """Copy what can be read. Returns its SHA-256 and the bytes that were lost, or None if it cannot be opened."""
    try:
        file = os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    checksum = hashlib.sha256()
    lost: list[int] = []
    try:
        with target.open("xb") as copy:
            for chunk in _chunks(file, found.st_size, lost):
                checksum.update(chunk)
                copy.write(chunk)
    finally:
        os.close(file)
    target.chmod(found.st_mode & 0o777)
    os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
    return checksum.hexdigest(), sum(lost)


def _copy_all(source: Path, target: Path, problems: dict[str, str]) -> dict[str, Entry]:
    """Copy a tree, and return what it held. An error in reading goes to `problems`; one in writing is raised."""
    entries, folders = {}, [""]
    while folders:
        folder = folders.pop()
        try:
            names = [str(path.relative_to(source)) for path in (source / folder).iterdir()]
        except OSError:
            problems[folder or "."] = "the folder cannot be read"
            continue
        for name in names:
            try:
                found = (source / name).lstat()
                # Path.readlink would tidy the target, and it would then differ from the list's.
                link = os.readlink(source / name) if stat.S_ISLNK(found.st_mode) else None  # noqa: PTH115
            except OSError:
                problems[name] = "it cannot be read"
                continue
            if link is not None:
                (target / name).symlink_to(link)
                entries[name] = Entry("link", link)
            elif stat.S_ISDIR(found.st_mode):
                (target / name).mkdir(mode=found.st_mode & 0o777 | 0o700)
                entries[name] = Entry("folder")
                folders.append(name)
            elif stat.S_ISREG(found.st_mode):
                if not (copy := _copy_file(source / name, target / name, found)):
                    problems[name] = "it cannot be read"
                    continue
                checksum, lost = copy
                entries[name] = Entry("file", checksum)
                if lost:
                    problems[name] = f"{lost:,} of its {found.st_size:,} bytes cannot be read, and are zeros"
    return entries


def copy_output(source: Path, target: Path, listing: Listing | None) -> Copied:
    """Copy all that can be read. What is damaged or not as listed is moved aside, so that nobody takes it for whole."""
    problems: dict[str, str] = {}
    entries = _copy_all(source, target, problems)
    if listing:
        for name in entries.keys() | listing.entries.keys():
            if name not in entries:
                problems.setdefault(name, "it is missing")
            elif name not in listing.entries:
                problems.setdefault(name, "the job did not list it")
            elif entries[name] != listing.entries[name]:
                problems.setdefault(name, "it was cut or changed, and is not what the job wrote")
    damaged = "DAMAGED"
    while damaged in entries:
        damaged += "_"
    for name in problems:
        if name in entries and entries[name].kind != "folder":
            aside = target / damaged / name
            aside.parent.mkdir(parents=True, exist_ok=True)
            (target / name).rename(aside)
    return Copied(dict(sorted(problems.items())), damaged)
