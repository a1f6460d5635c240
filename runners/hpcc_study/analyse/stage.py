"""Ask the statistics where the next stage of a study should go."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import SCRIPTS, run_r
from hpcc_study.model.cell import Cell
from hpcc_study.store.folder import Results


class CellCost(NamedTuple):
    cell: Cell
    start_s: float  # to start and end a block's launches
    round_s: float  # for one turn of each
    rounds: int
    fixed: bool  # The number of rounds is not the budget's to choose.
    weight: int
    sustained_s: float = 0  # what sustained runs would add to a block


class NextBlocks(BaseModel):
    cell: str
    benchmark: str
    offset: int = 0  # of the addition whose blocks these are
    blocks: int
    rounds: int
    block_s: float
    followed: bool  # Its further blocks are to run sustained too.


class Outlook(BaseModel):
    benchmark: str
    runtime: str
    open: bool
    chance: float


class NextStage(BaseModel):
    """The R function next_stage describes these."""

    cells: list[NextBlocks] = []
    verdicts: list[Outlook] = []
    is_last: bool = True
    further_cost: float = 0
    to_settle: float = 0
    imprecise: list[str] = []
    capped: list[str] = []


def next_stage(results: Results, costs: Sequence[CellCost], **amounts: float) -> NextStage:
    if not costs:
        return NextStage()
    rows = [cost._asdict() | cost.cell._asdict() | {"cell": cost.cell.name} for cost in costs]
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        (file := Path(scratch) / "stage.json").write_text(json.dumps({"costs": rows, **amounts}))
        run_r(SCRIPTS / "stage.R", results, Options(), file, for_people=False)
        return NextStage.model_validate_json(file.read_bytes())
