"""The answer that R wrote: a table of runtimes by benchmarks, and a sentence for each runtime."""

import json
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.errors import StudyError


@dataclass(frozen=True)
class Entry:
    runtime: str
    benchmark: str
    label: str
    overhead: str
    verdict: str
    mark: str


@dataclass(frozen=True)
class Sentence:
    runtime: str
    text: str


@dataclass(frozen=True)
class Answer:
    """`lead` says why nothing could be compared, and is otherwise empty. `key` explains the table."""

    lead: str
    sentences: list[Sentence]
    table: list[Entry]
    key: str

    @classmethod
    def read(cls, path: Path) -> "Answer":
        try:
            said = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise StudyError(f"Cannot read {path} ({error}). Run the command again.") from None
        sentences = [Sentence(**each) for each in said["sentences"]]
        return cls(said["lead"], sentences, [Entry(**each) for each in said["table"]], said["key"])
