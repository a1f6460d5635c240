"""Read the figures of a run, as its format file describes them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NamedTuple

from hpcc_study.limits import MAX_NAME_LENGTH
from hpcc_study.model.cell import Metric
from hpcc_study.workloads.formats.fields import NO_FIELDS, Fields, groups
from hpcc_study.workloads.formats.file import FormatFile, MetricEntry
from hpcc_study.workloads.formats.table import Rows, UnsoundError, read_rows
from hpcc_study.workloads.patterns import figure, is_measurement, line_at
from hpcc_study.workloads.tables import shipped_metrics

_MOST_FIGURES = 5000
_CELL = "^{number}$"


class _Figure(NamedTuple):
    size: int
    words: Mapping[str, str]  # the placeholders of its name and label
    value: float | None
    line: str
    nth: int = 0  # its place among the columns of its title, if the format leaves open which is meant


class Figures:
    """`values` has the figures by size and metric, in the order of the format's metrics."""

    def __init__(self, spec: FormatFile, fields: Fields, text: str, size: int) -> None:
        self.spec, self.fields, self.text, self.size = spec, fields, text, size
        self.values: dict[int, dict[str, float]] = defaultdict(dict)
        self.metrics: dict[str, Metric] = {}
        self.warnings: list[str] = []
        self._tables: dict[str, Rows] = {}
        for entry in spec.metric:
            self._add(entry)
        self.warnings = [
            *dict.fromkeys([*(w for t in self._tables.values() for w in t.warnings), *self.warnings])
        ]

    def _part(self, entry: MetricEntry) -> str:
        if not entry.within:
            return self.text
        return next((found[0] for found in self.fields.find(entry.within, self.text)), "")

    def _by_pattern(self, entry: MetricEntry, text: str) -> Iterator[_Figure]:
        for pattern in entry.pattern:
            if matches := self.fields.find(pattern, text, every=True):
                for found in matches:
                    yield _Figure(
                        self.size, groups(found), figure(text, found, pattern), line_at(text, found)
                    )
                return

    def _by_column(self, entry: MetricEntry, text: str) -> Iterator[_Figure]:
        if self.spec.table and text not in self._tables:
            self._tables[text] = read_rows(self.spec.table, text)
        for row in self._tables[text].rows:
            for title, cells in row.cells.items():
                if not (titled := re.fullmatch(entry.column or "", title)):
                    continue
                if is_open := len(cells) > 1 and not entry.nth:
                    self.warnings.append(
                        f"{len(cells)} columns are titled '{title}', so each is a metric, numbered from the left. "
                        f"To choose one, give {entry.name} the key 'nth' in the format file"
                    )
                words = groups(titled) | {"row": row.name}
                for nth, cell in enumerate(cells, 1):
                    if entry.nth in (None, nth):
                        value = next(
                            (figure(cell, found, _CELL) for found in NO_FIELDS.find(_CELL, cell)), None
                        )
                        yield _Figure(row.size or self.size, words, value, row.line, nth if is_open else 0)

    def _describe(self, entry: MetricEntry, found: _Figure) -> str:
        own = Fields({**self.fields.words, **found.words})
        plain = Fields({key: re.sub("[^a-z0-9]+", "_", word.lower()) for key, word in own.words.items()})
        name = re.sub(r"[^\w.+-]+", "_", plain.fill(entry.name) or entry.name, flags=re.ASCII)
        name = name.strip("_.+-")[:MAX_NAME_LENGTH]
        label = own.fill(entry.label or name) or name
        metric = shipped_metrics().get(name) or Metric(name, label, entry.unit or "", entry.better or "")
        if found.nth:
            suffix = f"_{found.nth}"
            name = name[: MAX_NAME_LENGTH - len(suffix)] + suffix
            metric = metric._replace(metric=name, label=f"{metric.label}, column {found.nth}")
        self.metrics.setdefault(name, metric)
        return name

    def _add(self, entry: MetricEntry) -> None:
        text, found = self._part(entry), defaultdict(list)
        for each in self._by_column(entry, text) if entry.column else self._by_pattern(entry, text):
            found[each.size, self._describe(entry, each)].append(each)
            if len(found) > _MOST_FIGURES:
                raise UnsoundError(f"it has over {_MOST_FIGURES:,} figures of one kind: tables are mixed")
        if not (found or entry.optional or entry.column):
            raise UnsoundError(f"{entry.name} is missing: no line matches '{entry.pattern[0]}'")
        pick = "mean" if entry.column and self._tables[text].is_grouped else entry.pick
        for (size, name), figures in found.items():
            if len(figures) > 1 and pick == "only":
                why = (
                    "tables are mixed under one banner"
                    if entry.column
                    else "runs are mixed, or the metric needs 'pick'"
                )
                raise UnsoundError(f"{name} is printed {len(figures)} times: {why}")
            chosen = {"last": figures[-1:], "mean": figures}.get(pick, figures[:1])
            self._keep(entry, size, name, chosen)

    def _keep(self, entry: MetricEntry, size: int, name: str, figures: list[_Figure]) -> None:
        values, where = [], f" (size {size})" * bool(entry.column)
        for each in figures:
            if each.value is None:
                raise UnsoundError(f"{name} is not a plain number in '{each.line[:120]}'")
            if each.value != 0 and not is_measurement(each.value):
                raise UnsoundError(f"{name} is {each.value}, which is no measurement{where}")
            if entry.scale and each.words.get("unit") not in entry.scale:
                raise UnsoundError(f"{name} has a unit that 'scale' does not list: '{each.line[:120]}'")
            values.append(each.value * entry.scale.get(each.words.get("unit", ""), 1))
        if all(values):
            self.values[size].setdefault(name, fmean(values))
        elif not entry.optional and (size or not entry.column):  # Nothing is sent at size 0.
            self.warnings.append(f"{name} is 0, which is no measurement{where}")
