"""Copies of the definitions that a study names, so that the folder can be used on another machine."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from hpcc_study.store.files import read_raw, write_text
from hpcc_study.store.folder import DEFINITIONS, STUDY, Results

_INDEX = "index.json"

# For each kind of definition, the copy by the reference in the study file.
Copies = dict[str, dict[str, Path]]


class Definition(NamedTuple):
    kind: str  # "runtimes", "benchmarks", "decks" or "sites"
    reference: str  # as the study file gives it
    file_name: str
    source: Path
    content: str | dict[str, Any]  # text, or the keys of a TOML file
    files: Iterable[Path] = ()  # what it names by absolute path


def stored_copies(study: Path) -> Copies:
    """The copies to read in place of the originals, if `study` is the one in a results folder."""
    folder = study.parent / DEFINITIONS
    try:
        index = json.loads(read_raw(folder / _INDEX) or "{}") if study.name == STUDY else {}
        return {kind: {name: folder / file for name, file in files.items()} for kind, files in index.items()}
    except (ValueError, AttributeError, TypeError):
        return {}


def copies_of(definition: Definition) -> dict[str, Path]:
    """The files that a definition names, by the paths of their copies in a results folder."""
    copies = Path(DEFINITIONS, definition.kind, definition.file_name).with_suffix(".files")
    return {str(copies / original.relative_to("/")): original for original in definition.files}


def store_study(
    results: Results, source: Path, text: str, definitions: Iterable[Definition], *, keep_copies: bool = False
) -> None:
    """With `keep_copies`, the files that a definition names stay as they were stored before."""
    import tomli_w  # Only planning needs it.

    folder = results / DEFINITIONS
    # A user who sweeps into the study's own folder goes on editing the originals, so those must stay in use.
    in_place = source.resolve() == (results / STUDY).resolve() and not stored_copies(source)
    index: dict[str, dict[str, str]] = {}
    for definition in definitions:
        file = folder / definition.kind / definition.file_name
        index.setdefault(definition.kind, {})[definition.reference] = str(file.relative_to(folder))
        if definition.source.resolve() == file.resolve():
            continue
        content = definition.content
        write_text(file, content if isinstance(content, str) else tomli_w.dumps(content))
        if (copies := file.with_suffix(".files")).exists() and keep_copies:
            continue
        shutil.rmtree(copies, ignore_errors=True)
        for name, original in copies_of(definition).items():
            (copy := results / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy)
    write_text(folder / _INDEX, json.dumps({} if in_place else index, indent=1) + "\n")
    if not in_place:  # The text has marks where the user's own file has its secrets.
        write_text(results / STUDY, text)
