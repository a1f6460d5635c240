"""Turn the measurements into the tables of verdicts."""

import tempfile
from pathlib import Path

from hpcc_study.analyse.answer import Answer
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.request import Request
from hpcc_study.analyse.rscript import SCRIPTS, run_r
from hpcc_study.store.folder import Results
from hpcc_study.store.outputs import Outputs


def compare(
    results: Results, options: Options, outputs: Outputs | None = None, request: Request | None = None
) -> tuple[Answer, bool]:
    """Write the tables, by default in the results folder. Return the answer, and whether they changed."""
    outputs = outputs or Outputs(results.path)

    def tables() -> list[bytes]:
        files = outputs.comparisons, outputs.summary, outputs.changes
        return [file.read_bytes() for file in files if file.is_file()]

    before = tables()
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        answer = Path(scratch) / outputs.answer.name
        against = [request.write(Path(scratch))] if request else []
        run_r(SCRIPTS / "compare.R", results, options, outputs.path.absolute(), answer, *against)
        return Answer.read(answer), tables() != before
