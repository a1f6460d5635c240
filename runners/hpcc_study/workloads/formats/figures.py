"""Read the values of a run, as its format file describes them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import NamedTuple

from hpcc_study.limits import MAX_NAME_LENGTH
from hpcc_study.model.cell import Metric
from hpcc_study.model.warnings import LaunchWarning, WarningCode
from hpcc_study.workloads.formats.fields import NO_FIELDS, Fields, groups
from hpcc_study.workloads.formats.file import FormatFile, MetricEntry
from hpcc_study.workloads.formats.table import Rows, read_rows
from hpcc_study.workloads.output_rules import (
    Printed,
    UnsoundError,
    is_measurement,
    missing,
    picked,
    plain_number,
)
from hpcc_study.workloads.patterns import figure, line_at
from hpcc_study.workloads.tables import shipped_metrics

_MOST_FIGURES = 5000
_CELL = "^{number}$"


class _Figure(NamedTuple):
    size: int
    words: Mapping[str, str]  # the placeholders of its name and label
    printed: Printed
    nth: int = 0  # its place among the columns of its title, if the format leaves open which is meant


class _Value(NamedTuple):
    """A metric at one size. It is the mean of `numbers`."""

    metric: str
    size: int
    numbers: list[float]
    entry: MetricEntry


class Figures:
    """`values` has the values by size and metric, in the order of the format's metrics."""

    def __init__(self, spec: FormatFile, fields: Fields, text: str, size: int) -> None:
        self.spec, self.fields, self.text, self.size = spec, fields, text, size
        self.values: dict[int, dict[str, float]] = defaultdict(dict)
        self.metrics: dict[str, Metric] = {}
        self.warnings: list[LaunchWarning] = []
        self._tables: dict[str, Rows] = {}
        found = [each for entry in spec.metric for each in self._read(entry)]
        self._keep(found)
        of_tables = [warning for table in self._tables.values() for warning in table.warnings]
        self.warnings = [*dict.fromkeys(of_tables + self.warnings)]

    def _part(self, entry: MetricEntry) -> str:
        if not entry.within:
            return self.text
        return next((found[0] for found in self.fields.find(entry.within, self.text)), "")

    def _by_pattern(self, entry: MetricEntry, text: str) -> Iterator[_Figure]:
        for pattern in entry.pattern:
            if matches := self.fields.find(pattern, text, every=True):
                for found in matches:
                    yield _Figure(
                        self.size, groups(found), Printed(figure(text, found, pattern), line_at(text, found))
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
                        WarningCode.REPEATED_TITLE(count=len(cells), title=title, metric=entry.name)
                    )
                words = groups(titled) | {"row": row.name}
                for nth, cell in enumerate(cells, 1):
                    if entry.nth in (None, nth):
                        value = next(
                            (figure(cell, found, _CELL) for found in NO_FIELDS.find(_CELL, cell)), None
                        )
                        yield _Figure(
                            row.size or self.size, words, Printed(value, row.line), nth if is_open else 0
                        )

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

    def _read(self, entry: MetricEntry) -> Iterator[_Value]:
        text, found = self._part(entry), defaultdict(list)
        for each in self._by_column(entry, text) if entry.column else self._by_pattern(entry, text):
            found[each.size, self._describe(entry, each)].append(each)
            if len(found) > _MOST_FIGURES:
                raise UnsoundError(f"it has over {_MOST_FIGURES:,} figures of one kind: tables are mixed")
        if not (found or entry.optional or entry.column):
            raise missing(entry.name, entry.pattern[0])
        pick = "mean" if entry.column and self._tables[text].is_grouped else entry.pick
        why = "tables are mixed under one banner" if entry.column else ""
        for (size, name), figures in found.items():
            numbers = [_scaled(entry, name, each) for each in figures[picked(name, len(figures), pick, why)]]
            # A sound run prints 0 for an optional metric that it did not measure, and for the rate at size 0.
            if all(numbers) or not (entry.optional or (entry.column and not size)):
                yield _Value(name, size, numbers, entry)

    def _keep(self, found: list[_Value]) -> None:
        names = [each.metric for each in found]
        headline = next((name for name in (*self.spec.headline, *names) if name in names), "")
        has_sizes = len({each.size for each in found}) > 1
        for metric, size, numbers, entry in found:
            where = f" (size {size})" if entry.column else ""
            # Among several sizes, a 0 is a value too small to print, and casts no doubt on the others.
            is_headline = metric == headline and (all(numbers) or not has_sizes)
            if all(
                is_measurement(metric, n, self.warnings, is_headline=is_headline, where=where)
                for n in numbers
            ):
                self.values[size].setdefault(metric, fmean(numbers))


def _scaled(entry: MetricEntry, name: str, found: _Figure) -> float:
    value, unit = plain_number(name, found.printed), found.words.get("unit", "")
    if entry.scale and unit not in entry.scale:
        raise UnsoundError(f"{name} has a unit that 'scale' does not list: '{found.printed.line[:120]}'")
    return value * entry.scale.get(unit, 1)
