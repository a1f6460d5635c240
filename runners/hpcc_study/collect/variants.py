"""Keep imported runs apart that share a cell and yet did not do the same thing."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hpcc_study.limits import MAX_NAME_LENGTH
from hpcc_study.model.launch import short_hash
from hpcc_study.model.warnings import WarningCode
from hpcc_study.workloads.formats.base import Layout, Reading

_ABSENT = "none"


class Run(NamedTuple):
    run_id: str
    runtime: str
    layout: Layout
    reading: Reading

    @property
    def cells(self) -> list[object]:
        return [(r.benchmark, r.size, self.reading.ranks, self.layout) for r in self.reading.results]


def _differing(own: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    return {key: own.get(key, _ABSENT) for key in {**own, **other} if own.get(key) != other.get(key)}


def _listed(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in settings.items())


def _rename(reading: Reading, settings: Mapping[str, str], taken: dict[str, Mapping[str, str]]) -> None:
    """`taken` has the settings of each name so far. Some differ only in characters that a name cannot hold."""
    words = (re.sub(r"[^\w.-]+", "", f"{key}.{value}", flags=re.ASCII) for key, value in settings.items())
    name = "+".join([reading.benchmark, *words])
    if taken.setdefault(name, settings) != settings:
        name += f"-{short_hash(_listed(settings))[:6]}"
    if len(name) > MAX_NAME_LENGTH:
        name = f"{name[: MAX_NAME_LENGTH - 7]}-{short_hash(name)[:6]}"
    reading.benchmark, reading.results = name, [result._replace(benchmark=name) for result in reading.results]
    if reading.row:
        reading.row = (f"{reading.row[0]} ({_listed(settings)})", *reading.row[1:])


def _compare(runs: Sequence[Run], kind: str, contested: set[object] | None) -> None:
    """The first run of a cell keeps the plain name, so that no later import renames it."""
    first: dict[object, Run] = {}
    names: dict[str, Mapping[str, str]] = {}
    for run in runs:
        cells = run.cells
        model = next((first[cell] for cell in cells if cell in first), run)
        for cell in cells:
            first.setdefault(cell, model)
        own, other = getattr(run.reading, kind), getattr(model.reading, kind)
        if not (found := _differing(own, other)):
            continue
        both = {"own": _listed(found), "run_id": model.run_id, "other": _listed(_differing(other, own))}
        if contested is None or contested.intersection(cells):
            _rename(run.reading, found, names)
            run.reading.warnings.append(WarningCode.KEPT_APART(**both, benchmark=run.reading.benchmark))
        else:
            run.reading.warnings.append(WarningCode.OTHER_SETTINGS(**both))


def keep_apart(runs: Sequence[Run]) -> None:
    """Other work always makes another benchmark. Other tuning does so where one runtime has several."""
    _compare(runs, "work", None)
    tunings = defaultdict(set)
    for run in runs:
        for cell in run.cells:
            tunings[cell, run.runtime].add(frozenset(run.reading.tuning.items()))
    _compare(runs, "tuning", {cell for (cell, _), seen in tunings.items() if len(seen) > 1})
