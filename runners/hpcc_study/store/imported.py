"""Imported runs. Each has a folder that holds its raw text, and a record of where it came from."""

import json
import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError

from hpcc_study.errors import InputError
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results
from hpcc_study.store.launch_folder import LaunchFolders

_RECORD = "import.json"
_RUN_ID = re.compile(r"import-([0-9]{4,9})")


class ImportRecord(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)

    format: str
    runtime: str
    source: str  # the name of the file
    index: int  # the run's place in that file, from 1
    nodes: PositiveInt | None
    ppn: PositiveInt | None
    threads: PositiveInt | None


def import_id(number: int) -> str:
    return f"import-{number:04}"


def import_number(run_id: str) -> int:
    """It is 0 for any name but an imported run's."""
    return int(found[1]) if (found := _RUN_ID.fullmatch(run_id)) else 0


class ImportedFolders:
    def __init__(self, results: Results) -> None:
        self.launches = LaunchFolders(results)

    def numbers(self) -> list[int]:
        return sorted(filter(None, map(import_number, self.launches.names())))

    def folder(self, number: int) -> Path:
        return self.launches.path / import_id(number)

    def definition(self, number: int) -> Path:
        """The user's own format file, if one read the run."""
        return self.folder(number) / "format.toml"

    def save(
        self, number: int, record: ImportRecord, file_name: str, text: str, definition: str = ""
    ) -> None:
        """The record is written last. A folder without one is an interrupted import, and is passed over."""
        write_text(self.folder(number) / file_name, text)
        if definition:
            write_text(self.definition(number), definition)
        write_text(self.folder(number) / _RECORD, json.dumps(record.model_dump(), indent=1) + "\n")

    def record(self, number: int) -> ImportRecord | None:
        file = self.folder(number) / _RECORD
        try:
            return ImportRecord.model_validate(json.loads(file.read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise InputError(f"{file} is damaged or unreadable ({cause}).") from None
