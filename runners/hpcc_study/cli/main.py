"""The `hpcc-study` command."""

import signal
import sys
from typing import Annotated

import typer

from hpcc_study import __version__
from hpcc_study.cli import (
    benchmarks,
    compare,
    explain,
    export,
    history,
    importing,
    network,
    pack,
    paper,
    plan,
    report,
    run,
    runtimes,
    secure,
    setup,
    status,
    sweep,
)
from hpcc_study.cli.help import use_plain_help
from hpcc_study.console import err
from hpcc_study.errors import StudyError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

for command in (sweep.sweep, run.run, plan.plan, plan.build, status.status, status.cancel, status.collect):
    app.command(rich_help_panel="Measure")(command)
app.command("import", rich_help_panel="Analyse")(importing.import_)
app.command(rich_help_panel="Analyse")(compare.compare)
app.command(rich_help_panel="Analyse")(explain.explain)
app.command(rich_help_panel="Analyse")(report.report)
app.command(rich_help_panel="Analyse")(paper.paper)
app.command(rich_help_panel="Analyse")(export.export)
app.command(rich_help_panel="Analyse")(history.history)
for helper in (setup.init, setup.doctor, pack.pack, setup.schema):
    app.command(rich_help_panel="Set up")(helper)
app.add_typer(secure.app, name="secure", rich_help_panel="Measure")
app.add_typer(network.app, name="network", rich_help_panel="Set up")
app.add_typer(runtimes.app, name="runtimes", rich_help_panel="Set up")
app.add_typer(benchmarks.app, name="benchmarks", rich_help_panel="Set up")


def _version(asked: bool) -> None:
    if asked:
        print(f"hpcc-study {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """What does this container runtime cost on my cluster, and how sure can I be?

    Exit status: 0 done, 1 some launch gave no valid result, a runtime did other work or a gate failed, 2 bad input.
    """


use_plain_help(app)


def main() -> None:
    # These signals end the command as Ctrl-C does, unless they are ignored, as under nohup.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="hpcc-study")
    except StudyError as error:
        err.print(f"Error: {error}", style="red")
        sys.exit(error.exit_status)
    except OSError as error:
        err.print(
            f"Error: {error.filename or 'system'}: {error.strerror}. Fix that and run the command again.",
            style="red",
        )
        sys.exit(1)
