"""Write a small copy of a results folder, from which `report` gives the same numbers."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hpcc_study import console, invocation
from hpcc_study.analyse.anonymous import Anonymiser, names_in_study
from hpcc_study.analyse.clean_copy import Cleaner
from hpcc_study.analyse.compare import compare
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import checked_rows
from hpcc_study.collect.pipeline import refreshed
from hpcc_study.errors import InputError, StudyError
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.store.exports import exported_definitions, exported_tables, write_archive
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import MANIFEST, Results
from hpcc_study.store.outputs import Outputs
from hpcc_study.store.tables import OF_ROUNDS

_ENDING = re.compile(r"(.*[^.].*)\.(?:tar\.gz|tgz)", re.DOTALL)


def _folder_name(out: Path) -> str:
    if out.is_dir():
        raise InputError(f"--out: {out} is a folder. Name a file, such as {out / 'study.tar.gz'}.")
    if not (found := _ENDING.fullmatch(out.name)):
        raise InputError(f"--out: the name of {out} must end in .tar.gz, as in study.tar.gz.")
    return found[1]


def _read(file: Path) -> str:
    return file.read_bytes().decode(errors="surrogateescape")


def _clean_texts(results: Results, current: Results) -> Iterator[tuple[str, str]]:
    """Each file without its secrets. `current` has the newest tables."""
    cleaner = Cleaner(results)
    manifest = _read(file) if (file := current / MANIFEST).exists() else None
    keys = json.loads(manifest.encode(errors="surrogateescape")) if manifest else {}
    keys = {"format_version": FORMAT_VERSION} | keys | {"is_export": True}
    yield MANIFEST, json.dumps(cleaner.data(keys), indent=1) + "\n"
    for name in exported_tables(current):
        yield name, cleaner.file(name, _read(current / name))
    for name in exported_definitions(results):
        yield cleaner.values(name), cleaner.definition(results / name, _read(results / name))


def _anonymous(results: Results, texts: dict[str, str]) -> Iterator[tuple[str, str]]:
    small = {name: text for name, text in texts.items() if name not in OF_ROUNDS}
    anonymiser = Anonymiser(names_in_study(results, small), small.values())
    for name, text in texts.items():
        if name == MANIFEST:
            yield name, json.dumps(anonymiser.manifest(json.loads(text)), indent=1) + "\n"
        elif "/" not in name and name.endswith(".csv"):
            yield name, anonymiser.table(text)
        else:
            replace = anonymiser.definition if name.endswith(".toml") else anonymiser.text
            yield anonymiser.path(name), replace(text)


def export(results: Results, out: Path, *, anonymous: bool) -> None:
    name = _folder_name(out)
    with (
        tempfile.TemporaryDirectory(prefix="hpcc-study-") as scratch,
        refreshed(results, read_only=True) as current,
    ):
        checked_rows(current, Options())
        texts = dict(_clean_texts(results, current))
        copy = Results(Path(scratch, name))
        for path, text in _anonymous(results, texts) if anonymous else texts.items():
            write_text(copy / path, text)
        try:
            compare(copy, Options(), Outputs(copy.path))
        except InputError:
            raise
        except (
            StudyError
        ) as error:  # A cluster may have no R, and an export is the way to a machine that has.
            console.warn(f"The export has no table of verdicts. 'report' will write them. {error}")
        write_archive(copy, out)
    console.out.print(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). Once it is unpacked, run:")
    console.out.print(f"  {invocation.command('report', name)}")
