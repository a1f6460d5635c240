"""The state of a study: every planned launch against the folders that exist."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from hpcc_study.collect.jobs import job_end
from hpcc_study.collect.launch import Launch, judge, read_text
from hpcc_study.errors import InputError
from hpcc_study.store.folder import Results
from hpcc_study.store.launches import attempt_id, block_key, run_id, split_attempt
from hpcc_study.workloads.base import Benchmark, Cell, Outcome
from hpcc_study.workloads.catalog import stored_benchmark

_INPUT_OF = re.compile(r"(.+?-n\d+-p\d+-t\d+-s\d+)\.")


class Run(NamedTuple):
    run_id: str
    runtime: str
    attempt: int
    launch: Launch


@dataclass
class BlockState:
    cell: Cell
    benchmark: Benchmark
    number: int
    runtimes: list[str] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)  # of every attempt
    counted: int = 1  # the attempt that stands for the block

    @property
    def current(self) -> list[Run]:
        return [run for run in self.runs if run.attempt == self.counted]

    @property
    def finished(self) -> bool:
        return sum(run.launch.outcome.status == "ok" for run in self.runs) == len(self.runtimes)

    @property
    def attempts(self) -> int:
        return len({run.attempt for run in self.runs if run.launch.outcome.status != "pending"})


Survey = dict[str, BlockState]


def valid_runs(blocks: Survey) -> Iterator[tuple[BlockState, Run]]:
    return (
        (block, run) for block in blocks.values() for run in block.runs if run.launch.outcome.status == "ok"
    )


def _names(results: Results, folder: str) -> list[str]:
    return os.listdir(results / folder) if (results / folder).is_dir() else []  # noqa: PTH208 (much faster)


def _read_plan(results: Results) -> Survey:
    stored = results.manifest().get("benchmarks", {})
    benchmark = cache(lambda name: stored_benchmark(name, stored))
    blocks: Survey = {}
    try:
        with (results / "plan.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = islice(csv.reader(file), 1, None)
            for _, number, runtime, name, nodes, ppn, threads, threading, size, *_ in rows:
                cell = Cell(name, int(nodes), int(ppn), int(threads), threading, int(size))
                if (key := block_key(cell.name, number)) not in blocks:
                    blocks[key] = BlockState(cell, benchmark(name), int(number))
                blocks[key].runtimes.append(runtime)
    except FileNotFoundError:
        raise InputError(
            f"{results.path} has no plan.csv. Give a folder that 'sweep' or 'plan' wrote."
        ) from None
    except (ValueError, OSError, csv.Error) as error:
        raise InputError(
            f"{results / 'plan.csv'} cannot be read ({error}). Delete it, and run 'hpcc-study plan' to write it again."
        ) from None
    return blocks


def survey(results: Results) -> Survey:
    blocks = _read_plan(results)
    attempts = defaultdict(set)
    for first, attempt in map(split_attempt, _names(results, "runs")):
        attempts[first].add(attempt)
    inputs = defaultdict(list)
    for name in _names(results, "hpcc_configs"):
        if cell := _INPUT_OF.match(name):
            inputs[cell[1]].append(name)

    @cache
    def given(cell: str) -> dict[str, str]:
        return {
            name[len(cell) + 1 :]: read_text(f"{results.path}/hpcc_configs/{name}") for name in inputs[cell]
        }

    ended = cache(partial(job_end, results))
    for key, block in blocks.items():
        firsts = {runtime: run_id(key, runtime) for runtime in block.runtimes}
        for attempt in sorted({n for first in firsts.values() for n in attempts.get(first, ())} or {1}):
            for runtime, first in firsts.items():
                name = attempt_id(first, attempt)
                launch = Launch(Outcome("pending"))
                if attempt in attempts.get(first, ()):
                    folder = f"{results.path}/runs/{name}"
                    launch = judge(folder, block.benchmark, block.cell, given(block.cell.name), ended)
                block.runs.append(Run(name, runtime, attempt, launch))
        _count_one_attempt(block)
    return blocks


def _valid(runs: Iterable[Run]) -> list[Run]:
    return [run for run in runs if run.launch.outcome.status == "ok"]


def _count_one_attempt(block: BlockState) -> None:
    """Launches are paired only within one allocation, so one attempt stands for the block, and no other counts."""
    together = defaultdict(list)
    for run in _valid(block.runs):
        together[run.attempt, run.launch.job_id].append(run)
    # The fullest; of whole ones the first, so that a result never changes, and of partial ones the latest.
    whole = [group for group in together.values() if len(group) == len(block.runtimes)]
    best = whole[0] if whole else max(reversed(together.values()), key=len, default=[])
    block.counted = best[0].attempt if best else block.runs[-1].attempt
    for run in (run for group in together.values() if group is not best for run in group):
        reason = f"not counted: attempt {block.counted} (job {best[0].launch.job_id}) stands for this block"
        run.launch.outcome = Outcome("incomplete", reason)
    block.runs = [r for r in block.runs if r.attempt == block.counted or r.launch.outcome.status != "pending"]
