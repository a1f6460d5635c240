"""Write a study's figures and tables at the width of a paper's columns."""

import json
import re
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from hpcc_study import console
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import run_r
from hpcc_study.collect.pipeline import refreshed
from hpcc_study.commands.against import request_against
from hpcc_study.commands.report import earlier_study
from hpcc_study.errors import InputError
from hpcc_study.resources import ROOT
from hpcc_study.store.files import write_bytes
from hpcc_study.store.folder import Results
from hpcc_study.store.outputs import Outputs

_SCRIPT = ROOT / "report" / "paper.R"
_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1, "pt": 72.27}
_LEAST_INCHES, _MOST_INCHES = 2.5, 20
_MOST_LISTED = 12


def _inches(width: str) -> float:
    if not (found := re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(mm|cm|in|pt)\s*", width, re.ASCII)):
        raise InputError(f"--width cannot be {width!r}. Write a length, such as 85mm, 3.5in or 241pt.")
    inches = float(found[1]) / _PER_INCH[found[2]]
    if not _LEAST_INCHES <= inches <= _MOST_INCHES:
        raise InputError(f"--width {width} is out of range. Give {_LEAST_INCHES}in to {_MOST_INCHES}in.")
    return inches


@dataclass(frozen=True)
class Wishes:
    """No `names` means all. `width` is in inches, and takes the place of `columns`."""

    names: list[str]
    columns: int
    width: float | None
    grey: bool

    @classmethod
    def parse(cls, names: list[str], columns: int | None, width: str | None, *, grey: bool) -> Self:
        if columns is not None and width is not None:
            raise InputError("--columns and --width each set the width. Give one.")
        if columns not in (None, 1, 2):
            raise InputError(f"--columns cannot be {columns}. Give 1 or 2, or another width with --width.")
        return cls(names, columns or 1, None if width is None else _inches(width), grey)


def write_for_paper(results: Results, options: Options, wishes: Wishes, out: Path | None) -> None:
    against = earlier_study(Outputs(results.path))
    target = out or Outputs.prepare(results, None).paper
    with (
        tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch,
        refreshed(results, read_only=bool(out)) as current,
        request_against(current, against, options) as request,
    ):
        drawn, earlier = Path(scratch, "drawn"), [request.write(Path(scratch))] if request else []
        run_r(_SCRIPT, current, options, drawn, json.dumps(asdict(wishes)), *earlier)
        Outputs.prepare(results, target)
        names = sorted(file.name for file in drawn.iterdir())
        for name in names:
            write_bytes(target / name, [(drawn / name).read_bytes()])
    listed = ", ".join(names) if len(names) <= _MOST_LISTED else f"{len(names)} files"
    console.out.print(f"Wrote in {target}: {listed}")
