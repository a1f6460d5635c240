"""hpcc-study history"""

import json
from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.analyse.options import Options
from hpcc_study.cli.arguments import JsonOption
from hpcc_study.cli.compare import AlphaOption, BaselineOption, SwingOption


def history(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results folders, in any order.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write.")] = Path("history"),
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", help="headline, all, or names with commas. Default: headline,launch_s."
        ),
    ] = None,
    swing: SwingOption = None,
    baseline: BaselineOption = None,
    alpha: AlphaOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw each runtime's overhead over time, mark where it changed, and say what differed there.

    It reads the folders as they were last collected, in the order of their first launches, or in the given order if
    one has no times. The latest gives the baseline and alpha. It writes history.html, figures/, history.csv and
    history_changes.csv.
    """
    from hpcc_study.analyse import history as run
    from hpcc_study.analyse.terminal import print_lines, wrapped
    from hpcc_study.commands.against import history_request
    from hpcc_study.console import say
    from hpcc_study.store.folder import Results
    from hpcc_study.store.outputs import Outputs

    # A pattern such as results/* also matches the history's own folder.
    request = history_request(
        [f for f in folders if f.resolve() != out.resolve() or not Outputs(f).history_page.exists()],
        metrics,
        swing,
    )
    outputs = Outputs.prepare(Results(out), out)
    found = run.history(request, Options(baseline, alpha), outputs)
    if as_json:
        typer.echo(json.dumps(found, indent=1))
        return
    say(f"History: {outputs.history_page}")
    texts = (f"{point['lead']} {point['text']}" for point in found["findings"])
    print_lines([line for text in texts for line in wrapped(text, hanging="  ")])
