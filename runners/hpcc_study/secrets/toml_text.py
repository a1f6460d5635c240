"""Put marks in place of the secrets in a definition file's text. All else stays as typed, on the same lines."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from hpcc_study.secrets.marks import Marker
from hpcc_study.secrets.rule import find_secrets, without_secrets

_LITERAL = re.compile(
    r'''#.*|"""(?s:\\.|.)*?"{3,5}|"(?:\\.|[^"\\\n])*"|'''
    r"""'''(?s:.)*?'{3,5}|'[^'\n]*'|(?:(?<==)|(?<== ))\d{4,}(?![\w.:-])"""
)

_PROSE = {"description", "label", "title", "authors", "isolates"}
# These hold patterns, or the names of things, which the suite itself must read.
_LEFT_ALONE = {
    "metrics",
    "passed",
    "failed",
    "work",
    "ready",
    "unpack_when",
    "files",
    "runtimes",
    "benchmarks",
}
_SETTINGS = {"env", "tool_env", "launcher_env", "job_env", "embedded_env", "image_args", "parameters", "vary"}
_WITH_PLACEHOLDERS = {"arguments", "inputs", "command", "flags", "launcher_flags", "tool_env", "load", "pull"}
_WITH_PLACEHOLDERS |= {"templates", "unload"}

Keys = tuple[str, ...]


class _File:
    """tomllib keeps no positions. So it reads the text with each literal replaced by its number."""

    def __init__(self, text: str, marker: Marker) -> None:
        self.marker = marker
        self.literals = [found[0] for found in _LITERAL.finditer(text) if not found[0].startswith("#")]
        numbers = iter(range(len(self.literals)))
        numbered = _LITERAL.sub(lambda found: "" if found[0][0] == "#" else f'"#{next(numbers)}"', text)
        self.table = tomllib.loads(numbered)
        self.typed = {
            f"#{number}": str(tomllib.loads(f"value = {literal}")["value"])
            for number, literal in enumerate(self.literals)
        }

    def _groups(
        self, value: Any, keys: Keys = (), program: str = ""
    ) -> Iterator[tuple[Keys, str, list[str]]]:
        """Each text or list of texts, with its keys, and the program that is named beside it."""
        if isinstance(value, dict):
            program = self.typed.get(str(value.get("program")), "")
            for key, item in value.items():
                yield from self._groups(item, (*keys, self.typed.get(key) or key), program)
        elif isinstance(value, list):
            yield keys, program, [item for item in value if isinstance(item, str)]
            for item in value:
                if not isinstance(item, str):
                    yield from self._groups(item, keys)
        elif isinstance(value, str):
            yield keys, program, [value]

    def _is_used_as_secret(self, parameter: str, value: str) -> bool:
        """Whether the arguments put the parameter where a secret goes, as ["--token", "{mine}"] does."""
        lists = (numbers for keys, _, numbers in self._groups(self.table) if keys[-1] == "arguments")
        line = "".join(f"\0{self.typed[number]}" for numbers in lists for number in numbers)
        used = line.replace(f"{{{parameter}}}", value)
        return used != line and any(used[start:end] == value for start, end, _ in find_secrets(used))

    def _marked(self, keys: Keys, program: str, texts: list[str]) -> list[str]:
        marker, name = self.marker, keys[-1]
        braces = bool(_WITH_PLACEHOLDERS & set(keys)) and "vary" not in keys
        if keys[0] == "parameters" and len(texts) == 1 and self._is_used_as_secret(name, texts[0]):
            return [marker.mark(name, texts[0])]
        if len(keys) > 1 and keys[-2] in _SETTINGS and name != "flags":
            return [marker.setting(name, text, doubles_braces=braces) for text in texts]
        if keys[0] in ("inputs", "templates") or (
            keys[-2:] == ("vary", "flags") and any(" " in text for text in texts)
        ):
            return [marker.text(text, doubles_braces=braces) for text in texts]
        if name in _LEFT_ALONE or keys[0] in _LEFT_ALONE:
            return texts
        if name in _PROSE or keys[0] == "labels":
            return [without_secrets(text) for text in texts]
        return marker.words([program if name == "arguments" else "", *texts], doubles_braces=braces)[1:]

    def new_literals(self) -> list[str]:
        literals = list(self.literals)
        for keys, program, numbers in self._groups(self.table):
            texts = [self.typed[number] for number in numbers]
            for number, old, new in zip(numbers, texts, self._marked(keys, program, texts), strict=True):
                if new != old:
                    index = int(number[1:])
                    literals[index] = _literal(new, literals[index].count("\n"))
        return literals


def _literal(text: str, line_ends: int) -> str:
    quoted = json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    return '"""' + "\\\n" * line_ends + re.sub("^ ", r"\\u0020", quoted[1:]) + '""' if line_ends else quoted


def with_marks(text: str, marker: Marker) -> str:
    """A text that is no TOML is returned as it is, for its reader to refuse."""
    try:
        tomllib.loads(text)
        literals = iter(_File(text, marker).new_literals())
    except (ValueError, RecursionError):
        return text
    return _LITERAL.sub(
        lambda found: without_secrets(found[0]) if found[0][0] == "#" else next(literals), text
    )
