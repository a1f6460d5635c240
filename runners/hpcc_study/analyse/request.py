"""What R needs to set other studies beside one: their tables, and how their set-ups differ."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hpcc_study.analyse.clean_copy import clean_copy, clean_data
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.round_index import large_tables
from hpcc_study.analyse.rscript import plain_measurements
from hpcc_study.store.folder import MEASUREMENTS, Results
from hpcc_study.store.tables import has_hashes, is_edited


class Other(NamedTuple):
    results: Results
    label: str
    date: str | None = None


@dataclass(frozen=True)
class Request:
    """None leaves a choice to the statistics."""

    studies: Sequence[Other]
    differences: Sequence[Mapping[str, object]]
    metrics: Sequence[str] | None = None
    swing: float | None = None

    @property
    def methods(self) -> list[str]:
        """How the suite's own method has changed between the studies."""
        return [str(each["text"]) for each in self.differences if each["is_method"]]

    def write(self, scratch: Path) -> Path:
        studies, differences = [], [dict(each) for each in self.differences]
        for number, (results, label, date) in enumerate(self.studies):
            differences = clean_data(results, differences)
            results = clean_copy(results, scratch / f"clean-{number}")
            table = results / MEASUREMENTS
            # A table that is as the suite wrote it needs no check, which would take longer than the statistics.
            is_ours = table.is_file() and has_hashes(results) and not is_edited(results, MEASUREMENTS)
            if not is_ours or large_tables(results):
                table = plain_measurements(results, Options(), scratch / f"study-{number}.csv")
            paths = {"dir": str(results.path.absolute()), "measurements": str(table.absolute())}
            studies.append(paths | {"label": label, "date": date})
        chosen = {"metrics": self.metrics, "swing": self.swing, "differences": differences}
        (file := scratch / "request.json").write_text(
            json.dumps({"studies": studies} | chosen, ensure_ascii=False), errors="replace"
        )
        return file
