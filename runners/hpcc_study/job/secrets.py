"""Scripts and specs hold a mark, %secret:NAME%, for each secret. The values are put in as late as they can be."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcc_study.job.errors import JobError

MARK = "%secret:"
_INSIDE_MARK = "%secret-inside:"


def parse_values(data: bytes) -> list[tuple[str, str]]:
    parts = os.fsdecode(data).split("\0")
    return list(zip(parts[::2], parts[1::2], strict=False))


def format_values(entries: Sequence[tuple[str, str]]) -> bytes:
    return os.fsencode("".join(f"{name}\0{value}\0" for name, value in entries))


def parse_note(text: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in shlex.split(text))


class Secrets(NamedTuple):
    """For a study without secrets, the methods do nothing."""

    values: Sequence[tuple[str, str]] = ()  # A value with no name has been renewed, and is only masked.
    tool: str = ""  # the program that masks them

    def fill(self, text: str) -> str:
        for name, value in self.values:
            text = text.replace(f"{MARK}{name}%", value)
        return text

    def fill_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Fill the values in. A marked form is kept too, for a runtime that takes values on its command line."""
        filled = dict(variables)
        for name, value in variables.items():
            if self.values and MARK in value:
                filled[f"HPCC_STUDY_MARKED_{name}"] = value.replace(MARK, _INSIDE_MARK)
                filled[name] = self.fill(value)
        return filled

    def hide(self, text: str) -> str:
        for _, value in sorted(self.values, key=lambda entry: -len(entry[1])):
            text = text.replace(value, "*" * len(value))
        return text

    def store(self, file: Path) -> None:
        """Write them in a node's scratch folder, where its ranks find them."""
        if self.values:
            file.touch(mode=0o600)
            file.write_bytes(format_values(self.values))

    def mask(self, *paths: Path) -> None:
        """Overwrite them in these files and folders."""
        if self.values:
            subprocess.run([self.tool, "mask", *paths], input=format_values(self.values))


def load_secrets(note_file: Path, environment: Mapping[str, str]) -> Secrets:
    """Read the values from the file that the results folder names, or else from the job's variables."""
    if not note_file.exists():
        return Secrets()
    note, values = parse_note(os.fsdecode(note_file.read_bytes())), []
    with suppress(OSError):
        values = parse_values(Path(note["secrets_file"]).read_bytes())
    for name in note["secret_names"].split():
        if name in dict(values):
            continue
        if not environment.get(name):
            raise JobError(
                f"the secret {name} is not in {note['secrets_file']}: export {name}, and submit again"
            )
        values.append((name, environment[name]))
    return Secrets(values, note["secrets_tool"])
