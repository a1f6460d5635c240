"""How blocks and launches are named. The job script builds the same names."""

import re
from typing import NamedTuple

from hpcc_study.model.cell import Cell

_RUN_ID = re.compile(r"(.+?)-n(\d+)-p(\d+)-t(\d+)-s(\d+)-b(\d+)-([^@]+)(?:@(\d+))?", re.ASCII)


class RunName(NamedTuple):
    cell: Cell  # A name does not tell the cell's threading, which is empty here.
    block: int
    runtime: str
    attempt: int


def block_key(cell_name: str, number: int | str) -> str:
    return f"{cell_name}-b{number}"


def run_id(block: str, runtime: str, attempt: int = 1) -> str:
    """A retry has a folder of its own. The @ is safe, since no runtime's name can hold one."""
    return f"{block}-{runtime}" if attempt == 1 else f"{block}-{runtime}@{attempt}"


def split_attempt(name: str) -> tuple[str, int]:
    first, _, attempt = name.partition("@")
    return (first, int(attempt)) if attempt.isdecimal() else (name, 1)


def parse_run_id(name: str) -> RunName | None:
    if not (found := _RUN_ID.fullmatch(name)):
        return None
    nodes, ppn, threads, size, block = map(int, found.groups()[1:6])
    return RunName(Cell(found[1], nodes, ppn, threads, "", size), block, found[7], int(found[8] or 1))
