"""Draw each runtime's overhead over many studies."""

import json
import tempfile
from pathlib import Path
from typing import Any

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.request import Request
from hpcc_study.analyse.rscript import run_r
from hpcc_study.resources import ROOT
from hpcc_study.store.outputs import HISTORY_LISTING, Outputs, publish

SCRIPT = ROOT / "report" / "history.R"


def history(request: Request, options: Options, outputs: Outputs) -> dict[str, Any]:
    """Write the tables, the figures and the page. The last study gives the baseline and alpha."""
    with tempfile.TemporaryDirectory(prefix="hpcc-study-") as name:
        scratch, latest = Path(name), request.studies[-1].results
        rendered, answer = scratch / "rendered", scratch / "answer.json"
        run_r(SCRIPT, latest, options, rendered, request.write(scratch), answer)
        publish(rendered, outputs.path, HISTORY_LISTING)
        return dict(json.loads(answer.read_bytes()))
