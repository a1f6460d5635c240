"""Print a study's answer, and then write its report, which takes much longer."""

import re
from pathlib import Path

from hpcc_study import console
from hpcc_study.analyse.answer_table import print_answer
from hpcc_study.analyse.compare import compare
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.report import report
from hpcc_study.analyse.session import r_session, start_r_early
from hpcc_study.collect.pipeline import refreshed
from hpcc_study.commands.against import request_against
from hpcc_study.model.against import Against
from hpcc_study.provision.toolchain import output_of
from hpcc_study.provision.tools import rscript
from hpcc_study.store.folder import Results
from hpcc_study.store.outputs import Outputs


def _note_version_of_r(results: Results) -> None:
    command, env = rscript()
    if version := re.search(r"\d+\.[\d.]+", output_of([command, "--version"], env)):
        results.update_manifest(software=results.manifest().software | {"R": version[0]})


def earlier_study(outputs: Outputs) -> Against | None:
    """The study that the last report was set against, if it is still there."""
    against = outputs.last_against()
    if against and not Path(against.folder).is_dir():
        console.warn(f"{against.folder} is gone, so the report leaves out the changes since then.")
        return None
    return against


def renew_report(results: Results) -> None:
    """Put what a search has found in the folder's report, if it has one."""
    if not (outputs := Outputs(results.path)).page.exists():
        return
    console.say("Writing the report ...")
    with request_against(results, earlier_study(outputs), Options()) as request:
        page = report(results, Options(), outputs, request)
    console.say(f"Report: {page}\nBrief: {outputs.brief}")


def answer_and_report(
    results: Results,
    options: Options,
    outputs: Outputs,
    against: Against | None = None,
    *,
    read_only: bool = False,
    ends_a_sweep: bool = False,
) -> None:
    against = against or earlier_study(outputs)
    with r_session():
        start_r_early()
        with (
            refreshed(results, read_only=read_only) as current,
            request_against(current, against, options) as request,
        ):
            answer, _ = compare(current, options, outputs)
            print_answer(answer)
            console.say("\nWriting the report ...")
            if ends_a_sweep:
                _note_version_of_r(results)
            page = report(current, options, outputs, request)
    if against:
        outputs.note_against(against)
    console.out.print(f"Report: {page}\nBrief: {outputs.brief}")
