"""Imported runs as they lie in a results folder: runs/import-NNNN/ holds the raw text and import.json."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.collect.import_described import HpcgFormat, NpbFormat, OsuFormat
from hpcc_study.collect.import_format import Format, Layout, Piece
from hpcc_study.collect.import_hpcc import HpccFormat
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.names import check_name
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results
from hpcc_study.text import read_text

FORMATS: dict[str, Format] = {f.name: f for f in (HpccFormat(), NpbFormat(), HpcgFormat(), OsuFormat())}

_FOLDER = re.compile(r"import-([0-9]{4,9})")


@dataclass
class ImportedRun:
    number: int
    format: Format
    piece: Piece
    runtime: str
    layout: Layout
    source: str  # the file's name
    index: int  # its place in that file, from 1

    @property
    def run_id(self) -> str:
        return f"import-{self.number:04}"


def _folders(results: Results) -> dict[int, Path]:
    found = ((_FOLDER.fullmatch(path.name), path) for path in (results / "runs").glob("import-*"))
    return dict(sorted((int(match[1]), path) for match, path in found if match))


def last_number(results: Results) -> int:
    return max(_folders(results), default=0)


def save(results: Results, run: ImportedRun) -> None:
    """import.json goes last: a folder without one is an interrupted import, and is passed over."""
    folder = results / "runs" / run.run_id
    about = {"format": run.format.name, "runtime": run.runtime, "source": run.source, "index": run.index}
    write_text(folder / run.format.file_name, run.piece.text)
    write_text(folder / "import.json", json.dumps(about | run.layout._asdict(), indent=1) + "\n")


def load(results: Results) -> list[ImportedRun]:
    """Every imported run, in the order of import."""
    return [
        _load(number, path) for number, path in _folders(results).items() if (path / "import.json").exists()
    ]


def _load(number: int, folder: Path) -> ImportedRun:
    file = folder / "import.json"
    fix = f"Delete {folder} and import its file again."
    try:
        about = json.loads(file.read_bytes())
        format = FORMATS[about["format"]]
        layout = Layout(*(about[key] for key in Layout._fields))
        if not all(value is None or (type(value) is int and value > 0) for value in layout):
            raise ValueError("nodes, ppn and threads must be positive or null")
        runtime = check_name(about["runtime"], str(file))
        source, index = str(about["source"]), int(about["index"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged ({type(error).__name__}: {error}). {fix}") from None
    raw = folder / format.file_name
    pieces = format.split(read_text(raw, MAX_OUTPUT_BYTES, "a run"), str(raw)) if raw.is_file() else []
    if len(pieces) != 1:
        raise InputError(f"{raw} should hold one run, and holds {len(pieces)}. {fix}")
    return ImportedRun(number, format, pieces[0], runtime, layout, source, index)
