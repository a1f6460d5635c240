"""A results folder: its manifest and its lock."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcc_study import __version__
from hpcc_study.errors import InputError, StudyError
from hpcc_study.store.files import write_text

FORMAT_VERSION = 1

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Results:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def job_prefix(self) -> str:
        """Starts the name of each of this folder's jobs, which is how they are found in the queue."""
        return f"hpcc-{hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:8]}-"

    def script_file(self, name: str) -> Path:
        return self / f"slurm_scripts/{name}.sh"

    def blocks_file(self, name: str) -> Path:
        """The blocks of each job of a script."""
        return self / f"slurm_scripts/blocks/{name}.json"

    def input_file(self, cell_name: str, name: str) -> Path:
        return self / f"hpcc_configs/{cell_name}.{name}"

    def submitted(self) -> set[str]:
        """The names of the scripts that were handed to Slurm."""
        file = self / "logs/submitted.txt"
        return set(file.read_text().split()) if file.exists() else set()

    def manifest(self) -> Manifest:
        """The manifest; empty where the folder has none."""
        file = self / "manifest.json"
        try:
            manifest = json.loads(file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError) as error:
            raise InputError(f"{file} cannot be read ({error}). Restore it from a copy.") from None
        version = manifest.get("format_version") if isinstance(manifest, dict) else None
        if not isinstance(version, int):
            raise InputError(
                f"{file} has no 'format_version', so it is not a study's. Choose another folder."
            )
        if version > FORMAT_VERSION:
            raise InputError(
                f"{file} has format_version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade hpcc-study."
            )
        return dict(manifest)

    def update_manifest(self, **entries: object) -> None:
        manifest = {"format_version": FORMAT_VERSION} | self.manifest() | {"suite_version": __version__}
        write_text(self / "manifest.json", json.dumps(manifest | entries, indent=1) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The kernel drops the lock when its holder dies, however that happens."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            file = (self / ".lock").open("a")
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.path}: {error.strerror}. Choose another folder."
            ) from None
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"Another hpcc-study is already working in {self.path}. Wait for it, follow it with "
                    "'hpcc-study status', or stop it with 'hpcc-study cancel'."
                ) from None
            except OSError as error:
                raise StudyError(
                    f"The file system of {self.path} offers no locks ({error.strerror}). Put the results on "
                    "one that does, such as your home folder or Lustre mounted with 'flock'."
                ) from None
            yield

    def busy(self) -> bool:
        """Whether a command holds the lock."""
        try:
            with (self / ".lock").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False
