"""Read a TOML file into a model. Every error names the file, the line, the key and the fix."""

import filecmp
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from hpcc_study.console import warn
from hpcc_study.errors import InputError, suggest
from hpcc_study.limits import MAX_CONFIG_BYTES
from hpcc_study.secrets.marks import Marker
from hpcc_study.secrets.rule import without_secrets
from hpcc_study.secrets.toml_text import with_marks
from hpcc_study.text import read_text

Key = Sequence[str | int]

_PART = r""""[^"\n]*"|'[^'\n]*'|[\w-]+"""
_DOTTED = rf"(?:{_PART})(?:[ \t]*\.[ \t]*(?:{_PART}))*"
_TOKEN = re.compile(
    rf"^[ \t]*\[(?P<array>\[)?[ \t]*(?P<header>{_DOTTED})[ \t]*\]\]?[ \t]*(?=#|$)"
    rf"|^[ \t]*(?P<key>{_DOTTED})[ \t]*="
    r'''|#.*|"""(?s:\\.|.)*?"{3,5}|"(?:\\.|[^"\\\n])*"|'''
    r"""'''(?s:.)*?'{3,5}|'[^'\n]*'|(?P<open>[\[{])|(?P<close>[\]}])""",
    re.MULTILINE,
)


class KeyProblem(ValueError):
    """A check of a whole table raises this to say which key is at fault."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Model(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True, defer_build=True
    )

    misplaced: ClassVar[Mapping[str, str]] = {}  # keys that users expect, and what to write instead
    free_tables: ClassVar[tuple[str, ...]] = ("limits", "requests")  # Their keys may be named as our own are.


M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Source:
    """A file as the user wrote it."""

    path: Path
    text: str = ""

    @classmethod
    def read(cls, path: Path, what: str = "a TOML file") -> "Source":
        return cls(path, read_text(path, MAX_CONFIG_BYTES, what, edited=True))

    @classmethod
    def definition(cls, path: Path, owner: str = "") -> "Source":
        """Read a definition file, with a mark in place of each secret. The marks are named after `owner`, or the file."""
        return cls(path, with_marks(cls.read(path).text, Marker(owner or path.stem, path.resolve())))

    def table(self) -> dict[str, Any]:
        try:
            table = tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise self._not_toml(str(error)) from None
        copies = self.path.parent / f"{self.path.stem}.files"
        return dict(_with_copies(table, copies.absolute())) if os.path.isdir(copies) else table  # noqa: PTH112

    def _not_toml(self, problem: str) -> InputError:
        lines = self.text.rstrip().split("\n")
        at = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", problem)
        if not at:
            return InputError(f"{self.path} is not valid TOML: {problem[:80]}. Is it the right file?")
        number = min(int(at[1] or len(lines)), len(lines))
        line, problem = lines[number - 1], problem[: at.start()]
        fix = 'Write key = value, with text and ranges in quotes ("2-8"), lists in [ ], and numbers like 60_000.'
        if odd := re.search("[\u2018\u2019\u201c-\u201e\u00a0\u200b\ufeff]", line.split("#")[0]):
            fix = f"Replace the word processor's {odd[0]!r} by a plain quote or space."
        elif re.search(r"= *(True|False|TRUE|FALSE)\b", line):
            fix = "Write true or false in lower case."
        elif problem.startswith("Unescaped"):
            fix = "Put a text that has backslashes, such as a pattern, in single quotes."
        elif problem.startswith("Cannot"):
            fix = "Give each key once in a table, and start each sweep with [[sweep]]."
        return InputError(
            f"{self.path}, line {number}: {without_secrets(line).strip()[:60]!r} is not valid TOML ({problem}). {fix}"
        )

    def parse(self, model: type[M], table: dict[str, Any] | None = None) -> M:
        try:
            spec = model.model_validate(self.table() if table is None else table)
        except ValidationError as error:
            # A misspelt key is also reported as a missing one. Only the misspelling is shown.
            problems = [p for p in error.errors() if p["type"] == "extra_forbidden"] or error.errors()
            self._refuse_strays(model)
            messages = [str(self.error(_key_of(p), _explain(model, p))) for p in problems[:10]]
            raise InputError("\n".join(messages)) from None
        self._refuse_strays(model)
        return spec

    @contextmanager
    def blaming(self, key: Key) -> Iterator[None]:
        """Point any error about input at `key`."""
        try:
            yield
        except InputError as error:
            raise self.error(key, str(error)) from None

    def _refuse_strays(self, model: type[Model]) -> None:
        """A key below a header belongs to that table. Under [env] it would quietly become a variable."""
        for key, _ in self._keys():
            if len(key) > 1 and key[0] in model.model_fields and key[-1] in model.model_fields:
                table = _table_at(model, key[:-1])
                if key[-2] not in model.free_tables and (not table or key[-1] not in table.model_fields):
                    raise self.error(
                        key, "this key does not belong in a table. Move it to the top of the file."
                    )

    def error(self, key: Key, message: str, kind: type[InputError] = InputError) -> InputError:
        names = [part for part in key if isinstance(part, str) and part != "[key]"]
        line = self._line(key)
        where = f"{self.path}, line {line}" if line else str(self.path)
        return kind(f"{where}: key '{'.'.join(names)}': {message}" if names else f"{where}: {message}")

    def _line(self, key: Key) -> int:
        """The line of `key`, or else of the innermost table that holds it; 0 if the file has neither."""
        lines: dict[tuple[str | int, ...], int] = {}
        for found, line in self._keys():
            for length in range(1, len(found) + 1):
                lines.setdefault(found[:length], line)
        return next((lines[part] for n in range(len(key), 0, -1) if (part := tuple(key[:n])) in lines), 0)

    def _keys(self) -> Iterator[tuple[tuple[str | int, ...], int]]:
        """Each header and each key that starts a line. tomllib keeps no positions."""
        table: tuple[str | int, ...] = ()
        seen: dict[tuple[str | int, ...], int] = {}
        line, position, depth = 1, 0, 0
        for token in _TOKEN.finditer(self.text):
            depth += bool(token["open"]) - bool(token["close"])
            if depth and token["header"]:  # a row of a list of lists, which may close the outer list too
                depth += bool(token["array"]) - token[0].rstrip().endswith("]]")
                continue
            if depth or not (name := token["header"] or token["key"]):
                continue
            line, position = line + self.text.count("\n", position, token.start()), token.start()
            parts: tuple[str | int, ...] = tuple(part.strip("\"'") for part in re.findall(_PART, name))
            if token["key"]:
                yield (*table, *parts), line
                continue
            table = parts
            if token["array"]:
                seen[parts] = seen.get(parts, -1) + 1
                table += (seen[parts],)
            yield table, line


def _with_copies(value: Any, copies: Path) -> Any:
    """Beside NAME.toml, NAME.files holds copies of the files that it names by absolute path.

    A copy is used only where the original is gone or has changed, since a program may need its neighbours.
    """
    if isinstance(value, dict):
        return {key: _with_copies(item, copies) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_copies(item, copies) for item in value]
    if isinstance(value, str) and value.startswith("/") and os.path.isfile(copy := f"{copies}{value}"):  # noqa: PTH113
        return _original_or_copy(value, copy)
    return value


@cache
def _original_or_copy(original: str, copy: str) -> str:
    if os.access(original, os.R_OK) and filecmp.cmp(original, copy, shallow=False):
        return original
    warn(f"{original} is gone or has changed, so the stored copy is used: {copy}")
    return copy


def _inner_model(annotation: object) -> type[Model] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, Model):
        return annotation
    return next(filter(None, map(_inner_model, get_args(annotation))), None)


def _table_at(model: type[Model], key: Key) -> type[Model] | None:
    """The model of the table at `key`; None for a table whose keys are the user's own."""
    for part in key:
        if isinstance(part, str):
            field = model.model_fields.get(part)
            if not field or not (inner := _inner_model(field.annotation)):
                return None
            model = inner
    return model


