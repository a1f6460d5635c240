"""Keep secrets out of all that R writes. A folder of format 1 or 2 may hold some, and so may any program's output."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hpcc_study.secrets.marks import Marker
from hpcc_study.secrets.rule import BETWEEN_WORDS, is_secret, without_secrets
from hpcc_study.secrets.toml_text import with_marks
from hpcc_study.store import folder
from hpcc_study.store.files import names_in, read_raw, table_text, write_text
from hpcc_study.store.folder import Results

_WITH_FREE_TEXT = (
    folder.RUNS,
    folder.ENVIRONMENT,
    folder.DIFFERENCES,
    folder.PROCESSES,
    folder.BENCHMARKS,
    *folder.OF_SEARCHES,
)
_FREE_TEXT = re.compile("[ =]|://")
_PLAIN = re.compile(r".{,5}|[a-z]{,11}|\d{,11}")  # Such a value may also be a part of a name or a number.


def _known_values(results: Results) -> Iterator[str]:
    yield from (value for name, value in os.environ.items() if is_secret(name, value))
    for file in [results / folder.STUDY, *(results / folder.DEFINITIONS).glob("*/*.toml")]:
        with_marks(read_raw(file), marker := Marker("stored", file))
        yield from marker.values


class Cleaner:
    def __init__(self, results: Results) -> None:
        known = {value for value in _known_values(results) if not _PLAIN.fullmatch(value)}
        self.known = sorted(known, key=lambda value: (-len(value), value))

    def values(self, text: str) -> str:
        """The replacements differ and are fit for names, since a varied value is a part of its benchmark's name."""
        for number, value in enumerate(self.known, 1):
            text = text.replace(value, f"removed-{number}")
        return text

    def finds_value(self, file: Path) -> bool:
        """Whether the file holds a known value. It is read in parts, as it may be very large."""
        known = [value.encode(errors="surrogateescape") for value in self.known]
        overlap, data = max(map(len, known), default=0), b""
        with file.open("rb") as opened:
            while known and (part := opened.read(1 << 20)):
                data = data[-overlap:] + part
                if any(value in data for value in known):
                    return True
        return False

    def text(self, text: str) -> str:
        return without_secrets(self.values(text))

    def data(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {self.values(name): self.data(item, name) for name, item in value.items()}
        if isinstance(value, list) and key == "arguments" and all(isinstance(item, str) for item in value):
            return self.text(BETWEEN_WORDS.join(["", *value])).split(BETWEEN_WORDS)[1:]
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, str):
            return "[removed]" if is_secret(key, text := self.text(value)) else text
        return value

    def manifest(self, text: str) -> str:
        try:
            old = json.loads(text)
        except ValueError:
            return text
        return text if (new := self.data(old)) == old else json.dumps(new)

    def table(self, text: str) -> str:
        try:
            rows = list(csv.reader(io.StringIO(text, newline="")))
        except csv.Error:
            return self.text(text)
        cells = {cell for row in rows for cell in row}
        new = {cell: self.text(cell) if _FREE_TEXT.search(cell) else self.values(cell) for cell in cells}
        if all(cell == cleaned for cell, cleaned in new.items()):
            return text
        return table_text(rows[0], ([new[cell] for cell in row] for row in rows[1:]))

    def definition(self, file: Path, text: str) -> str:
        if file.suffix == ".toml":
            return self.values(with_marks(text, Marker("stored", file)))
        return self.text(text)

    def file(self, name: str, text: str) -> str:
        if name == folder.MANIFEST:
            return self.manifest(text)
        return self.table(text) if name in _WITH_FREE_TEXT else self.values(text)


def clean_data(results: Results, data: Any) -> Any:
    """The same JSON data, without what is or looks like a secret."""
    return Cleaner(results).data(data)


def clean_copy(results: Results, scratch: Path) -> Results:
    """The folder itself if its manifest and tables hold no secret, and otherwise a stand-in below `scratch`."""
    cleaner, names, changed = Cleaner(results), names_in(results.path), {}
    for name in names:
        if not ((results / name).is_file() and os.access(results / name, os.R_OK)):
            continue
        has_free_text = name in (folder.MANIFEST, *_WITH_FREE_TEXT)
        if has_free_text or (name.endswith(".csv") and cleaner.finds_value(results / name)):
            old = (results / name).read_bytes().decode(errors="surrogateescape")
            if (new := cleaner.file(name, old)) != old:
                changed[name] = new
    if not changed:
        return results
    copy = Results(scratch / results.path.resolve().name)
    for name, text in changed.items():
        write_text(copy / name, text)
    for name in set(names) - changed.keys():
        (copy / name).symlink_to((results / name).absolute())
    return copy
