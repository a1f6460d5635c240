"""`init`, `doctor` and `schema`: getting a site ready."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcc_study import invocation
from hpcc_study.cli.arguments import OutOption, SiteOption, StudyArgument
from hpcc_study.console import out
from hpcc_study.errors import InputError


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
    """Write a commented study.toml, and a site.toml for the cluster that this runs on.

    It submits and overwrites nothing. The study runs all six HPCC benchmarks on bare metal and in containers, for 20
    minutes of job time and at most 2 node-hours. Where no Slurm can run, it is for the site 'local', and has 5
    minutes.

    The site file gets what was found by trying. Where mpicc or a threaded BLAS is missing, likely modules are tried,
    newest first; to choose an MPI, load it beforehand. The launcher is srun if mpirun does not work. An account, a
    QOS and other options are set if 'sbatch --test-only' refuses the jobs without them. If you have several accounts,
    check which one it chose.
    """
    from hpcc_study.commands.init import write_starter_files

    study, site = write_starter_files(folder, partition)
    out.print(f"Wrote {study} and {site}. Read them, then run:")
    for command in ("doctor", "plan", "sweep"):
        out.print(f"  {invocation.command(command, study, '--site', site)}")


def doctor(
    study: StudyArgument = "quick",
    site: SiteOption = None,
    folder: OutOption = None,
    probe: Annotated[
        bool, typer.Option("--probe", help="Also build the study, and try it on the nodes in a short job.")
    ] = False,
    bundle: Annotated[
        bool, typer.Option("--bundle", help="Write hpcc-study-bundle.txt for a help desk, with no secrets.")
    ] = False,
) -> None:
    """Check a site, with a fix for each failure. Without --probe it builds, installs and submits nothing.

    It checks Slurm and its limits, each job header, the cache and results folders, the packages, modules, MPI and
    BLAS, each runtime's tool, R, and what the images' builds need. The exit status is 1 if a check fails.

    The job of --probe is the one with which 'sweep' starts. On at most two nodes it reads their shape, and starts a
    few ranks under each runtime, with srun if mpirun starts none. Each launch may take 60 s, or the study's timeout
    up to 5 minutes. Its files go in results/.probe. Plans for new folders use that shape and launcher from then on.

    The bundle holds the findings, versions and limits, the keys of the study and the site, the newest job's script
    and log, and up to five failed checks and launches. It leaves out comments, secrets, --mail-user, --comment,
    --export, and the values of variables other than paths and those of Slurm, MPI and modules. A value of under 8
    characters stays unless its name suggests a secret, as do user, account and node names. Read it before you send
    it.
    """
    from hpcc_study.doctor import examine
    from hpcc_study.doctor.bundle import BUNDLE, write_bundle
    from hpcc_study.study.loading import load_study, results_of, site_of

    try:
        site_of(loaded := load_study(study), site)
    except InputError as error:
        unwritten = "\nNo bundle was written, as secrets cannot be taken out of files that do not load."
        raise InputError(f"{error}{unwritten * bundle}") from None
    results, findings = results_of(loaded, folder), []
    for finding in examine.examine(study, site, results, will_probe=probe):
        out.print(str(finding))
        findings.append(finding)
    if probe and any(finding.level == "FAILED" for finding in findings):
        out.print("No job was submitted. Fix those failures first.")
    elif probe:
        for finding in examine.probe(study, site, results):
            out.print(str(finding))
            findings.append(finding)
    if bundle:
        write_bundle(study, site, findings, [results, examine.probe_folder(results)])
        out.print(f"Wrote {BUNDLE}. Read it before you send it: it names you, your account and your folders.")
    raise typer.Exit(int(any(finding.level == "FAILED" for finding in findings)))


def schema(kind: Annotated[Kind, typer.Argument(help=f"The kind of file: {', '.join(Kind)}.")]) -> None:
    """Print the JSON Schema of a kind of file, for editors and validators.

    It covers keys and types. An editor that uses Taplo finds it by a file's first line, such as: #:schema
    ./site.schema.json
    """
    from hpcc_study.config.mpi import MpiFile
    from hpcc_study.config.runtime_keys import RuntimeFile
    from hpcc_study.config.site import Site
    from hpcc_study.config.source import Model
    from hpcc_study.config.study import Study
    from hpcc_study.workloads.file_keys import BenchmarkFile

    models: dict[Kind, type[Model]] = {
        Kind.study: Study,
        Kind.site: Site,
        Kind.runtime: RuntimeFile,
        Kind.benchmark: BenchmarkFile,
        Kind.mpi: MpiFile,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | models[kind].model_json_schema(), indent=1))
