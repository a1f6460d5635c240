"""Refuse a change that would make a folder's old and new launches incomparable."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil, inf
from pathlib import Path

from hpcc_study.collect.survey import Survey
from hpcc_study.errors import InputError
from hpcc_study.model.additions import BLOCK_STEP, Additions, count_key, grouped
from hpcc_study.model.launch import LaunchSpec, Settings
from hpcc_study.model.manifest import Groups


class NotComparableError(InputError):
    """The folder holds launches that new ones could not be compared with."""


def merged(parts: Iterable[Settings]) -> Settings:
    total: Settings = {}
    for part in parts:
        for kind, values in part.items():
            total.setdefault(kind, {}).update(values)
    return total


@dataclass(frozen=True)
class LockedSettings:
    """What cannot change any more, because it has a valid launch or may get one from a job in the queue.

    The manifest and each launch's own spec both record it, so that no single lost file lets a change through.
    """

    folder: Path
    recorded: tuple[Settings, ...] = ()
    identities: dict[tuple[str, str], str] = field(default_factory=dict)  # by cell and runtime; may be empty
    blocks: dict[str, int] = field(default_factory=dict)  # how many each cell has, by `count_key`
    offsets: dict[str, int] = field(default_factory=dict)  # after which each runtime's blocks begin
    last_block: int = 0
    in_every_block: Set[str] = frozenset()
    groups: Groups = field(default_factory=Groups)

    @classmethod
    def of(cls, folder: Path, in_manifest: Settings, state: Survey, queued: Set[str]) -> "LockedSettings":
        waiting = [state.blocks[key] for key in queued & state.blocks.keys()]
        used = [(block, runtime, "") for block in waiting for runtime in block.runtimes]
        used += [(block, launch.runtime, launch.identity) for block, launch in state.valid()]
        in_order = sorted({id(block): block for block, _, _ in used}.values(), key=lambda block: block.number)
        offsets: dict[str, int] = {}
        blocks: dict[str, int] = {}
        for block in in_order:
            for runtime in block.runtimes:
                offsets.setdefault(runtime, (block.number - 1) // BLOCK_STEP * BLOCK_STEP)
            offset = max(offsets.values())
            blocks[count_key(block.cell.name, offset)] = block.number - offset
        specs = {launch.identity: launch.spec for _, launch in state.valid() if launch.spec}
        return cls(
            folder,
            (in_manifest, merged(spec.settings for spec in specs.values())),
            {(block.cell.name, runtime): identity for block, runtime, identity in used},
            blocks,
            offsets,
            in_order[-1].number if in_order else 0,
            {name for name in offsets if all(name in block.runtimes for block in in_order)},
        )

    @property
    def cells(self) -> set[str]:
        return {cell for cell, _ in self.identities}

    def additions(self, runtimes: Sequence[str], control: str | None) -> Additions:
        """Say which blocks each runtime is in. Those that have no place yet follow all the others."""
        known = self.offsets | self.groups.offsets if self.blocks else {}
        last = max([self.last_block, *(offset + 1 for offset in known.values())])
        new = [name for name in runtimes[1:] if name not in known]
        offsets = known | grouped(new, ceil(last / BLOCK_STEP) * BLOCK_STEP, self.groups.together)
        added = {name: offsets[name] for name in runtimes if offsets.get(name)}
        return Additions(runtimes, control, added, self.groups.together)

    def refusal(self, change: str, fix: str = "Undo the change") -> InputError:
        return NotComparableError(
            f"{self.folder} holds launches that would not be comparable with new ones: {change}. {fix}, or start "
            "a new folder with --out (for make: RESULTS=)."
        )

    def check(self, specs: Iterable[LaunchSpec], *, built: bool) -> None:
        """Before building, a spec lacks its programs and images, so only the other settings are compared."""
        used = [spec for spec in specs if (spec.cell.name, spec.runtime.name) in self.identities]
        for kind, values in merged(spec.settings for spec in used).items():
            for old in (recorded.get(kind, {}) for recorded in self.recorded):
                for name in sorted(name for name in old.keys() & values.keys() if old[name] != values[name]):
                    raise self.refusal(f"{kind} '{name}' {_difference(old[name], values[name])}")
        for spec in used if built else ():
            if self.identities[spec.cell.name, spec.runtime.name] not in ("", spec.identity):
                raise self.refusal(
                    f"something about {spec.cell.name} under '{spec.runtime.name}' has changed"
                )

    def check_plan(self, additions: Additions, counts: Mapping[int, Mapping[str, int]]) -> None:
        """`counts` has the blocks of each cell, by offset."""
        if not self.blocks:
            return
        if dropped := sorted({runtime for _, runtime in self.identities} - set(additions.runtimes)):
            raise self.refusal(f"'{dropped[0]}' is no longer among the study's 'runtimes'")
        if (baseline := additions.runtimes[0]) not in self.in_every_block:
            raise self.refusal(
                f"the first of 'runtimes' is the baseline, and some blocks have no launch of '{baseline}'",
                "Name it later in the list",
            )
        for name in sorted(self.cells - counts[0].keys()):
            raise self.refusal(
                f"the study no longer has the cell {name} (see 'size', 'nodes', 'ppn', 'threads')"
            )
        for offset, following in pairwise([*counts, inf]):
            for name, count in counts[int(offset)].items():
                if count < (highest := self.blocks.get(count_key(name, int(offset)), 0)):
                    raise self.refusal(f"'repetitions' is {count}, but {name} has {highest} blocks already")
                if offset + count > following:
                    raise self.refusal(
                        f"{name} would pass block {following:,}, which an added runtime's follow"
                    )


def _difference(old: object, new: object) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        return "changed in " + ", ".join(
            sorted(f"'{key}'" for key in old | new if old.get(key) != new.get(key))
        )
    return f"was {old!r} and is now {new!r}"
