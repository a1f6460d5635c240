"""What a plan will cost, for people and for scripts."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from hpcc_study import invocation
from hpcc_study.campaign.campaign import Campaign
from hpcc_study.campaign.measured_cost import block_costs
from hpcc_study.campaign.timing import precision_node_hours, scripts_for, timing_of
from hpcc_study.commands.footprint import expected_footprint
from hpcc_study.console import counted
from hpcc_study.model.budget import Budget
from hpcc_study.plan.expected import expected_seconds
from hpcc_study.plan.jobs import Script, too_long
from hpcc_study.plan.sizing import in_bytes
from hpcc_study.store.folder import PLAN

_MOST_LINES = 8
_MOST_CELLS = 80


def _rounded_up(node_hours: float) -> float:
    return ceil(round(100 * node_hours, 6)) / 100


def _pilot_seconds(campaign: Campaign, scripts: Sequence[Script], budget: Budget) -> float:
    """Guess what the blocks cost without which there is no verdict. A sliced cell can do without its further ones."""
    total, first = 0.0, campaign.study.spec.first_blocks
    for script in scripts:
        jobs = [
            [block for block in job if block.repetition <= max(first, block.planned.repetitions)]
            for job in script.jobs
        ]
        seconds = expected_seconds(replace(script, jobs=jobs), campaign.active_runtimes, {})
        total += budget.weight(script.nodes) * seconds
    return total


def _amounts(campaign: Campaign, scripts: Sequence[Script], warnings: list[str]) -> dict[str, Any]:
    measured = {name: cost.seconds for name, cost in block_costs(campaign.state, campaign.job_times).items()}
    seconds = [
        (script.nodes, expected_seconds(script, campaign.active_runtimes, measured)) for script in scripts
    ]
    expected = sum(nodes * each for nodes, each in seconds)
    if not campaign.ledger:
        further = precision_node_hours(campaign)
        return {
            "node_hours": _rounded_up(sum(script.node_hours for script in scripts) + further),
            "expected_node_hours": round(expected / 3600, 6),
            "precision_node_hours": _rounded_up(further),
            "budget": None,
        }
    left, spending = campaign.ledger.left, campaign.ledger.record
    nodes = [
        planned.cell.nodes / left.weight(planned.cell.nodes) for planned in campaign.cells.cells.values()
    ]
    if not measured and (pilot := _pilot_seconds(campaign, scripts, left)) > left.seconds:
        warnings.append(
            f"The pilot alone may need {left.show(pilot)}, and the budget has {left}. Raise it, or sweep fewer cells."
        )
    if len(campaign.runtimes) == 1:
        warnings.append(
            "One runtime gives no verdict to settle, so the study ends after its pilot. Add 'control'."
        )
    most = left.seconds if spending.is_open or scripts else 0
    likely = min(most, max(0, (spending.expected or spending.budget) - campaign.ledger.spent))
    if not spending.is_open:
        likely = min(most, sum(left.weight(nodes) * each for nodes, each in seconds))
    return {
        "node_hours": _rounded_up(most * max(nodes) / 3600),
        "expected_node_hours": round(likely * sum(nodes) / len(nodes) / 3600, 6),
        "precision_node_hours": 0,
        "budget": {"total": str(campaign.study.spec.budget), "left": str(left), "is_open": spending.is_open},
    }


def cost(campaign: Campaign) -> dict[str, Any]:
    blocks, cluster = campaign.to_run(), campaign.cluster
    scripts, timing = scripts_for(campaign, blocks), timing_of(campaign, blocks)
    planned = campaign.cells.cells
    warnings = list(campaign.cells.cautions)
    warnings += filter(None, [too_long(blocks, cluster, timing)])
    amounts = _amounts(campaign, scripts, warnings)
    written = expected_footprint(campaign, scripts, amounts["expected_node_hours"])
    return {
        "study": campaign.study.name,
        "results": str(campaign.results.path),
        "cluster": cluster.kind,
        "runtimes": [runtime.name for runtime in campaign.runtimes],
        "added_runtimes": [r.name for r in campaign.runtimes if r.name not in campaign.locked.offsets]
        if campaign.locked.blocks
        else [],
        "launches": sum(len(block.order) for block in campaign.blocks),
        "launches_to_run": sum(len(block.order) for block in blocks),
        "jobs": sum(len(script.jobs) for script in scripts),
        "files": round(written.files),
        "bytes": round(written.bytes),
        **amounts,
        "cells_measured": len(timing.observed),
        "node_memory_bytes": cluster.memory,
        "cells": [
            p.cell._asdict()
            | {
                "also": p.also,
                "rounds": p.turns.planned,
                "slices": p.turns.is_sliced,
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
        rounds = {1: "", "auto": "in turns"}.get(cell["rounds"], f"{cell['rounds']} rounds")
        turns = "in slices, where safe" if cell["slices"] else rounds
        notes = "; ".join(filter(None, (threading, turns, cell["derived"])))
        memory = cell["memory_per_node_bytes"]
        table.add_row(cell["benchmark"], *counts, in_bytes(memory) if memory else "unknown", notes)
    wide = console if console.is_terminal else Console(file=console.file, width=160, markup=False)
    wide.print(table)
    if (more := len(summary["cells"]) - _MOST_CELLS) > 0:
        console.print(f"... and {more:,} more cells: see {PLAN}, or the --json of 'plan'.")


def _some(lines: list[str], console: Console) -> None:
    for line in lines[:_MOST_LINES]:
        console.print(line)
    if len(lines) > _MOST_LINES:
        console.print(
            f"... and {len(lines) - _MOST_LINES:,} more. See: {invocation.on_study('plan', '--json')}"
        )


def _cost_lines(summary: dict[str, Any]) -> str:
    most, hours = f"at most {summary['node_hours']:,.2f} node-hours", summary["expected_node_hours"]
    expected = f"{hours:,.0f} node-hours" if hours >= 10 else f"{round(hours, 4):.2g} node-hours"
    if budget := summary["budget"]:
        left = f"The budget has {budget['left']} left of {budget['total']}, so the cost is {most}."
        if not budget["is_open"] and not summary["launches_to_run"]:
            return left
        if summary["cells_measured"]:
            return f"{left} Expect {expected}."
        return (
            f"{left} Those launches are its pilot, which decides the rest. Expect {expected}, or less if the "
            "verdicts settle early."
        )
    basis = "by the finished launches" if summary["cells_measured"] else "a rough guess"
    if further := summary["precision_node_hours"]:
        expected += " before the blocks that 'precision' adds"
        most += f", of which {further:,.2f} are for those blocks"
    return f"Expect {expected} ({basis}). The jobs' time limits allow {most}."


def print_cost(summary: dict[str, Any], console: Console) -> None:
    _some([f"Left out: {entry['cell']}: {entry['reason']}" for entry in summary["left_out"]], console)
    _some([f"Warning: {warning}" for warning in summary["warnings"]], console)
    if added := summary["added_runtimes"]:
        anew = " The budget counts anew for them." * bool(summary["budget"])
        console.print(f"Adding {', '.join(added)}, in new blocks beside the baseline and any control.{anew}")
    later = " with the budget's later stages" if summary["budget"] and summary["budget"]["is_open"] else ""
    where = {
        "slurm": "this machine's Slurm",
        "embedded": "an embedded cluster",
        "local": "this machine alone",
        "kubernetes": "Kubernetes",
        "elsewhere": "the site file's cluster",
    }
    console.print(
        f"Study {summary['study']} on {where[summary['cluster']]}: {counted(len(summary['cells']), 'cell')}, "
        f"{counted(len(summary['runtimes']), 'runtime')}, {counted(summary['launches'], 'launch')}.\n"
        f"To run: {counted(summary['launches_to_run'], 'launch')} in {counted(summary['jobs'], 'job')}, writing about "
        f"{summary['files']:,} files and {in_bytes(summary['bytes'])}{later}.\n{_cost_lines(summary)}"
    )
