"""Runtimes that run in blocks of their own.

They were added to a study after it had results, or no more launches can be alive on a node at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# An addition's blocks are numbered from just above a multiple of this, so that the earlier ones can still grow.
BLOCK_STEP = 10_000


@dataclass(frozen=True)
class Additions:
    """An *offset* is the number after which an addition's blocks begin. That of the study's first runtimes is 0."""

    runtimes: Sequence[str]  # with the baseline first
    control: str | None = None
    added: Mapping[str, int] = field(default_factory=dict)  # the offset of each added runtime
    together: int = 0  # the most launches of a block; 0 for any number

    @property
    def offsets(self) -> list[int]:
        return sorted({0, *self.added.values()})

    def offset_of(self, block: int) -> int:
        return max((offset for offset in self.added.values() if offset < block), default=0)

    def runtimes_at(self, offset: int) -> list[str]:
        """Return the runtimes that begin there, with the baseline, and with the control if it has room."""
        members = {*self.runtimes[:1], *(name for name in self.runtimes if self.added.get(name, 0) == offset)}
        has_room = not self.together or len(members) < self.together
        if self.control and has_room and self.added.get(self.control, 0) < offset:
            members.add(self.control)
        return [name for name in self.runtimes if name in members]

    def runtimes_of(self, block: int) -> list[str]:
        return self.runtimes_at(self.offset_of(block))


def grouped(runtimes: Sequence[str], first_offset: int, together: int) -> dict[str, int]:
    """Give each runtime an offset, so that no block has more than `together` launches with the baseline's."""
    if not together:
        return dict.fromkeys(runtimes, first_offset)
    return {name: first_offset + index // (together - 1) * BLOCK_STEP for index, name in enumerate(runtimes)}


def count_key(cell_name: str, offset: int) -> str:
    """The name under which the number of a cell's blocks is kept."""
    return f"{cell_name}@{offset}" if offset else cell_name
