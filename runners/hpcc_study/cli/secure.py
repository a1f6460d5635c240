"""hpcc-study secure submit, fetch and key"""

from pathlib import Path
from typing import Annotated

import typer

from hpcc_study.cli.arguments import SiteOption
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_TOKEN_DAYS

app = typer.Typer(no_args_is_help=True, help="Run your own job with encrypted data, image and script.")


def _lifetime(text: str) -> int:
    from hpcc_study.config.values import parse_seconds

    try:
        seconds = parse_seconds(text)
    except ValueError as error:
        raise InputError(f"--lifetime: {error}") from None
    if seconds > MAX_TOKEN_DAYS * 86400:
        raise InputError(f"--lifetime: Vault's tokens last at most {MAX_TOKEN_DAYS} days. Give less.")
    return seconds


@app.command()
def submit(
    script: Annotated[Path, typer.Argument(help="The job script. Each task runs it, inside the image.")],
    image: Annotated[Path, typer.Option(metavar="FILE", help="A .sif file, or an image's folder.")],
    data: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="DIR", help="The folder that the job sees as /input. Links in it are followed."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The job's folder, which the nodes must see. Default: SCRIPT-job."),
    ] = None,
    lifetime: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="How long the token lasts. It must outlast the wait in the queue. Default: 24h, or Vault's limit.",
        ),
    ] = None,
    mpi: Annotated[str, typer.Option(metavar="PLUGIN", help="srun's --mpi, such as pmix.")] = "",
    site: SiteOption = None,
    submits: Annotated[
        bool,
        typer.Option(
            "--submit/--no-submit",
            help="With --no-submit and a site's Vault, you copy the folder to the cluster, and sbatch its job.sbatch there.",
        ),
    ] = True,
    wait: Annotated[bool, typer.Option("--wait", help="Return only when the job has ended.")] = False,
) -> None:
    """Encrypt the input, the image and the script, sign it, put the keys in Vault, and submit.

    The #SBATCH lines stay readable. A token can be spent once, so arrays and requeueing are refused. The job gets
    none of your shell's variables: set them in the script, or in the site's env table. Each node holds the encrypted
    image in memory, so allow for it in --mem. At its end the job reads and lists its output, so allow for that in
    --time.

    The job's folder holds ciphertext, the job's PATH in 'environment', slurm.log, outcome.txt, and each step's time
    in steps.txt. Without a site's Vault the command always waits, as its own Vault ends with it. With no Slurm, it
    starts the embedded one.
    """
    from hpcc_study.config.load import load_site
    from hpcc_study.secure import submit as run
    from hpcc_study.secure.folder import JobFolder

    folder = JobFolder((out or Path(f"{script.stem}-job")).absolute())
    seconds = None if lifetime is None else _lifetime(lifetime)
    job = run.SecureJob(script, image, data, folder, seconds, mpi, submits, wait)
    raise typer.Exit(run.submit(job, load_site(site)))


@app.command()
def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The job's folder.")],
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder for the plain text. Default: DIR-output, here."),
    ] = None,
    site: SiteOption = None,
) -> None:
    """Decrypt a job's output, check it against the job's signed list, and say how the job ended.

    It gives all that can be read, and names each file that is missing, cut, damaged or not on the list. What is left
    of those goes into DAMAGED/. A job that Slurm stopped has no list. The exit status is 0 only if the job's was, and
    its output is whole.

    The folder appears only when it is complete, so you may interrupt the command. It also removes any keys that the
    job never took from a site's Vault.
    """
    from hpcc_study.config.load import load_site
    from hpcc_study.secure import fetch as run
    from hpcc_study.secure.folder import JobFolder

    job = JobFolder(folder.resolve())
    raise typer.Exit(run.fetch(job, to or Path(f"{job.path.name}-output"), load_site(site)))


@app.command()
def key(site: SiteOption = None) -> None:
    """Print the path of your public key, which an administrator of the secure nodes must have."""
    from hpcc_study.config.load import load_site
    from hpcc_study.secure.tools import Shell, gpg_key

    typer.echo(gpg_key(Shell.at(load_site(site), submits=False), "user") / "public.gpg")
