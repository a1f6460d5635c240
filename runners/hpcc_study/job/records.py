"""Bring the records that a launch wrote on its nodes to its folder, once its clock has stopped, and make that small.

A file is removed only after what replaces it is whole on the disk, so the job may be killed at any point.
"""

import base64
import filecmp
import io
import os
import re
import shutil
import stat
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

# Replaces the study's secrets in a folder's files by their marks. It must see a file before that is compressed.
Mask = Callable[[Path], None]

# The store reads a launch's folder by these.
GZIP = ".gz"
NEVER_COMPRESSED = ("launch.txt", "extra.txt", "launch-spec.json", "launch-facts.txt")
ALL_RANKS = "all"  # It stands for the rank in the name of a merged file.
NCCL_LOG = "launch-process-nccl.log"  # It joins the log of each process, which node/gpus.sh names.

# Keys in launch.txt. Each is followed by names of files, with tabs between them.
COMPRESSED = "compressed"
CHANGED_INPUTS = "changed_inputs"

PLAIN_BYTES = 64 << 10  # A file up to this size stays as it is.
_FLOOD_BYTES, _KEPT_OF_FLOOD = 256 << 20, 1 << 20
_MOST_COMPRESSED_BYTES = 256 << 20  # of a launch, which takes a few seconds of the job
_GZIP_FORMAT = 31  # zlib's `wbits`
_OF_RANK = re.compile(r"launch-process-(\d+)(\.txt|\.log)")
_HEADING = re.compile(rb"==> rank (\d+), (\d+) bytes <==\n")


def take(records: Path, mask: Mask) -> str:
    """Return the files of a node's folder of records as compressed ASCII text. The node's agent calls this."""
    mask(records)
    packer, pieces = zlib.compressobj(), []
    for file in sorted(filter(_is_own_file, records.iterdir())):
        with file.open("rb") as opened:
            data = opened.read(_KEPT_OF_FLOOD if file.stat().st_size > _FLOOD_BYTES else -1)
        pieces += [packer.compress(b"%s\0%d\n" % (os.fsencode(file.name), len(data))), packer.compress(data)]
    return base64.b64encode(b"".join([*pieces, packer.flush()])).decode()


def _taken(part: str) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the bytes of each file in what `take` returned."""
    stream = io.BytesIO(zlib.decompress(base64.b64decode(part)))
    while found := re.fullmatch(rb"([^/]+)\0(\d+)\n", stream.readline()):
        yield os.fsdecode(found[1]), stream.read(int(found[2]))


def keep(folder: Path, parts: list[str], given: Path | None, mask: Mask) -> None:
    """Write what `take` returned on each node into the launch's folder, and make that folder final.

    `given` holds the benchmark's `files`, of which the folder got a copy. Afterwards the job adds only
    launch-facts.txt, and lines to launch.txt and extra.txt. OSError means that the records could not be written.
    """
    if given:  # This comes first, since it frees space, and since masking may change a copy.
        _note(folder, CHANGED_INPUTS, [*_remove_unchanged(folder, given, Path())])
    mask(folder)
    _write_records(folder, parts)
    with suppress(OSError):  # What is left plain is as good.
        _compress_large_files(folder)


def join_ranks(parts: Mapping[int, bytes]) -> Iterator[bytes]:
    """Yield the pieces of one file that holds each rank's part under a heading."""
    for rank, part in sorted(parts.items()):
        yield b"==> rank %d, %d bytes <==\n" % (rank, len(part))
        yield part
        yield b"\n"


def split_ranks(data: bytes) -> dict[int, bytes]:
    """Undo `join_ranks`, as far as the data is whole. A part may itself hold what looks like a heading."""
    parts, start = {}, 0
    while heading := _HEADING.match(data, start):
        end = heading.end() + int(heading[2])
        parts[int(heading[1])] = data[heading.end() : end]
        start = end + 1
    return parts


def _is_own_file(path: Path) -> bool:
    """Whether it is a regular file with no other name. A link leads to something of the user's."""
    state = path.lstat()
    return stat.S_ISREG(state.st_mode) and state.st_nlink == 1


