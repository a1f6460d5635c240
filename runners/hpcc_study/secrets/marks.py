"""Replace secrets by marks such as %secret:NAME%, and remember their values for as long as this process lives."""

import os
import re
from collections.abc import Sequence

from hpcc_study.secrets.rule import BETWEEN_WORDS, find_secrets, is_secret

MARK = re.compile(r"%secret:([A-Za-z_]\w*)%", re.ASCII)

typed: dict[str, str] = {}  # the values that were taken out of files and commands, by name
recalled: dict[str, str] = {}  # those that an earlier command kept

_origins: dict[str, object] = {}


def value_of(name: str) -> str | None:
    return typed.get(name) or os.environ.get(name) or recalled.get(name)


def names_in(*things: object) -> list[str]:
    """The names of the marks in some texts or settings."""
    return sorted(set(MARK.findall(repr(things))))


def filled(text: str) -> str:
    """The text with the value of each mark, as far as it is known."""
    return MARK.sub(lambda mark: value_of(mark[1]) or mark[0], text)


class Marker:
    """Marks the secrets of one file or command. A name says where its secret stood, so it outlasts a renewal."""

    def __init__(self, owner: str, origin: object) -> None:
        """`origin` tells this file from another whose `owner` is the same."""
        self._owner, self._origin = owner, origin
        self._names: dict[tuple[str, str], str] = {}

    @property
    def values(self) -> set[str]:
        return {value for _, value in self._names}

    def mark(self, label: str, value: str) -> str:
        if (label, value) not in self._names:
            name = first = re.sub(r"[^A-Z0-9]+", "_", f"SECRET_{self._owner}_{label}".upper())
            number = 1
            while name in self._names.values() or _origins.setdefault(name, self._origin) != self._origin:
                number += 1
                name = f"{first}_{number}"
            self._names[label, value], typed[name] = name, value
        return f"%secret:{self._names[label, value]}%"

    def text(self, text: str, *, doubles_braces: bool = False) -> str:
        """With `doubles_braces`, the text may hold placeholders, so {{ and }} each stand for one brace."""
        pieces, position = [], 0
        for start, end, label in find_secrets(text):
            pieces += [text[position:start], self.mark(label, _plain(text[start:end], doubles_braces))]
            position = end
        return "".join(pieces) + text[position:]

    def words(self, words: Sequence[str], *, doubles_braces: bool = False) -> list[str]:
        """The words of a command, in which a flag may name the word that follows it."""
        if any(BETWEEN_WORDS in word for word in words):  # They are refused later.
            return list(words)
        line = "".join(BETWEEN_WORDS + word for word in words)
        return self.text(line, doubles_braces=doubles_braces).split(BETWEEN_WORDS)[1:]

    def setting(self, name: str, value: str, *, doubles_braces: bool = False) -> str:
        """The value of a variable or a parameter."""
        if is_secret(name, value) and "\0" not in value:
            return self.mark(name, _plain(value, doubles_braces))
        return self.text(value, doubles_braces=doubles_braces)


def _plain(value: str, doubles_braces: bool) -> str:
    return value.replace("{{", "{").replace("}}", "}") if doubles_braces else value
