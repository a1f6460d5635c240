"""hpcc-study network set-up, check, status and shell"""

import json
from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.console import out

app = typer.Typer(no_args_is_help=True, help="Give each user a private network across their jobs and logins.")


@app.command("set-up")
def set_up(
    file: Annotated[Path, typer.Argument(help="The network's settings, in TOML.")],
    folder: Annotated[
        Path,
        typer.Option("--out", metavar="DIR", help="The folder to write. Every host needs it at this path."),
    ] = Path("/opt/hpcc-network"),
) -> None:
    """As root, write a folder with the programs, the key and the configuration. Nothing else is changed."""
    from hpcc_study.network import set_up as run

    out.print(run.set_up(file, folder.resolve()), end="")


@app.command()
def check() -> None:
    """As root, check this host's files, firewall, Slurm and sshd, and make a pod."""
    from hpcc_study.network import client

    findings = client.findings()
    for finding in findings:
        out.print(str(finding))
    raise typer.Exit(any(finding.fix for finding in findings))


@app.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List your pods, with their names and addresses. Root sees everyone's."""
    from hpcc_study.network import client

    rows = [
        {"name": p.name, "address": p.address, "node": p.node, "job": p.job or None} for p in client.pods()
    ]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif not rows:
        out.print("There are no pods.")
    else:
        lines = [[*rows[0]], *([str(value or "login") for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            out.print("  ".join(map(str.ljust, line, widths)).rstrip())


@app.command(context_settings={"allow_interspersed_args": False})
def shell(
    command: Annotated[
        list[str] | None, typer.Argument(help="A command to run there. Default: your shell.")
    ] = None,
) -> None:
    """Enter your network: your pod on a login node, or that of your most recent job on a compute node."""
    from hpcc_study.network import client

    client.enter(command or [])
