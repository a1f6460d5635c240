"""Refuse a change that would make a folder's old and new launches incomparable."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hpcc_study.collect.survey import Survey, valid_runs
from hpcc_study.errors import InputError
from hpcc_study.store.folder import Results

# For each kind of thing, what each one was when the folder's launches ran.
Identity = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Commitments:
    """What a folder is bound to: that which has a valid launch, or may get one from a job in the queue."""

    results: Results
    identity: Identity
    runtimes: set[str]
    blocks: dict[str, int]  # the highest block of each cell
    benchmarks: set[str]

    @classmethod
    def of(cls, results: Results, state: Survey, queued: set[str]) -> "Commitments":
        bound = [(block, run.runtime) for block, run in valid_runs(state)]
        bound += [(state[key], runtime) for key in queued & state.keys() for runtime in state[key].runtimes]
        blocks: dict[str, int] = {}
        for block, _ in bound:
            blocks[block.cell.name] = max(block.number, blocks.get(block.cell.name, 0))
        benchmarks = {block.cell.benchmark for block, _ in bound}
        return cls(
            results, results.manifest().get("identity", {}), {name for _, name in bound}, blocks, benchmarks
        )

    def _refuse(self, change: str) -> InputError:
        return InputError(
            f"{self.results.path} holds launches that would not be comparable with new ones: {change}. Undo the "
            "change, or start a new folder with --out (for make: RESULTS=)."
        )

    def check(self, new: Identity) -> None:
        if not self.blocks:
            return
        bound = dict.fromkeys(("runtime", "image of", "version of", "a file of"), self.runtimes)
        bound |= {"deck of": set(self.blocks), "benchmark": self.benchmarks}
        for kind, values in new.items():
            old = self.identity.get(kind, {})
            for name in sorted(bound.get(kind, set(values)) & old.keys() & values.keys()):
                if old[name] != values[name]:
                    raise self._refuse(f"{kind} '{name}' {_difference(old[name], values[name])}")

    def check_plan(self, runtimes: list[str], counts: Mapping[str, int]) -> None:
        if not self.blocks:
            return
        if dropped := sorted(self.runtimes - set(runtimes)):
            raise self._refuse(f"'{dropped[0]}' is no longer among the study's 'runtimes'")
        if added := sorted(set(runtimes) - self.identity.get("runtime", {}).keys()):
            raise self._refuse(
                f"'{added[0]}' is new in 'runtimes', and the finished blocks have no launch of it"
            )
        for name, highest in self.blocks.items():
            if name not in counts:
                raise self._refuse(
                    f"the study no longer has the cell {name} (see 'size', 'nodes', 'ppn', 'threads')"
                )
            if counts[name] < highest:
                raise self._refuse(
                    f"'repetitions' is {counts[name]}, but {name} has {highest} blocks already"
                )


def _difference(old: object, new: object) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        return "changed in " + ", ".join(
            sorted(f"'{key}'" for key in old | new if old.get(key) != new.get(key))
        )
    return f"was {old!r} and is now {new!r}"
