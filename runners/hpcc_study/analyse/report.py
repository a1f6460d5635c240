"""Compare, draw and render, in one R process."""

import tempfile
from pathlib import Path

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.request import Request
from hpcc_study.analyse.rscript import run_r
from hpcc_study.errors import StudyError
from hpcc_study.resources import ROOT
from hpcc_study.store.folder import Results
from hpcc_study.store.outputs import Outputs, publish

SCRIPT = ROOT / "report" / "render.R"


def report(
    results: Results, options: Options, outputs: Outputs | None = None, request: Request | None = None
) -> Path:
    """Write the tables, the figures and the report, and return the page. A failure leaves the old page."""
    outputs = outputs or Outputs(results.path)
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        rendered, against = Path(scratch) / "rendered", [request.write(Path(scratch))] if request else []
        run_r(SCRIPT, results, options, rendered, outputs.path.absolute(), *against)
        try:
            publish(rendered, outputs.path)
        except OSError as error:
            raise StudyError(
                f"Cannot write the report in {outputs.path}: {error.strerror} ({error.filename}). "
                "No measurement was lost: fix that and run the command again."
            ) from None
    return outputs.page
