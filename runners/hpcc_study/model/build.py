"""What building found out, which completes the specs of a study's launches."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Program(NamedTuple):
    command: str  # the name of one of the suite's programs, or a path
    sha256: str


class InputFiles(NamedTuple):
    folder: str  # in the cache
    hashes: dict[str, str]  # by the name in the working folder


class RuntimeFacts(NamedTuple):
    image: str | None
    version: str
    files: dict[str, str]
    preloaded: tuple[str, ...]
    programs: Mapping[str, Program] = {}  # by benchmark, for those that the site or the user provides
    witnesses: Mapping[str, str] = {}  # the stamps of a few of the image's files, by path


class ColdStartFacts(NamedTuple):
    plan: dict[str, Any]  # the fields of the job's ColdStart
    steps: str  # a fingerprint of what the runtime's file says


@dataclass(frozen=True)
class BuildFacts:
    programs: dict[str, Program] = field(default_factory=dict)  # the suite's own, by benchmark
    runtimes: dict[str, RuntimeFacts] = field(default_factory=dict)
    relay: str = ""  # the path of the program that passes the turns on
    key_file: str = ""  # for the HMACs of variables
    # It has every benchmark that the site or the user provides, even one with no files.
    files: dict[str, InputFiles] = field(default_factory=dict)
    python: str = ""  # the path of the job's interpreter, FOLDER/bin/python3; FOLDER may be copied anywhere
    # By benchmark, size and runtime.
    cold_starts: dict[tuple[str, int, str], ColdStartFacts] = field(default_factory=dict)


NOT_BUILT = BuildFacts()
