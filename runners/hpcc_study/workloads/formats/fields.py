"""The words that a format file finds in a run, and the templates and patterns that use them."""

import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hpcc_study.model.cell import Cell
from hpcc_study.model.launch import short_hash
from hpcc_study.workloads.formats.file import FIELD, FormatFile
from hpcc_study.workloads.patterns import search

_LONGEST_WORD = 100
_NO_CELL = Cell("", 0, 0, 0, "", 0)
_AMOUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) ?(?:bytes|([KMGT])iB)?")
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv}


def groups(found: re.Match[str]) -> dict[str, str]:
    return {name: value for name, value in found.groupdict().items() if value is not None}


def _shortened(word: str) -> str:
    """Cut a long word so that it still differs from others, as commands may do only near their ends."""
    if len(word) <= _LONGEST_WORD:
        return word
    return f"{word[: _LONGEST_WORD - 9]}...{short_hash(word)[:6]}"


def _whole(text: str) -> int | None:
    """Whole numbers and sizes such as 1 MiB, joined by + - * and /, and worked out from the left."""
    total, parts = 0, re.split(r" ([-+*/]) ", f"0 + {text}")
    for sign, word in zip(parts[1::2], parts[2::2], strict=True):
        if not (found := _AMOUNT.fullmatch(word)) or (sign == "/" and float(found[1]) < 1):
            return None
        total = _OPERATORS[sign](total, round(float(found[1]) * 1024 ** " KMGT".index(found[2] or " ")))
    return total


@dataclass(frozen=True)
class Fields:
    words: Mapping[str, str]

    @classmethod
    def of(cls, spec: FormatFile, text: str) -> "Fields":
        """The first pattern that gives a field decides it."""
        fields = cls(words := dict[str, str]())
        for pattern in filter(None, [spec.banner, spec.section, *spec.fields]):
            for found in fields.find(pattern, text):
                words |= {name: _shortened(word) for name, word in groups(found).items() if name not in words}
        for name, templates in spec.values.items():
            if (value := fields.first(templates)) is not None:
                words[name] = str(_whole(value) or value)
        return fields

    def fill(self, template: str) -> str | None:
        """It is None if a field is missing that has no default, as {name|default} has."""
        if any(found[1] not in self.words and found[2] is None for found in FIELD.finditer(template)):
            return None
        return FIELD.sub(lambda found: self.words.get(found[1], found[2]), template)

    def first(self, templates: Iterable[str]) -> str | None:
        return next((text for text in map(self.fill, templates) if text is not None), None)

    def count(self, templates: Iterable[str]) -> int | None:
        count = _whole(self.first(templates) or "")
        return count if count and 0 < count < 2**53 else None

    def each(self, templates: Mapping[str, str]) -> dict[str, str]:
        return {name: text for name, template in templates.items() if (text := self.fill(template))}

    def find(self, pattern: str, text: str, *, every: bool = False) -> list[re.Match[str]]:
        """A pattern that names a missing field matches nothing."""
        words = {
            name: re.escape(word).replace("{", "{{").replace("}", "}}") for name, word in self.words.items()
        }
        filled = Fields(words | {"number": "{number}"}).fill(pattern)
        return [] if filled is None else search(filled, _NO_CELL, text, every=every)


NO_FIELDS = Fields({})
