"""What building found out, which completes the specs of a study's launches."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Program(NamedTuple):
    command: str  # the name of one of the suite's programs, or a path
    sha256: str


class RuntimeFacts(NamedTuple):
    image: str | None
    version: str
    files: dict[str, str]
    preloaded: tuple[str, ...]


@dataclass(frozen=True)
class BuildFacts:
    programs: dict[str, Program] = field(default_factory=dict)  # by the name of the benchmark
    runtimes: dict[str, RuntimeFacts] = field(default_factory=dict)
    relay: str = ""  # the path of the program that passes the turns on


NOT_BUILT = BuildFacts()
