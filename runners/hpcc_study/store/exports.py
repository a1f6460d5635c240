"""What of a results folder goes in an export, and the archive that holds it."""

import gzip
import io
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

from hpcc_study.store import folder
from hpcc_study.store.files import write_bytes
from hpcc_study.store.folder import Results
from hpcc_study.store.tables import ALL_COLLECTED

_TABLES = (*ALL_COLLECTED, *folder.OF_SEARCHES, folder.PLAN, folder.METRICS, folder.BENCHMARKS)
SITE = f"{folder.DEFINITIONS}/sites"

# Of the files that a definition names, only recipes go along. The others may be large, or a user's data.
_RECIPE = re.compile(r".*\.(def|sh)|.*(Dockerfile|Containerfile).*")
_MOST_RECIPE_BYTES = 1 << 18


def exported_tables(results: Results) -> list[str]:
    return [name for name in _TABLES if (results / name).is_file()]


def _is_definition(file: Path, name: Path) -> bool:
    if not any(part.endswith(".files") for part in name.parts[:-1]):
        return True
    is_recipe = name.parts[1] != "benchmarks" and _RECIPE.fullmatch(name.name)
    return bool(is_recipe) and file.stat().st_size <= _MOST_RECIPE_BYTES


def exported_definitions(results: Results) -> Iterator[str]:
    """The study, what it names, and the fixes that a search wrote."""
    fixes = results.search.path.parent
    stored = sorted((results / folder.DEFINITIONS).rglob("*"))
    for file in (results / folder.STUDY, *stored, *sorted(fixes.glob("*.toml")), *fixes.glob("*.json")):
        name = file.relative_to(results.path)
        if file.is_file() and not file.is_symlink() and _is_definition(file, name):
            yield name.as_posix()


def _without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    entry.mode = 0o755 if entry.isdir() else 0o644
    return entry


def write_archive(export: Results, file: Path) -> None:
    """The archive holds one folder, of the export's name."""
    packed = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6) as zipped,
        tarfile.open(fileobj=zipped, mode="w") as archive,
    ):
        archive.add(export.path, export.path.name, filter=_without_owner)
    write_bytes(file, [packed.getvalue()])
