"""`init`, `doctor` and `schema`: getting a site ready."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.cli.arguments import SiteOption, StudyArgument
from hpcc_study.console import out


class Kind(StrEnum):
    study = "study"
    site = "site"
    runtime = "runtime"
    benchmark = "benchmark"
    mpi = "mpi"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the files.")] = Path(),
    partition: Annotated[
        str | None, typer.Option(help="The partition to describe. Default: Slurm's.")
    ] = None,
) -> None:
    """Write a commented study.toml, and a site.toml for the cluster that this runs on."""
    from hpcc_study.campaign.starter import write_starter_files

    study, site = write_starter_files(folder, partition)
    out.print(f"Wrote {study} and {site}. Edit them, then run:")
    for command in ("doctor", "plan", "sweep"):
        out.print(f"  hpcc-study {command} {study} --site {site}")


def doctor(study: StudyArgument = "quick", site: SiteOption = None) -> None:
    """Check a site, with a fix for each failure. Builds, installs and submits nothing."""
    from hpcc_study.campaign.doctor import examine

    failed = False
    for finding in examine(study, site):
        out.print(str(finding))
        failed |= finding.level == "FAILED"
    raise typer.Exit(int(failed))


def schema(kind: Annotated[Kind, typer.Argument(help="The kind of file.")]) -> None:
    """Print the JSON Schema of a kind of file, for editors and validators."""
    from hpcc_study.config.mpi import MpiFile
    from hpcc_study.config.runtime import RuntimeFile
    from hpcc_study.config.site import Site
    from hpcc_study.config.source import Model
    from hpcc_study.config.study import Study
    from hpcc_study.workloads.file import BenchmarkFile

    models: dict[Kind, type[Model]] = {
        Kind.study: Study,
        Kind.site: Site,
        Kind.runtime: RuntimeFile,
        Kind.benchmark: BenchmarkFile,
        Kind.mpi: MpiFile,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | models[kind].model_json_schema(), indent=1))
