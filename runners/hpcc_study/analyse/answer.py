"""The answer that R wrote: a table of runtimes by benchmarks, and a sentence for each runtime."""

import json
from dataclasses import dataclass, field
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
    value: str = ""
    baseline_value: str = ""


@dataclass(frozen=True)
class Sentence:
    runtime: str
    text: str


@dataclass(frozen=True)
class Answer:
    """`lead` says why nothing could be compared, or is empty. `key` explains the table, and `notes` say what
    was not proved."""

    lead: str
    sentences: list[Sentence]
    table: list[Entry]
    key: str
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Answer":
        try:
            said = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise StudyError(f"Cannot read {path} ({error}). Run the command again.") from None
        sentences = [Sentence(**each) for each in said["sentences"]]
        table = [Entry(**each) for each in said["table"]]
        return cls(said["lead"], sentences, table, said["key"], said["notes"])
