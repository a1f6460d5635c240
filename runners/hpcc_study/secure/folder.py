"""A secure job's folder, which holds only ciphertext, and the record that its user keeps of it."""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from hpcc_study.errors import InputError
from hpcc_study.secure.tools import Shell, gpg_key, own_keys
from hpcc_study.store.files import is_locked, read_raw


class Record(BaseModel):
    """It is encrypted to the user's own key, and stays with that."""

    output_key: str
    path: str  # of the keys in Vault
    expiry: int
    vault: str = ""  # the site's server, if that holds the keys
    authority: str = ""
    verifying_key: str = ""  # the public half of the key with which the job signs the list of its output
    output_settings: str = ""  # the output's gocryptfs.conf in base64, without which nothing can be read


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def script(self) -> Path:
        return self.path / "job.sbatch"

    @property
    def environment(self) -> Path:
        """The variables that sbatch hands to Slurm, in place of the shell's."""
        return self.path / "environment"

    @property
    def job_id(self) -> str:
        return read_raw(self.path / "job-id.txt").strip()

    @property
    def outcomes(self) -> list[str]:
        """A line for each time that its script ran: the job's id, and what became of it."""
        return read_raw(self.path / "outcome.txt").splitlines()

    def _record_file(self) -> Path:
        if not re.fullmatch("[0-9a-f]{16}", name := read_raw(self.path / "name.txt").strip()):
            raise InputError(f"{self.path} is no secure job's folder. Name the --out of 'secure submit'.")
        return own_keys() / "jobs" / f"{name}.gpg"

    @contextmanager
    def awaited(self) -> Iterator[None]:
        """Show `fetch` that `submit` is still waiting, for as long as this process lives."""
        with self._record_file().open("r+b") as file:
            with suppress(OSError):  # Not every file system has locks.
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @property
    def is_awaited(self) -> bool:
        return is_locked(self._record_file())

    def keep_record(self, shell: Shell, record: Record) -> None:
        (file := self._record_file()).parent.mkdir(exist_ok=True)
        script = 'gpg_with "$1" --recipient-file "$1/public.gpg" --output "$2" --encrypt'
        shell.run(script, gpg_key(shell, "user"), file, secret=record.model_dump_json())

    def record(self, shell: Shell) -> Record:
        if not (file := self._record_file()).is_file():
            raise InputError(
                f"The key of {self.path} is not in {file.parent}. Fetch it where it was submitted."
            )
        return Record.model_validate_json(
            shell.run('gpg_with "$1" --decrypt "$2"', own_keys() / "user", file)
        )
