"""`run`: compare one command line under several runtimes, with no file to write."""

from typing import Annotated

import typer

from hpcc_study import invocation
from hpcc_study.cli.arguments import BudgetOption, CheckOption, OutOption, SiteOption, YesOption
from hpcc_study.cli.sweep import carry_out
from hpcc_study.console import say
from hpcc_study.errors import InputError


def run(
    command: Annotated[
        list[str], typer.Argument(metavar="COMMAND...", help="One quoted line, or its words after --.")
    ],
    runtime: Annotated[
        list[str] | None,
        typer.Option(
            "--runtime", "-r", metavar="NAME", help="A runtime to compare with bare metal. Give any number."
        ),
    ] = None,
    image: Annotated[
        list[str] | None,
        typer.Option(
            help="An image with the command's software: a .sif, .def, Dockerfile, docker:// or oras:// reference, "
            "archive, .sqsh or folder."
        ),
    ] = None,
    file: Annotated[
        list[str] | None,
        typer.Option(help="An input that the command does not name. Those it names are found."),
    ] = None,
    mpi: Annotated[bool, typer.Option("--mpi", help="The command is one rank of an MPI program.")] = False,
    gpu: Annotated[
        bool, typer.Option("--gpu", help="The command uses GPUs, which each runtime must pass in.")
    ] = False,
    nodes: Annotated[int, typer.Option(min=1, metavar="N", help="Nodes of each launch.")] = 1,
    ppn: Annotated[int, typer.Option(min=1, metavar="N", help="Processes on each node.")] = 1,
    repetitions: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Launches under each runtime. Default: 10.")
    ] = None,
    budget: BudgetOption = None,
    margin: Annotated[
        str | None,
        typer.Option(metavar="PERCENT", help="The overhead that still counts as equivalent. Default: 5%."),
    ] = None,
    slices: Annotated[
        bool | None,
        typer.Option(help="Let the runtimes take turns in time slices. Default: wherever that is safe."),
    ] = None,
    timeout: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="The longest that one run may take, such as 20m. Give it for runs of over 3m.",
        ),
    ] = None,
    any_output: Annotated[
        bool, typer.Option("--any-output", help="Accept that the runtimes print or write different things.")
    ] = False,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain", help="Then find the cause of any gap, as 'explain --test' does, with its own budget."
        ),
    ] = False,
    name: Annotated[str | None, typer.Option(help="The name of the files. Default: the program's.")] = None,
    site: SiteOption = None,
    out: OutOption = None,
    yes: YesOption = False,
    check: CheckOption = True,
    report: Annotated[bool, typer.Option(help="End with the comparison and the report.")] = True,
) -> None:
    """Compare a command on bare metal and in containers, and leave the study file for next time.

    It writes NAME.toml (the benchmark), NAME-study.toml and, for each image, a runtime file in-IMAGE.toml. In a later
    call, a flag such as --margin or --budget changes its key there. A changed command needs another --name.

    Each launch has an empty working folder, and gets the files below the current folder that the command names. A
    line with |, >, $ or the like goes to sh -c.

    With no --image and no --runtime it uses a bare image, which suits a compiled program. A script needs an image
    with its interpreter.
    """
    from hpcc_study.analyse.options import parse_margin
    from hpcc_study.campaign.opening import new_campaign
    from hpcc_study.commands.run import OneCommand, write_study
    from hpcc_study.secrets.marks import names_in
    from hpcc_study.store.files import read_raw
    from hpcc_study.study.loading import check_programs

    lists = runtime or (), image or (), file or ()
    share = None if margin is None else parse_margin(margin)
    if share is not None and not 0 < share < 1:
        raise InputError(f"--margin must be above 0 and below 100%, not {margin}. The usual one is 5%.")
    asked = OneCommand(
        command,
        name,
        *lists,
        mpi,
        nodes,
        ppn,
        repetitions,
        budget,
        timeout,
        any_output,
        site,
        share,
        slices,
        gpu,
    )
    study, new = write_study(asked)
    invocation.remember("study", study)
    try:
        campaign = new_campaign(str(study), site, out, planning_only=False)
        check_programs(campaign.study, campaign.site)
    except InputError:  # Files with a mistake in them would stand in the way of the corrected command.
        for written in new:
            written.unlink()
        raise
    if new:
        say(
            f"Wrote {', '.join(map(str, new))}. To repeat or extend this, edit them and run: {invocation.on_study('sweep')}"
        )
        if names := names_in([read_raw(file) for file in new]):
            say(
                f"They hold no secret. For another results folder than this one, export {', '.join(names)} first."
            )
    carry_out(str(study), site, out, budget, yes=yes, check=check, report=report, explain=explain)
