"""Which cells need more blocks to reach the study's precision."""

import csv
import tempfile
from pathlib import Path
from typing import NamedTuple

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import SCRIPTS, run_r
from hpcc_study.errors import InputError
from hpcc_study.model.additions import count_key
from hpcc_study.model.cell import Cell
from hpcc_study.store.folder import Results


class Imprecise(NamedTuple):
    wanted: dict[str, int]  # the total blocks that each cell should have next, by `count_key`
    capped: list[str]  # the cells that have all the blocks they may


def imprecise_cells(results: Results) -> Imprecise:
    analysis = results.manifest().analysis
    if not analysis or analysis.precision is None:
        return Imprecise({}, [])
    if analysis.max_repetitions is None:
        raise InputError(f"The study in {results.path} sets 'precision'. Set 'max_repetitions' too.")
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        listing = Path(scratch) / "cells.csv"
        run_r(SCRIPTS / "precision.R", results, Options(), listing, for_people=False)
        rows = list(csv.DictReader(listing.read_text(encoding="utf-8").splitlines()))
    # Imported runs may not say their shape, and cannot be launched again.
    rows = [row for row in rows if row["nodes"] and row["ppn"] and row["threads"]]
    return Imprecise(
        {
            count_key(_cell(row).name, int(row["offset"])): int(row["blocks"])
            for row in rows
            if row["capped"] == "false"
        },
        [_cell(row).name for row in rows if row["capped"] == "true"],
    )


def _cell(row: dict[str, str]) -> Cell:
    nodes, ppn, threads, size = (int(row[column] or 0) for column in ("nodes", "ppn", "threads", "size"))
    return Cell(row["benchmark"], nodes, ppn, threads, row["threading"], size)