def _key_of(problem: ErrorDetails) -> Key:
    cause = problem.get("ctx", {}).get("error")
    return (*problem["loc"], cause.key) if isinstance(cause, KeyProblem) else problem["loc"]


def _unknown_key(table: type[Model], name: str) -> str:
    for holder, field in table.model_fields.items():
        if (inner := _inner_model(field.annotation)) and name in inner.model_fields:
            header = f"[{holder}]" if inner is field.annotation else f"[[{holder}]]"
            return f"this key belongs in a table. Move it below {header}."
    if name.isupper() and "env" in table.model_fields and name.lower() not in table.model_fields:
        return "no such key. If it is a variable, move it below [env]."
    return table.misplaced.get(name) or f"no such key. {suggest(name[:80], table.model_fields)}"


def _explain(model: type[Model], problem: ErrorDetails) -> str:
    kind, key, given = problem["type"], problem["loc"], problem["input"]
    context, shown = problem.get("ctx", {}), repr(given)[:80]
    if kind == "extra_forbidden":
        return _unknown_key(_table_at(model, key[:-1]) or model, str(key[-1]))
    if kind == "value_error":
        return str(context["error"])
    if kind == "list_type" and isinstance(given, dict) and _table_at(model, key):
        return f"write this table's header as [[{key[-1]}]]."
    least, most = context.get("ge"), context.get("le")
    return {
        "missing": "this key is required. Add it.",
        "too_short": "the list is empty. Give at least one value.",
        "too_long": f"the limit is {context.get('max_length')} items. Give fewer.",
        "greater_than_equal": f"{shown} is too small. The nearest valid value is {least}.",
        "less_than_equal": f"{shown} is too large. The nearest valid value is {most}.",
        "int_type": f"{shown} is not a whole number. Write one, without quotes or a decimal point.",
        "bool_type": f"{shown} is not a switch. Write true or false, without quotes.",
        "string_type": f"{shown} is not text. Write one value, in quotes.",
        "list_type": f'{shown} is not a list. Write it like ["first", "second"], one word an item.',
        "model_type": f"{shown} is not a table. Give it a header, and its keys below that.",
        "dict_type": f'{shown} is not a table. Write it like {{ NAME = "value" }}.',
    }.get(kind, f"{problem['msg'].replace('Input should', 'this should')}, not {shown}.")


