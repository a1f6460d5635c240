"""Decrypt what a secure job wrote."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from hpcc_study.campaign.secure.folder import JobFolder, Record
from hpcc_study.campaign.secure.submit import queue_reason, report_outcome
from hpcc_study.campaign.secure.tools import Shell
from hpcc_study.campaign.secure.vault import Vault, fetch_client
from hpcc_study.config.load import LoadedSite
from hpcc_study.console import say, warn
from hpcc_study.errors import InputError, StudyError
from hpcc_study.executors.slurm.commands import Slurm

# A job that was killed leaves its tasks' /tmp among its output.
_COPY = 'shopt -s dotglob nullglob; for f in "$plain"/*; do '
_COPY += '[[ $f == "$plain"/.tmp-* ]] || cp -RP --preserve=mode,timestamps "$f" "$1" || exit; done'


def _may_still_run(folder: JobFolder, site: LoadedSite, record: Record) -> bool:
    with suppress(StudyError):
        if folder.job_id:
            slurm = Slurm(cluster=site.spec.option("clusters"), patience=0)
            return queue_reason(slurm, folder.job_id) is not None
    # With no Slurm to ask, only a job whose keys are in a site's Vault can have outlasted `submit`.
    return not folder.outcomes and time.time() < record.expiry if record.vault else folder.is_awaited


def fetch(folder: JobFolder, to: Path, site: LoadedSite) -> int:
    """Returns the exit status."""
    if to.resolve().is_relative_to(folder.path):
        raise InputError(
            f"--to: {to} is inside the job's folder, which the cluster shares. Choose a place outside it."
        )
    shell = Shell.at(site, submits=False)
    record = folder.record(shell)
    if to.exists():
        raise InputError(f"--to: {to} exists, and nothing is overwritten. Choose another folder.")
    if _may_still_run(folder, site, record):
        raise StudyError(f"The job of {folder.path} has not ended. Run this again when it has.")
    if record.vault:  # A job that never started has left its keys there.
        fetch_client(site.spec.cache)
        try:
            Vault(record.vault, record.authority).remove(record.path)
        except StudyError as error:
            warn(f"The job's keys may still be in Vault. {error}")
    to.mkdir(mode=0o700, parents=True)
    try:
        shell.in_volume(folder.path / "output", record.output_key, _COPY, to.absolute())
    except StudyError as error:
        shutil.rmtree(to)
        raise StudyError(
            f"The encrypted output is damaged or cannot be copied, so nothing was fetched.\n{error}"
        ) from None
    if any(to.iterdir()):
        say(f"The output is in {to}, in plain text.")
    else:
        to.rmdir()
        say("The job wrote nothing.")
    return report_outcome(folder)
