"""Where the analysis writes: the verdicts' tables, figures/ and report/."""

import errno
import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.errors import InputError
from hpcc_study.model.against import Against
from hpcc_study.store.files import write_text
from hpcc_study.store.folder import Results

# This lists the files that the last report wrote. Only those are ever removed, so a user's own files stay.
LISTING = "report/.files"
HISTORY_LISTING = ".history-files"
_AGAINST = ".against"
_OURS = re.compile(r"figures/[\w-]+\.(png|pdf)|report/tables/[\w-]+\.(csv|tex)")


@dataclass(frozen=True)
class Outputs:
    path: Path

    @classmethod
    def prepare(cls, results: Results, out: Path | None) -> "Outputs":
        """The folder `out`, which is created if need be, or else the results folder itself."""
        if out:
            try:
                out.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(
                    f"--out: cannot create {out}: {error.strerror}. Name another folder."
                ) from None
        path = out or results.path
        if path.is_dir() and not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Use --out to name a folder that you can write in.")
        return cls(path)

    @property
    def comparisons(self) -> Path:
        return self.path / "comparisons.csv"

    @property
    def summary(self) -> Path:
        return self.path / "summary.csv"

    @property
    def changes(self) -> Path:
        return self.path / "changes.csv"

    @property
    def cell_changes(self) -> Path:
        return self.path / "cell_changes.csv"

    @property
    def unmatched_cells(self) -> Path:
        return self.path / "unmatched_cells.csv"

    @property
    def junit(self) -> Path:
        return self.path / "junit.xml"

    @property
    def history_page(self) -> Path:
        return self.path / "history.html"

    def last_against(self) -> Against | None:
        """The study that changes.csv was made against, unless that table has been deleted."""
        with suppress(OSError, ValueError):
            return (
                Against.model_validate_json((self.path / _AGAINST).read_bytes())
                if self.changes.exists()
                else None
            )
        return None

    def note_against(self, against: Against) -> None:
        write_text(self.path / _AGAINST, json.dumps(against.model_dump()) + "\n")

    @property
    def page(self) -> Path:
        return self.path / "report/report.html"

    @property
    def brief(self) -> Path:
        return self.path / "report/brief.pdf"

    @property
    def paper(self) -> Path:
        return self.path / "paper"

    @property
    def answer(self) -> Path:
        return self.path / "report/answer.json"


def _listed(listing: Path) -> set[str]:
    try:
        lines = listing.read_text(encoding="utf-8", errors="replace").splitlines()
    except FileNotFoundError:
        return set()
    return set(filter(_OURS.fullmatch, lines))


def _list(listing: Path, names: set[str]) -> None:
    write_text(listing, "".join(f"{name}\n" for name in sorted(names)))


def publish(rendered: Path, folder: Path, listing: str = LISTING) -> None:
    """Copy every file beside its target before replacing any, so that a full disk leaves the old report."""
    new = {file.relative_to(rendered).as_posix() for file in rendered.rglob("*") if file.is_file()}
    old = _listed(folder / listing)
    partials: dict[Path, Path] = {}
    try:
        for name in sorted(new):
            target = folder / name
            if target.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(target))
            target.parent.mkdir(parents=True, exist_ok=True)
            partials[target] = target.with_name(f".{target.name}.{os.getpid()}.partial")
            shutil.copyfile(rendered / name, partials[target])
        _list(folder / listing, old | new)
        for target, partial in partials.items():
            partial.replace(target)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
    _list(folder / listing, new)