def find_file(name: str, beside: Path) -> Path | None:
    """A relative path starts at `beside`, or else in the working folder."""
    # Path's own methods raise on an unknown ~user and on a name that is too long.
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    return next(filter(os.path.exists, (beside / path, path)), None)


def is_path(reference: str) -> bool:
    return "/" in reference or reference.endswith(".toml")


def by_name(folders: Sequence[Path]) -> dict[str, Path]:
    """The TOML files in `folders`, by name. An earlier folder wins."""
    return {file.stem: file for folder in reversed(folders) for file in sorted(folder.glob("*.toml"))}


def locate(reference: str, kind: str, folders: Sequence[Path], beside: Path = Path()) -> Path:
    """The file for a name or a path."""
    if is_path(reference):
        if found := find_file(reference, beside):
            return found
        raise InputError(f"There is no {kind} file {beside / reference}. Check the path.")
    known = {name: file for name, file in by_name(folders).items() if name != "pyproject"}
    if reference not in known and find_file(f"{reference}.toml", beside):
        raise InputError(
            f"There is no {kind} '{reference}'. For the file of that name, write '{reference}.toml'."
        )
    if reference not in known:
        raise InputError(
            f"There is no {kind} '{reference}'. {suggest(reference, known)} Or give a file's path."
        )
    return known[reference]
