"""`benchmarks`: list them, try one, or start a new one."""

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


@app.callback(invoke_without_command=True)
def benchmarks(context: typer.Context) -> None:
    """List the benchmarks; try one, or start your own."""
    if context.invoked_subcommand:
        return
    from hpcc_study.workloads.catalog import known_benchmarks, load_benchmark

    names = known_benchmarks()
    for name in names:
        try:
            about = load_benchmark(name).label
        except InputError as error:
            about = f"its file is broken: {error}"
        out.print(f"{name:<{max(map(len, names))}}  {about}")


@app.command()
def check(
    name: Annotated[str, typer.Argument(help="A benchmark's name or file.")],
    runtime: Annotated[
        list[str] | None,
        typer.Option("--runtime", "-r", metavar="NAME", help="A runtime to run it under. Default: native."),
    ] = None,
    nodes: Annotated[int, typer.Option(min=1, metavar="N", help="Nodes of the launch.")] = 1,
    ppn: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Ranks on each node. Default: the fewest that it can use."),
    ] = None,
    size: Annotated[str | None, typer.Option(help="The value of {size}.")] = None,
    site: SiteOption = None,
    timeout: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="Seconds after which the launch is ended.")
    ] = 300,
) -> None:
    """Run it once through Slurm, and show its output and what each pattern matched."""
    from hpcc_study.commands.check_benchmark import check_benchmark

    reports = check_benchmark(name, runtime or ["native"], nodes, ppn, size, site, timeout)
    for report in reports:
        out.print(f"{report.title}:")
        out.print("\n".join([*(f"  | {line}" for line in report.output), *map(str, report.findings)]))
    raise typer.Exit(int(any(finding.level == "FAILED" for r in reports for finding in r.findings)))


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The new benchmark's name, or a path that ends in .toml.")],
) -> None:
    """Write a commented benchmark file to start from."""
    from hpcc_study.store.files import write_text
    from hpcc_study.workloads.catalog import known_benchmarks

    # It goes in the working folder, since its program and its files are found from where it is.
    file = Path(name if name.endswith(".toml") else f"{check_name(name, 'NAME')}.toml")
    if file.exists():
        raise InputError(f"{file} exists already. Choose another name.")
    if check_name(file.stem, "NAME") in known_benchmarks():
        raise InputError(
            f"There is a benchmark '{file.stem}' already. Choose another name; yours can 'extend' it."
        )
    write_text(file, (DEFINITIONS / "new-benchmark.toml").read_text())
    out.print(f"Wrote {file}. Edit it, then run: {invocation.command('benchmarks', 'check', file)}")
