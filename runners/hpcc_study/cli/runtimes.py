"""`runtimes`: list them, check one, or start a new one."""

from pathlib import Path
from typing import Annotated

import typer

from hpcc_study import invocation
from hpcc_study.cli.arguments import SiteOption
from hpcc_study.console import out
from hpcc_study.errors import InputError
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS

app = typer.Typer()


def _runtimes(incomplete: str) -> list[str]:
    from hpcc_study.config.runtime import known_runtimes

    return [name for name in known_runtimes() if name.startswith(incomplete)]


@app.callback(invoke_without_command=True)
def runtimes(context: typer.Context, site: SiteOption = None) -> None:
    """List the runtimes, each with its version, or why it cannot run here."""
    if context.invoked_subcommand:
        return
    from rich.table import Column, Table

    from hpcc_study.config.load import load_site
    from hpcc_study.config.runtime import known_runtimes
    from hpcc_study.doctor.software import runtime_findings

    findings = runtime_findings(known_runtimes(), load_site(site))
    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for finding in findings:
        table.add_row(finding.item, f"{finding.detail}\n{finding.fix}".strip())
    # The width is unlimited, so that a command in a fix stays on one line and can be pasted.
    for line in out.render_lines(table, out.options.update_width(10_000), pad=False):
        out.print("".join(part.text for part in line).rstrip())


@app.command()
def check(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Names or files.", autocompletion=_runtimes)
    ],
    site: SiteOption = None,
    timeout: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="Seconds after which a launch counts as hanging.")
    ] = 30,
    mpi: Annotated[bool, typer.Option(help="Try an MPI program, as most studies run.")] = True,
    ppn: Annotated[int, typer.Option(min=1, max=2, metavar="N", help="Processes on each node.")] = 2,
    gpu: Annotated[
        bool | None, typer.Option(help="Run a kernel on the GPU. Default: if the site file gives GPUs.")
    ] = None,
) -> None:
    """Launch a short probe through Slurm, and report item by item.

    It runs two ranks on each of two nodes, beside bare metal. 'sweep' starts with the same check, with MPI and with a
    second rank only if the study has them. Each failure names its likely fix, and makes the exit status 1.

    A runtime fails if it does not start or end, if a rank is outside its image, if the ranks form no single world, if
    the launch's folder is hidden or read-only, if CPU masks or threads differ from bare metal's, or if its glibc is
    too old for the host's MPI. Another MPI version or transport, or a lack of single-copy transfers, is a warning.
    """
    from hpcc_study.commands.runtimes_check import check_runtimes

    found = check_runtimes(names, site, timeout, mpi=mpi, ppn=ppn, gpu=gpu)
    for name, diagnosis in found.items():
        out.print("\n".join([f"{name}:", *map(str, diagnosis.findings)]))
    raise typer.Exit(int(any(diagnosis.failures for diagnosis in found.values())))


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The new runtime's name, or a path that ends in .toml.")],
) -> None:
    """Write a commented runtime file to start from."""
    from hpcc_study.store.files import write_text

    file = (
        Path(name)
        if name.endswith(".toml")
        else Path("definitions/runtimes") / f"{check_name(name, 'NAME')}.toml"
    )
    check_name(file.stem, "NAME")
    if file.exists():
        raise InputError(f"{file} exists already. Choose another name.")
    if (DEFINITIONS / "runtimes" / file.name).exists():
        raise InputError(
            f"'{file.stem}' is a shipped runtime. Choose another name; your file can 'extend' it."
        )
    write_text(file, (DEFINITIONS / "new-runtime.toml").read_text())
    out.print(f"Wrote {file}. Edit it, then run: {invocation.command('runtimes', 'check', name)}")
