"""Write a pack's file: runners/unpack.sh, followed by a tar archive that it unpacks."""

import hashlib
import os
import platform
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path
from shlex import quote

from hpcc_study.errors import StudyError
from hpcc_study.provision.conda import OLDEST_GLIBC
from hpcc_study.resources import ROOT

_OFFSET = 8192


def _first_lines(sha256: str) -> bytes:
    """The checksum covers all that follows these."""
    return f"#!/bin/sh\nsha256={sha256}\n".encode()


def _portable(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode |= 0o700 if member.isdir() else 0o600
    return member


def _unless_replaced(
    name: str, members: Mapping[str, Path]
) -> Callable[[tarfile.TarInfo], tarfile.TarInfo | None]:
    """A file that is a member by itself replaces the one of that path in a folder."""
    return lambda member: _portable(member) if member.name == name or member.name not in members else None


def write_pack(out: Path, study: str, members: Mapping[str, Path]) -> None:
    """`members` are files and folders, by their paths in the pack. It is written whole or not at all."""
    variables = {
        "study": study,
        "machine": f"{platform.system()} {platform.machine()}",
        "glibc": f"glibc {OLDEST_GLIBC}",
        "offset": str(_OFFSET),
    }
    script = "".join(f"{name}={quote(value)}\n" for name, value in variables.items())
    script += (ROOT / "runners/unpack.sh").read_text().partition("\n")[2]
    blank = _first_lines("0" * 64)
    partial = out.with_name(f".{out.name}.{os.getpid()}.partial")
    try:
        with partial.open("w+b") as file:
            file.write((blank + script.encode()).ljust(_OFFSET, b"\n"))
            # Packages and most images are compressed already.
            with tarfile.open(fileobj=file, mode="w") as archive:
                for name, path in members.items():
                    archive.add(path.resolve(), name, filter=_unless_replaced(name, members))
            file.seek(len(blank))
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            file.seek(0)
            file.write(_first_lines(sha256))
        partial.replace(out)
    except OSError as error:
        raise StudyError(
            f"Cannot write the pack: {error.filename or out}: {error.strerror}. Fix that, or choose another --out."
        ) from None
    finally:
        partial.unlink(missing_ok=True)
