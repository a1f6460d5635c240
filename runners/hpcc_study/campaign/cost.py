"""What a plan will cost, for people and for scripts."""

from math import ceil
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from hpcc_study.campaign.campaign import Campaign
from hpcc_study.plan.jobs import too_long
from hpcc_study.plan.sizing import in_bytes
from hpcc_study.store.folder import PLAN

# These are its folder, its spec, the job's notes, its log and its record. Inputs and an output file add to them.
_FILES_PER_LAUNCH = 5
_FILES_PER_JOB = 2
_MOST_LINES = 8
_MOST_CELLS = 80


def cost(campaign: Campaign) -> dict[str, Any]:
    blocks, cluster = campaign.to_run(), campaign.cluster
    scripts, timing = campaign.pack(blocks), campaign.timing(blocks)
    planned = campaign.cells.cells
    samples = {p.cell.benchmark: p for p in planned.values()}
    inputs = {name: len(p.inputs()) for name, p in samples.items()}
    each = {name: _FILES_PER_LAUNCH + inputs[name] + bool(p.benchmark.output) for name, p in samples.items()}
    jobs = sum(len(script.jobs) for script in scripts)
    files = sum(len(block.order) * each[block.planned.cell.benchmark] for block in blocks)
    files += sum(inputs[p.cell.benchmark] + len(campaign.runtimes) for p in planned.values())
    warnings = list(campaign.cells.cautions)
    warnings += filter(None, [too_long(blocks, cluster, timing)])
    return {
        "study": campaign.study.name,
        "results": str(campaign.results.path),
        "cluster": cluster.kind,
        "runtimes": [runtime.name for runtime in campaign.runtimes],
        "launches": sum(len(block.order) for block in campaign.blocks),
        "launches_to_run": sum(len(block.order) for block in blocks),
        "jobs": jobs,
        "files": files + _FILES_PER_JOB * jobs + len(scripts),
        "node_hours": ceil(round(100 * sum(script.node_hours for script in scripts), 6)) / 100,
        "cells_measured": len(timing.observed),
        "node_memory_bytes": cluster.memory,
        "cells": [
            p.cell._asdict()
            | {
                "also": p.also,
                "overcommitted": p.placement.overcommitted,
                "memory_per_node_bytes": p.benchmark.memory_per_node(p.cell, p.tuning) or None,
                "derived": p.benchmark.derived(p.cell),
            }
            for p in planned.values()
        ],
        "left_out": [{"cell": what, "reason": why} for what, why in campaign.cells.left_out.items()],
        "warnings": warnings,
    }


def print_cells(summary: dict[str, Any], console: Console) -> None:
    numbers = (
        Column(name, justify="right", no_wrap=True)
        for name in ("nodes", "ppn", "threads", "size", "memory/node")
    )
    table = Table(
        Column("benchmark", no_wrap=True),
        *numbers,
        "threading; derived sizes",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        show_edge=False,
    )
    for cell in summary["cells"][:_MOST_CELLS]:
        threading = (
            " = ".join([cell["threading"], *cell["also"]]) + " (overcommitted)" * cell["overcommitted"]
        )
        counts = (f"{cell[key]:,}" for key in ("nodes", "ppn", "threads", "size"))
        notes = "; ".join(filter(None, (threading, cell["derived"])))
        memory = cell["memory_per_node_bytes"]
        table.add_row(cell["benchmark"], *counts, in_bytes(memory) if memory else "unknown", notes)
    wide = console if console.is_terminal else Console(file=console.file, width=160, markup=False)
    wide.print(table)
    if (more := len(summary["cells"]) - _MOST_CELLS) > 0:
        console.print(f"... and {more:,} more cells: see {PLAN}, or use --json.")


def _some(lines: list[str], console: Console) -> None:
    for line in lines[:_MOST_LINES]:
        console.print(line)
    if len(lines) > _MOST_LINES:
        console.print(f"... and {len(lines) - _MOST_LINES:,} more: see 'hpcc-study plan --json'.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("es" if noun.endswith("ch") else "s") * (number != 1)


def print_cost(summary: dict[str, Any], console: Console) -> None:
    _some([f"Left out: {entry['cell']}: {entry['reason']}" for entry in summary["left_out"]], console)
    _some([f"Warning: {warning}" for warning in summary["warnings"]], console)
    where = {
        "slurm": "this machine's Slurm",
        "embedded": "an embedded Slurm",
        "elsewhere": "the site file's cluster",
    }
    basis = "refined by finished launches" if summary["cells_measured"] else "by the jobs' time limits"
    console.print(
        f"Study {summary['study']} on {where[summary['cluster']]}: {_count(len(summary['cells']), 'cell')}, "
        f"{_count(len(summary['runtimes']), 'runtime')}, {_count(summary['launches'], 'launch')}.\n"
        f"To run: {_count(summary['launches_to_run'], 'launch')} in {_count(summary['jobs'], 'job')}, writing about "
        f"{summary['files']:,} files, for at most {summary['node_hours']:,.2f} node-hours ({basis})."
    )
