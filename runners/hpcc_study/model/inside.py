"""What a process must see to prove that it runs in its image, and what it saw."""

from dataclasses import dataclass, field
from typing import NamedTuple

STAMPED_BYTES = 4096


def stamp(size: int, head: bytes) -> str:
    """Describe a file by its size and the FNV-1a hash of its first bytes, as native/record/process.h does."""
    value = 2166136261
    for byte in head[:STAMPED_BYTES]:
        value = (value ^ byte) * 16777619 % 2**32
    return f"{size}:{value:08x}"


@dataclass(frozen=True)
class Inside:
    """The proof that a launch owes."""

    has_own_root: bool = True  # False in a plain pod, where the job sees no root folder but the pod's.
    # The stamps of a few of the image's files, by path. It is empty if only the tool can read the image.
    witnesses: dict[str, str] = field(default_factory=dict)


class Root(NamedTuple):
    """What one process saw. A root folder is given as DEVICE:INODE."""

    of_node: str
    own: str
    stamps: tuple[str, ...]  # in the order of the witnesses' sorted paths
