"""Read a TOML file into a model. Every error names the file, the line, the key and the fix."""

import codecs
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from hpcc_study.errors import InputError, suggest
from hpcc_study.limits import MAX_CONFIG_BYTES

Key = Sequence[str | int]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True)


M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Source:
    """A file as the user wrote it."""

    path: Path
    text: str = ""

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            with path.open("rb") as file:
                data = file.read(MAX_CONFIG_BYTES + 1)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        if len(data) > MAX_CONFIG_BYTES:
            raise InputError(
                f"{path} is larger than the limit of {MAX_CONFIG_BYTES >> 20} MiB. Is it the right file?"
            )
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = data.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = data[: error.start].count(b"\n") + 1
            raise InputError(
                f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
            ) from None
        return cls(path, re.sub(r"\r\n?", "\n", text))

    def table(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            fix = "Put text in straight quotes, lists in [ ], and give each key once."
            if odd := re.search("[\u2018\u2019\u201c\u201d\u00a0]", self.text):
                fix = f"Replace the word processor's {odd[0]!r} by a plain quote or space."
            raise InputError(f"{self.path} is not valid TOML: {error}. {fix}") from None

    def parse(self, model: type[M], table: dict[str, Any] | None = None) -> M:
        try:
            return model.model_validate(self.table() if table is None else table)
        except ValidationError as error:
            # A misspelt key also shows as a missing one; the misspelling is the useful half.
            problems = [p for p in error.errors() if p["type"] == "extra_forbidden"] or error.errors()
            messages = [str(self.error(p["loc"], _explain(model, p))) for p in problems[:10]]
            raise InputError("\n".join(messages)) from None

    def error(self, key: Key, message: str) -> InputError:
        names = [part for part in key if isinstance(part, str) and part != "[key]"]
        line = self._line(key)
        where = f"{self.path}, line {line}" if line else str(self.path)
        return InputError(f"{where}: key '{'.'.join(names)}': {message}" if names else f"{where}: {message}")

    def _line(self, key: Key) -> int:
        """The line of `key`, or else of the innermost table that holds it; 0 if the file has neither."""
        lines = dict(self._keys())
        return next((lines[part] for n in range(len(key), 0, -1) if (part := tuple(key[:n])) in lines), 0)

    def _keys(self) -> Iterator[tuple[tuple[str | int, ...], int]]:
        table: tuple[str | int, ...] = ()
        seen: dict[str, int] = {}
        for number, line in enumerate(self.text.split("\n"), 1):
            if header := re.match(r"\s*\[(\[)?\s*([\w.-]+)\s*\]\]?\s*(#|$)", line):
                table = tuple(header[2].split("."))
                if header[1]:
                    seen[header[2]] = seen.get(header[2], -1) + 1
                    table += (seen[header[2]],)
                yield table, number
            elif entry := re.match(r"""\s*["']?([\w-]+)["']?\s*=""", line):
                yield (*table, entry[1]), number


def _inner_model(annotation: object) -> type[Model] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, Model):
        return annotation
    return next(filter(None, map(_inner_model, get_args(annotation))), None)


def _explain(model: type[Model], problem: ErrorDetails) -> str:
    kind, key = problem["type"], problem["loc"]
    if kind == "extra_forbidden":
        table = model
        for part in key[:-1]:
            if field := table.model_fields.get(str(part)):
                table = _inner_model(field.annotation) or table
        if table is not model and key[-1] in model.model_fields:
            return "this key does not belong in a table. Move it to the top of the file."
        return f"no such key. {suggest(str(key[-1]), table.model_fields)}"
    if kind == "missing":
        return "this key is required. Add it."
    if kind == "value_error":
        return str(problem["ctx"]["error"])
    if kind == "too_short":
        return "the list is empty. Give at least one value."
    if kind == "list_type" and isinstance(problem["input"], dict):
        return f"write this table's header as [[{key[-1]}]]."
    return f"{problem['msg'].replace('Input should', 'this should')}, not {repr(problem['input'])[:80]}."


def is_path(reference: str) -> bool:
    return "/" in reference or reference.endswith(".toml")


def by_name(folders: Sequence[Path]) -> dict[str, Path]:
    """The TOML files in `folders`, by name. An earlier folder wins."""
    return {file.stem: file for folder in reversed(folders) for file in sorted(folder.glob("*.toml"))}


def locate(reference: str, kind: str, folders: Sequence[Path], beside: Path = Path()) -> Path:
    """The file for a name or a path. A relative path starts at `beside`, or else in the working folder."""
    if is_path(reference):
        path = Path(reference).expanduser()
        if found := next((file for file in (beside / path, path) if file.exists()), None):
            return found
        raise InputError(f"There is no {kind} file {beside / path}. Check the path.")
    known = by_name(folders)
    if reference not in known:
        raise InputError(
            f"There is no {kind} '{reference}'. {suggest(reference, known)} Or give a file's path."
        )
    return known[reference]
