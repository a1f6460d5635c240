"""Runtimes that were added to a study after it had results. They run in blocks of their own."""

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

    @property
    def offsets(self) -> list[int]:
        return sorted({0, *self.added.values()})

    def offset_of(self, block: int) -> int:
        return max((offset for offset in self.added.values() if offset < block), default=0)

    def runtimes_at(self, offset: int) -> list[str]:
        """The runtimes that were added there, and the baseline and control that they are paired with."""
        shared = (*self.runtimes[:1], self.control)
        return [
            name
            for name in self.runtimes
            if (own := self.added.get(name, 0)) == offset or (name in shared and own < offset)
        ]

    def runtimes_of(self, block: int) -> list[str]:
        return self.runtimes_at(self.offset_of(block))


def count_key(cell_name: str, offset: int) -> str:
    """The name under which the number of a cell's blocks is kept."""
    return f"{cell_name}@{offset}" if offset else cell_name
