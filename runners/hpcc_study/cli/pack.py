"""`pack`: one file for a site that has no network."""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from hpcc_study.cli.arguments import SiteOption, StudyArgument
from hpcc_study.console import out as stdout


def pack(
    study: StudyArgument,
    site: SiteOption = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="The file to write. Default: STUDY.pack.")
    ] = None,
) -> None:
    """Put a study and all that it needs in one file, for a site with no network.

    It holds the suite with Python and R, HPCC's source, the built images, the runtimes' tools that can be fetched,
    and the study's files and inputs. It holds the site file too, with any variables that it sets. Secrets and the
    folders under 'mounts' stay behind, and are listed.

    The site must have glibc 2.28 or newer, bash, coreutils and tar; a C compiler, make, MPI and a BLAS; and any other
    runtime's tool or benchmark's program. There, unpack it with: sh FILE [FOLDER]
    """
    from hpcc_study.commands.pack import pack_study
    from hpcc_study.plan.sizing import in_bytes

    file, needs = pack_study(study, site, out)
    stdout.print(f"Wrote {file} ({in_bytes(file.stat().st_size)}). The site must have: {', '.join(needs)}.")
    stdout.print(f"Copy it there, and run: sh {quote(file.name)}")
