"""Drop our own files from the node's page cache, and count what is there of them. Neither needs privilege."""

import ctypes
import mmap
import os
from pathlib import Path

_LIBC = ctypes.CDLL(None, use_errno=True)


def files_in(source: Path) -> list[Path]:
    """Return the file itself, or all files below the folder. An empty one has no pages."""
    paths = source.rglob("*") if source.is_dir() else [source]
    return [path for path in paths if not path.is_symlink() and path.is_file() and path.stat().st_size]


def cached_bytes(file: Path) -> int:
    """Linux answers truly only for a file that we own or may write. Of any other it says that all is cached."""
    # A private mapping may be writable, which ctypes asks for. No page of it is touched.
    flags = mmap.MAP_PRIVATE | 0x4000  # MAP_NORESERVE, as an image may be larger than the memory
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, flags) as mapped:
        address = ctypes.addressof(ctypes.c_char.from_buffer(mapped))
        pages = ctypes.create_string_buffer(-(-len(mapped) // mmap.PAGESIZE))
        if _LIBC.mincore(ctypes.c_void_p(address), ctypes.c_size_t(len(mapped)), pages):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(file))
    return mmap.PAGESIZE * sum(page & 1 for page in pages.raw)


def drop(file: Path) -> None:
    """A page stays if some process has it mapped, or if its file system is in memory."""
    with file.open("rb") as opened:
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if cached_bytes(file):  # A page that is not on the disk yet stays too.
            os.fdatasync(opened.fileno())
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def uses_page_cache(file: Path) -> bool:
    """Whether reading it goes through the page cache. GPFS and ZFS have caches of their own, which stay unseen."""
    with file.open("rb", buffering=0) as opened:
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_RANDOM)  # Nothing is read ahead.
        opened.read(1)
        return cached_bytes(file) > 0
