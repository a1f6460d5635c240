"""Refuse a change that would make a folder's old and new launches incomparable."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path

from hpcc_study.collect.survey import Survey
from hpcc_study.errors import InputError
from hpcc_study.model.launch import LaunchSpec, Settings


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
    blocks: dict[str, int] = field(default_factory=dict)  # the highest block of each cell
    planned_runtimes: Set[str] = frozenset()

    @classmethod
    def of(cls, folder: Path, in_manifest: Settings, state: Survey, queued: Set[str]) -> "LockedSettings":
        waiting = [state.blocks[key] for key in queued & state.blocks.keys()]
        used = [(block, runtime, "") for block in waiting for runtime in block.runtimes]
        used += [(block, launch.runtime, launch.identity) for block, launch in state.valid()]
        blocks: dict[str, int] = {}
        for block, _, _ in used:
            blocks[block.cell.name] = max(block.number, blocks.get(block.cell.name, 0))
        specs = {launch.identity: launch.spec for _, launch in state.valid() if launch.spec}
        return cls(
            folder,
            (in_manifest, merged(spec.settings for spec in specs.values())),
            {(block.cell.name, runtime): identity for block, runtime, identity in used},
            blocks,
            {runtime for block, _, _ in used for runtime in block.runtimes},
        )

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

    def check_plan(self, runtimes: list[str], counts: Mapping[str, int]) -> None:
        if not self.blocks:
            return
        if dropped := sorted({runtime for _, runtime in self.identities} - set(runtimes)):
            raise self.refusal(f"'{dropped[0]}' is no longer among the study's 'runtimes'")
        if added := sorted(set(runtimes) - self.planned_runtimes):
            raise self.refusal(
                f"'{added[0]}' is new in 'runtimes', and the finished blocks have no launch of it"
            )
        for name, highest in self.blocks.items():
            if name not in counts:
                raise self.refusal(
                    f"the study no longer has the cell {name} (see 'size', 'nodes', 'ppn', 'threads')"
                )
            if counts[name] < highest:
                raise self.refusal(
                    f"'repetitions' is {counts[name]}, but {name} has {highest} blocks already"
                )


def _difference(old: object, new: object) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        return "changed in " + ", ".join(
            sorted(f"'{key}'" for key in old | new if old.get(key) != new.get(key))
        )
    return f"was {old!r} and is now {new!r}"
