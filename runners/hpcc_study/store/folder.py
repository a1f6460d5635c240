"""A results folder: its layout, its manifest and its lock."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from hpcc_study import __version__, invocation
from hpcc_study.errors import InputError, StudyError
from hpcc_study.model.manifest import FORMAT_VERSION, Manifest
from hpcc_study.store.files import is_locked, read_raw, write_text
from hpcc_study.store.migrations import migrated

MANIFEST = "manifest.json"
STUDY = "study.toml"
PLAN = "plan.csv"
RUNS = "runs.csv"
MEASUREMENTS = "measurements.csv"
ROUNDS = "rounds.csv"
SUSTAINED = "sustained.csv"
ENVIRONMENT = "environment.csv"
RESOURCES = "resources.csv"
DIFFERENCES = "differences.csv"
PROCESSES = "processes.csv"
TRACES = "traces.csv"
SEARCHES = "searches.csv"
SWITCHES = "switches.csv"
EXPERIMENTS = "experiments.csv"
OF_SEARCHES = (SEARCHES, SWITCHES, EXPERIMENTS, TRACES)
METRICS = "metrics.csv"
BENCHMARKS = "benchmarks.csv"
LAUNCHES = "runs"
CHECKS = "checks"
LOGS = "logs"
SCRIPTS = "slurm_scripts"
MANIFESTS = "kubernetes"
INPUTS = "hpcc_configs"
DEFINITIONS = "stored_definitions"
_SEARCH = "explain/search"

_OVERWRITTEN = (
    PLAN,
    RUNS,
    MEASUREMENTS,
    ROUNDS,
    SUSTAINED,
    LAUNCHES,
    SCRIPTS,
    INPUTS,
    DEFINITIONS,
    "figures",
    "report",
)


@dataclass(frozen=True)
class Results:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def search(self) -> "SearchFolder":
        return SearchFolder(self.path / _SEARCH, self)

    @property
    def job_prefix(self) -> str:
        """The start of the name of each of this folder's jobs, by which they are found in the queue."""
        return f"hpcc-{hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()[:8]}-"

    @property
    def cancel_request(self) -> Path:
        """While this file exists, a running sweep cancels its jobs and submits no more."""
        return self / ".cancel"

    @property
    def is_sweep(self) -> bool:
        manifest = self.manifest()
        return manifest.identity is not None and not manifest.is_export

    @property
    def lost_manifest(self) -> bool:
        """Whether a sweep wrote this folder, and its manifest is gone."""
        if os.path.lexists(self / MANIFEST) or not (self / STUDY).is_file():
            return False
        return (self / DEFINITIONS).is_dir() or read_raw(self / PLAN).startswith("run_id,block,runtime,")

    def study_command(self, name: str) -> str:
        """Return a command for the study that the folder stores."""
        return invocation.command(name, self / STUDY, "--out", self.path)

    def manifest_advice(self) -> str:
        again = self.study_command("plan")
        return "Restore it from a copy" + (
            f", or write it again with: {again}" if self.lost_manifest else "."
        )

    def foreign_file(self) -> str | None:
        """A file that a sweep would overwrite, in a folder that no sweep wrote."""
        if self.is_sweep or self.lost_manifest:
            return None
        return next((name for name in _OVERWRITTEN if (self / name).exists()), None)

    def refuse_export(self) -> None:
        if self.manifest().is_export:
            raise InputError(
                f"{self.path} is an export, which has tables and no launches. Use the folder that it came from. "
                "'report', 'compare' and 'paper' work on an export."
            )

    def require(self) -> "Results":
        """Refuse a folder that holds no launches to judge."""
        if self.lost_manifest:
            raise InputError(f"{self / MANIFEST} is missing. {self.manifest_advice()}")
        self.refuse_export()
        if not (self / MANIFEST).exists() and not (self / LAUNCHES).is_dir():
            raise InputError(f"{self.path} is not a results folder. Give one that 'sweep' or 'plan' wrote.")
        return self

    def manifest(self) -> Manifest:
        """The manifest as this release reads it. It is empty where the folder has none."""
        return migrated(self._stored_manifest())

    def _stored_manifest(self) -> Manifest:
        file = self / MANIFEST
        fix = "Restore it from a copy." + " Without one, delete it and run the command again for advice." * (
            (self / STUDY).exists()
        )
        try:
            keys = json.loads(file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return Manifest(format_version=FORMAT_VERSION)
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} is damaged: it is not JSON ({error}). {fix}") from None
        version = keys.get("format_version") if isinstance(keys, dict) else None
        if not isinstance(version, int):
            raise InputError(f"{file} has no 'format_version', so it is damaged or not a study's. {fix}")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{file} has format_version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade hpcc-study."
            )
        try:
            return Manifest.model_validate(keys)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            raise InputError(f"{file} is damaged at the key '{key}': {problem['msg']}. {fix}") from None

    def update_manifest(self, **records: object) -> None:
        manifest = self._stored_manifest().model_copy(update=records)
        # A folder of an earlier format goes on naming the release that ran its launches.
        if manifest.format_version == FORMAT_VERSION:
            manifest = manifest.model_copy(update={"suite_version": __version__})
        write_text(self / MANIFEST, manifest.model_dump_json(indent=1, exclude_unset=True) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The kernel drops the lock when its holder dies, however that happens."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            file = (self.path / ".lock").open("a")
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.path}: {error.strerror}. Choose another folder."
            ) from None
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"Another hpcc-study is already working in {self.path}. Wait for it.\n"
                    f"To follow it: {invocation.command('status', self.path)}\n"
                    f"To stop it: {invocation.command('cancel', self.path)}"
                ) from None
            except OSError as error:
                raise StudyError(
                    f"The file system of {self.path} offers no locks ({error.strerror}). Put the results on "
                    "one that does, such as your home folder or Lustre mounted with 'flock'."
                ) from None
            yield

    def busy(self) -> bool:
        """Whether a command holds the lock."""
        return is_locked(self.path / ".lock")


@dataclass(frozen=True)
class SearchFolder(Results):
    """The jobs and launches of a study's searches for causes. It is laid out as the study's own folder is."""

    study: Results

    @property
    def job_prefix(self) -> str:
        """It begins with the study's, so that `status` and `cancel` find its job."""
        return f"{self.study.job_prefix}search-"

    def trace(self, cell: str, runtime: str) -> Path:
        return self / f"traces/{cell}-{runtime}.json"
