"""Decrypt what a secure job wrote."""

import fcntl
import os
import shutil
import tempfile
import time
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcc_study.config.load import LoadedSite
from hpcc_study.console import counted, say, warn
from hpcc_study.errors import InputError, StudyError
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.secure.folder import JobFolder, Record
from hpcc_study.secure.output import Copied, Listing, copy_output
from hpcc_study.secure.submit import queue_reason, report_outcome
from hpcc_study.secure.tools import Shell
from hpcc_study.secure.vault import Vault, fetch_client


def _may_still_run(folder: JobFolder, site: LoadedSite, record: Record) -> bool:
    with suppress(StudyError):
        if folder.job_id:
            slurm = Slurm(cluster=site.spec.option("clusters"), patience=0)
            return queue_reason(slurm, folder.job_id) is not None
    # With no Slurm to ask, only a job whose keys are in a site's Vault can have outlasted `submit`.
    return not folder.outcomes and time.time() < record.expiry if record.vault else folder.is_awaited


@contextmanager
def appearing_whole(to: Path) -> Iterator[Path]:
    """Give a hidden folder that becomes `to` at the end, unless it is empty. What a killed run left there is removed."""
    partial = to.with_name(f".{to.name}.partial")
    partial.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = os.open(partial, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StudyError(f"Another command is fetching into {to}. Wait for it.") from None
        except OSError:
            pass  # Not every file system has locks.
        os.fchmod(lock, 0o700)
        try:
            copy = partial / "output"
            shutil.rmtree(copy, ignore_errors=True)
            copy.mkdir(mode=0o700)
            yield copy
            if any(copy.iterdir()):
                copy.rename(to)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    finally:
        os.close(lock)


def _signed_listing(shell: Shell, plain: Path, record: Record) -> Listing | None:
    """Read the job's list of its output. There is none unless the job's own key has signed it."""
    if not record.verifying_key:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for name in ("list", "list.signature"):
                shutil.copyfile(plain / name, Path(scratch, name))
            verify = "openssl dgst -sha256 -verify /dev/stdin -signature list.signature list"
            shell.run(verify, secret=record.verifying_key, cwd=Path(scratch))
        except (OSError, StudyError):
            return None
        return Listing.parse(Path(scratch, "list").read_bytes())


def _decrypt(
    folder: JobFolder, to: Path, shell: Shell, record: Record
) -> tuple[Listing | None, Copied | None]:
    with (
        shell.mounted(
            folder.path / "output", record.output_key, b64decode(record.output_settings), "-ro"
        ) as plain,
        appearing_whole(to) as copy,
    ):
        listing = _signed_listing(shell, plain, record)
        # A job that has no key to sign with wrote straight into the volume.
        files = plain / "files" if record.verifying_key else plain
        if not listing and not os.access(files, os.F_OK):
            return None, None
        return listing, copy_output(files, copy, listing)


def _shown(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _report(to: Path, listing: Listing | None, copied: Copied) -> None:
    if to.exists():
        say(f"The output is in {to}, in plain text.")
    if not listing:
        warn(
            "The job left no signed list of its output: it was stopped, or the list is damaged. "
            "Files may be missing or cut, and nothing would show it."
        )
    for name in listing.refused if listing else ():
        warn(f"{_shown(name)}: several nodes tried to write it, so it has only what the first one wrote.")
    if copied.problems:
        warn(f"The encrypted output is damaged in {counted(len(copied.problems), 'place')}:")
        for name, problem in copied.problems.items():
            say(f"  {_shown(name)}: {problem}.")
        if (to / copied.damaged).exists():
            say(f"What could be read of those is in {to / copied.damaged}.")
    elif listing:
        say("All of it is as the job's signed list says.")


def fetch(folder: JobFolder, to: Path, site: LoadedSite) -> int:
    """Decrypt the output into `to`. Returns the exit status, which is 0 only for the whole output of a good job."""
    if to.resolve().is_relative_to(folder.path):
        raise InputError(
            f"--to: {to} is inside the job's folder, which the cluster shares. Choose a place outside it."
        )
    shell = Shell.at(site, submits=False)
    record = folder.record(shell)
    if os.path.lexists(to):
        raise InputError(f"--to: {to} exists, and nothing is overwritten. Choose another folder.")
    if _may_still_run(folder, site, record):
        raise StudyError(f"The job of {folder.path} has not ended. Run this again when it has.")
    if record.vault:  # A job that never started has left its keys there.
        fetch_client(site.spec.cache)
        try:
            Vault(record.vault, record.authority).remove(record.path)
        except StudyError as error:
            warn(f"The job's keys may still be in Vault. {error}")
    try:
        listing, copied = _decrypt(folder, to, shell, record)
    except OSError as error:
        raise StudyError(
            f"{to} cannot be written: {error.strerror}. Choose another place with --to."
        ) from None
    if copied:
        _report(to, listing, copied)
    else:
        say("There is no output: the job wrote nothing, or its folder 'output' is not whole.")
    report_outcome(folder)
    # Anyone can write outcome.txt, so only the signed list counts.
    return 0 if listing and copied and listing.status == 0 and not copied.problems else 1
