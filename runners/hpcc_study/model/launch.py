"""The launch contract: all that decides what one launch measures, as one frozen value."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from hpcc_study.model.cell import Cell
from hpcc_study.model.inside import Inside

# Values by kind and name, such as {"image of": {"my-runtime": "3f9a..."}}. No value holds a path.
Settings = dict[str, dict[str, Any]]

# The timed rounds of a launch. With "auto", the study's budget chooses them.
Rounds = int | Literal["auto"]

# A program that may be an image's has no hash of its own, since the image has one. This begins what stands for it.
GPU_USE = "HPCC_STUDY_GPU_USE"  # A launch that uses GPUs has this variable, for node/gpus.sh.
IN_IMAGE = "the image's "


def short_hash(*texts: str) -> str:
    return hashlib.sha256(
        "".join(f"{text}\0" for text in texts).encode(errors="surrogateescape")
    ).hexdigest()[:16]


def fingerprint(value: object) -> str:
    """It shows that a value changed without giving the value, which may be a secret."""
    return short_hash(repr(value))


@dataclass(frozen=True)
class Role:
    """Processes that run one program. An MPI benchmark has one role."""

    program: str  # the name of a program that the suite builds, or a path
    arguments: tuple[str, ...] = ()
    nodes: int = 0
    ppn: int = 0
    threads: int = 0
    cpu_masks: str = ""
    inputs: dict[str, str] = field(default_factory=dict)  # the text of the files in its working folder
    sha256: str = ""  # of the program; empty until it is built or found
    files: dict[str, str] = field(default_factory=dict)  # the hashes of the benchmark's `files`
    settings: dict[str, str] = field(default_factory=dict)  # those of [sweep.vary]

    @property
    def is_built_by_suite(self) -> bool:
        return "/" not in self.program and not self.sha256.startswith(IN_IMAGE)


@dataclass(frozen=True)
class RuntimeSpec:
    """How one process is started. The fields that default to None are known only after building."""

    name: str
    command: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)  # a fingerprint of each key that affects a measurement
    image: str | None = None  # the hash of its contents, or a registry reference
    version: str | None = None
    files: dict[str, str] | None = None  # the hashes of its scripts and preloaded libraries
    single_copy: bool | None = None
    launcher_flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class MpiMessages:
    """Regular expressions and advice for reading what an MPI and its launcher leave behind."""

    advice: str = ""
    no_world: str = ""
    no_single_copy: str = ""
    boilerplate: str = ""
    interruption: str = ""
    transport: str = ""
    transport_prefix: str = ""
    setting_prefix: str = ""


@dataclass(frozen=True)
class MpiSpec:
    name: str
    label: str
    version: str = ""
    launcher: tuple[str, ...] = ()
    rank_variables: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()  # the prefixes of the variables that a launch records
    messages: MpiMessages = MpiMessages()


@dataclass(frozen=True)
class Fixture:
    """Something that is set up around a launch, such as a private network."""

    kind: str
    name: str
    sha256: str


@dataclass(frozen=True)
class Expectations:
    """What the output and the record must show."""

    definition: dict[str, Any] | None = None  # the benchmark file's keys; None for one of HPCC's
    tuning: str = ""  # a fingerprint of the sweep's deck and block size
    preloaded: tuple[str, ...] = ()
    inside: Inside | None = None  # None without an image, and in formats 1 and 2


@dataclass(frozen=True)
class Process:
    """The command of one role, as the job starts it."""

    command: tuple[str, ...]
    name: str = ""  # This and the following are for a benchmark with several roles.
    node: int = 0
    ready: str = ""
    is_timed: bool = True


@dataclass(frozen=True)
class Start:
    """All that the job exports for a launch, or passes to its launcher."""

    kind: Literal["mpi", "plain", "roles"]
    processes: tuple[Process, ...]
    output: str  # the file that the benchmark's values are read from, if that is not its standard output
    node_cpus: int
    variables: dict[str, str]
    mpi_variables: dict[str, str]  # They may hold the placeholder {tmp}.
    mpi_options: tuple[str, ...]
    daemon_options: tuple[str, ...]  # of mpirun, for a runtime whose ranks a daemon starts
    cold_start: dict[str, Any] | None = None  # the fields of the job's ColdStart


class LaunchSpec(BaseModel):
    """The job stores it in the launch's folder, so that the launch can be judged and compared from there."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    format_version: int = 2  # Results formats 1 and 2 have specs of version 1.
    cell: Cell
    roles: tuple[Role, ...]
    runtime: RuntimeSpec
    mpi: MpiSpec | None = None
    fixtures: tuple[Fixture, ...] = ()
    expectations: Expectations = Expectations()
    shared: Settings = {}  # the keys of the site and the study that affect every launch
    rounds: Rounds | Literal["slices"] = 1  # as the study asks; a launch that cannot take turns has one
    start: Start | None = None  # None for an imported run, and in results formats 1 and 2

    @property
    def needs_proof(self) -> bool:
        """Whether the launch must show that it did the baseline's work in its own image. Earlier ones did not."""
        return self.format_version > 1

    @property
    def must_match_baseline(self) -> bool:
        """Whether its work is compared with the baseline's. The suite's own programs check theirs themselves."""
        is_ours = len(self.roles) == 1 and self.roles[0].is_built_by_suite
        return self.needs_proof and self.expectations.definition is not None and not is_ours

    @cached_property
    def settings(self) -> Settings:
        """All that two launches must share to count as repetitions of one measurement."""
        runtime, cell, definition = self.runtime, self.cell, self.expectations.definition or {}
        keys = {
            key: value.rpartition("/")[2] if key == "program" else value
            for key, value in definition.items()
            if key != "same_output"  # It may be set after measuring.
        }
        of_runtime = {
            "runtime": runtime.keys,
            "image of": runtime.image,
            "version of": runtime.version,
            "a file of": runtime.files,
            "single-copy transfers of": runtime.single_copy,
            "fixtures of": {f"{fixture.kind} {fixture.name}": fixture.sha256 for fixture in self.fixtures},
        }
        settings: Settings = {
            kind: {runtime.name: value} for kind, value in of_runtime.items() if value is not None
        }
        settings |= self.shared
        settings["benchmark"] = {cell.benchmark: {key: fingerprint(value) for key, value in keys.items()}}
        settings["deck of"] = {cell.name: self.expectations.tuning}
        settings["rounds of"] = {cell.name: self.rounds}
        layout = {
            key: fingerprint([getattr(role, key) for role in self.roles])
            for key in ("arguments", "cpu_masks", "inputs")
        }
        settings["cell"] = {cell.name: layout}
        for role in (role for role in self.roles if role.settings):
            settings["setting of"] = {cell.benchmark: role.settings}
        for role in (role for role in self.roles if role.sha256):
            if role.is_built_by_suite:
                settings.setdefault("program", {})[role.program] = role.sha256
                continue
            name = f"{cell.benchmark} under {runtime.name}"
            settings.setdefault("program of", {})[name] = role.sha256
            settings.setdefault("input of", {})[cell.benchmark] = role.files
        if self.mpi and self.mpi.version:
            settings["software"] = {self.mpi.label: self.mpi.version}
            settings["MPI setting"] = {"launcher": " ".join(self.mpi.launcher), "library": self.mpi.label}
            if self.start:  # Its other fields follow from the settings above.
                options = sorted(self.start.mpi_variables.items()), self.start.daemon_options
                settings["MPI setting of"] = {cell.name: fingerprint(options)}
        return settings

    @cached_property
    def identity(self) -> str:
        """A hash of the settings. The seed is left out: it orders the launches, and changes none of them."""
        study = {key: value for key, value in self.settings.get("study key", {}).items() if key != "seed"}
        return fingerprint(json.dumps(self.settings | {"study key": study}, sort_keys=True))