def _note(folder: Path, key: str, names: list[str]) -> None:
    if names:
        line = "\t".join([key, *(re.sub(r"[\t\n]", " ", name) for name in names)])
        with (folder / "launch.txt").open("ab") as notes:
            notes.write(os.fsencode(line + "\n"))


def _remove_unchanged(folder: Path, given: Path, inner: Path) -> Iterator[str]:
    """Remove the unchanged copies below `inner`, and yield the name of each file that was changed or removed."""
    for original in sorted((given / inner).iterdir()):
        name = inner / original.name
        copy = folder / name
        if original.is_symlink():
            is_same = copy.is_symlink() and copy.readlink() == original.readlink()
        elif original.is_dir() and copy.is_dir() and not copy.is_symlink():
            yield from _remove_unchanged(folder, given, name)
            with suppress(OSError):  # The program has left something in it.
                copy.rmdir()
            continue
        else:
            try:
                is_same = filecmp.cmp(original, copy, shallow=False)
            except OSError:
                is_same = False
        if is_same:
            with suppress(OSError):
                copy.unlink()
        else:
            yield str(name)


def _write_records(folder: Path, parts: list[str]) -> None:
    """Write one file for all ranks' records, and one for their outputs."""
    merged: dict[str, dict[int, bytes]] = defaultdict(dict)
    for name, data in (each for part in parts for each in _taken(part)):
        if found := _OF_RANK.fullmatch(name):
            merged[found[2]][int(found[1])] = data
        else:
            with (folder / (NCCL_LOG if name.startswith(NCCL_LOG) else name)).open("ab") as file:
                file.write(data)
    # A rank writes here if its runtime hides the node's folder of records.
    strays = [(file, found) for file in folder.iterdir() if (found := _OF_RANK.fullmatch(file.name))]
    for stray, found in strays:
        ranks, rank = merged[found[2]], int(found[1])
        ranks[rank] = ranks.get(rank, b"") + stray.read_bytes()
    for suffix, ranks in merged.items():
        _write_whole(folder / f"launch-process-{ALL_RANKS}{suffix}", join_ranks(ranks), sync=bool(strays))
    for stray, _ in strays:
        stray.unlink()


def _write_whole(path: Path, pieces: Iterable[bytes], *, sync: bool) -> None:
    """Write a file whole or not at all. `sync` waits for the disk, as is needed before its source is removed."""
    partial = path.with_name(".launch-partial")
    try:
        with partial.open("wb") as file:
            file.writelines(pieces)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _large_files(folder: Path) -> Iterator[tuple[int, Path]]:
    """Yield the size and the path of each file that may be compressed. Hidden files are left alone."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for file in (Path(parent, name) for name in names if not name.startswith(".")):
            if (size := file.lstat().st_size) <= PLAIN_BYTES or not _is_own_file(file):
                continue
            name = str(file.relative_to(folder))
            if name.isprintable() and name not in NEVER_COMPRESSED and not os.path.lexists(f"{file}{GZIP}"):
                yield size, file


def _shrinks(file: Path) -> bool:
    """Whether compressing it is worth the time, by its start."""
    with suppress(OSError), file.open("rb") as opened:
        return len(zlib.compress(opened.read(PLAIN_BYTES), 1)) < 0.7 * PLAIN_BYTES
    return False


def _gzipped(file: Path) -> Iterator[bytes]:
    packer = zlib.compressobj(6 if file.stat().st_size < 4 << 20 else 1, wbits=_GZIP_FORMAT)
    with file.open("rb") as opened:
        while data := opened.read(1 << 20):
            yield packer.compress(data)
    yield packer.flush()


def _compress_large_files(folder: Path) -> None:
    chosen, room = [], _MOST_COMPRESSED_BYTES
    for size, file in sorted(_large_files(folder)):
        if size <= room and _shrinks(file):
            chosen.append(file)
            room -= size
    # The note tells these from files that the program compressed itself. A plain file that is still there counts.
    _note(folder, COMPRESSED, [str(file.relative_to(folder)) for file in chosen])
    for file in chosen:
        _write_whole(packed := Path(f"{file}{GZIP}"), _gzipped(file), sync=True)
        shutil.copymode(file, packed)
        file.unlink()
