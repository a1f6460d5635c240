"""Choose what to search: for each runtime and benchmark with something to explain, one cell and its metric."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from hpcc_study.analyse.compare import compare
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.verdicts import Verdict, Verdicts
from hpcc_study.collect.survey import Survey
from hpcc_study.model.cell import Cell
from hpcc_study.model.outcome import Launch
from hpcc_study.store.folder import Results
from hpcc_study.store.outputs import Outputs

_START_SECONDS = 0.5  # of a launch that ran in slices, which does not measure its start


@dataclass(frozen=True)
class Target:
    runtime: str
    baseline: str
    cell: Cell
    about: Literal["time", "output"]
    seconds: tuple[float, float]  # of one whole launch under the runtime, and under the baseline
    metric: str = "elapsed_s"
    overhead_pct: float = 0

    def __str__(self) -> str:
        what = "is slower" if self.about == "time" else "gives other results"
        return f"why {self.runtime} {what} on {self.cell.benchmark}"


def read_verdicts(results: Results) -> Verdicts:
    """Return the study's verdicts, and write none to its folder."""
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        compare(results, Options(), outputs := Outputs(Path(scratch)))
        return Verdicts.read(outputs)


def is_worth_a_search(pooled: Verdict) -> bool:
    """A gap that is only too uncertain counts as well, since the search measures it again."""
    if pooled["control"]:
        return False
    may_be_slower = (
        pooled["verdict"] == "inconclusive" and (pooled["overhead_pct"] or 0) > 100 * pooled["margin"]
    )
    return bool(pooled["verdict"] == "slower" or pooled["cells_slower"] or may_be_slower)


def _whole_seconds(launch: Launch) -> float:
    values = launch.outcome.values
    if "elapsed_s" not in values:  # It did other work.
        return launch.wall or 0
    return values["elapsed_s"] + values.get("launch_s", _START_SECONDS)


def _seconds(state: Survey, cell: Cell, sides: Sequence[str]) -> tuple[float, float]:
    launches = [launch for block, launch in state.valid() if block.cell == cell]
    own, base = (fmean([_whole_seconds(x) for x in launches if x.runtime == side] or [0]) for side in sides)
    return own, base


def _cost(target: Target) -> float:
    return target.cell.nodes * sum(target.seconds)


def _telling(targets: Sequence[tuple[Target, Verdict]]) -> Target:
    """Return the cheapest cell of those whose gap is at least half as clear as the clearest."""
    bounds = [row["ci_low_pct"] or 0 for _, row in targets]
    if max(bounds) <= 0:
        return max((target for target, _ in targets), key=lambda target: target.overhead_pct)
    clear = [target for (target, _), bound in zip(targets, bounds, strict=True) if bound >= max(bounds) / 2]
    return min(clear, key=_cost)


def _slower(state: Survey, verdicts: Verdicts) -> Iterator[Target]:
    cells = {block.cell.name: block.cell for block, _ in state.valid()}
    for pooled in filter(is_worth_a_search, verdicts.summary):
        sides, found = (pooled["runtime"], pooled["baseline"]), []
        for row in verdicts.comparisons:
            is_of_it = all(row[key] == pooled[key] for key in ("benchmark", "runtime", "metric"))
            cell = cells.get(Cell(*(row[key] for key in Cell._fields)).name)
            if is_of_it and cell and row["overhead_pct"] is not None:
                seconds = _seconds(state, cell, sides)
                found.append((Target(*sides, cell, "time", seconds, row["metric"], row["overhead_pct"]), row))
        if found:
            yield _telling(found)


def _other_results(state: Survey, baseline: str) -> Iterator[Target]:
    found: dict[tuple[str, str], list[Target]] = {}
    for runtime, cell in dict.fromkeys((x.runtime, b.cell) for b, x in state.valid() if x.did_other_work):
        target = Target(runtime, baseline, cell, "output", _seconds(state, cell, (runtime, baseline)))
        found.setdefault((runtime, cell.benchmark), []).append(target)
    return (min(targets, key=_cost) for targets in found.values())


def targets_of(state: Survey, verdicts: Verdicts, baseline: str) -> list[Target]:
    """Other results come before a gap in time, which means little while the work differs."""
    targets = [*_slower(state, verdicts), *_other_results(state, baseline)]
    # A cold start has its steps, and a search would start each image warm.
    cold = {block.cell.benchmark for block, x in state.valid() if "cold_start_s" in x.outcome.values}
    targets = [target for target in targets if target.cell.benchmark not in cold]
    return list({(target.runtime, target.cell.benchmark): target for target in targets}.values())
