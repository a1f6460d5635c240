"""Compare, draw and render, in one R process."""

import tempfile
from pathlib import Path

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.publish import publish
from hpcc_study.analyse.rscript import run_r
from hpcc_study.errors import StudyError
from hpcc_study.resources import ROOT
from hpcc_study.store.folder import Results

SCRIPT = ROOT / "report" / "render.R"


def report(results: Results, options: Options) -> Path:
    """Write the comparisons, `figures/` and `report/`, and return the page. A failure leaves the old page."""
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch:
        run_r(SCRIPT, results, options, scratch)
        try:
            publish(Path(scratch), results.path)
        except OSError as error:
            raise StudyError(
                f"Cannot write the report in {results.path}: {error.strerror} ({error.filename}). "
                "No measurement was lost: mend that and run the command again."
            ) from None
    return results / "report" / "report.html"
