"""The format that a format file describes."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from hpcc_study.limits import MAX_NAME_LENGTH
from hpcc_study.model.outcome import Cause
from hpcc_study.model.warnings import WarningCode
from hpcc_study.workloads.formats.base import Piece, Reading, Result
from hpcc_study.workloads.formats.documents import as_lines, one_for_each_item
from hpcc_study.workloads.formats.fields import NO_FIELDS, Fields, groups
from hpcc_study.workloads.formats.figures import Figures
from hpcc_study.workloads.formats.file import FIELD, FormatFile
from hpcc_study.workloads.formats.log import Log
from hpcc_study.workloads.formats.table import Row, read_rows
from hpcc_study.workloads.output_rules import UnsoundError, check_failed, check_passed
from hpcc_study.workloads.patterns import SlowPatternError
from hpcc_study.workloads.tables import shipped_benchmarks

_TELLING_FIGURES = 8
_TABLE_LINES = 1000  # that are kept below a header, in a long run
_DECIMAL = re.compile(r"[0-9]+\.[0-9]+")


def _lines_of(pattern: str | None, log: Log) -> list[int]:
    matches = NO_FIELDS.find(pattern, log.clean, every=True) if pattern else []
    return [*dict.fromkeys(log.line_at(found.start()) for found in matches)]


def _is_telling(rows: list[Row]) -> bool:
    """Whether two runs could hardly print these rows alike. A steady machine repeats small figures such as 1.20."""
    figures = {cell for row in rows for cell in row.line.split(" ") if _DECIMAL.fullmatch(cell)}
    is_fine = any(len(figure.replace(".", "").lstrip("0")) >= 4 for figure in figures)
    return is_fine and len(figures) >= _TELLING_FIGURES


@dataclass(frozen=True)
class DescribedFormat:
    name: str
    spec: FormatFile
    definition: str = ""  # the text of a user's file, which is stored with each run
    file_name: str = "output.txt"

    @property
    def description(self) -> str:
        return self.spec.description

    def starts(self, log: Log) -> list[int]:
        banners = _lines_of(self.spec.banner, log)
        for line in _lines_of(self.spec.not_after, log):
            del banners[(place := bisect_left(banners, line)) : place + 1]
        return banners

    def spans(self, log: Log) -> list[range]:
        spans = []
        for first, following in pairwise([*self.starts(log), len(log.lines)]):
            output = Log(log.text(first, following))
            ends = Fields.of(self.spec, output.clean).find(self.spec.end or self.spec.banner, output.clean)
            last = output.line_at(ends[0].end() - 1) if ends else 0
            spans.append(range(first, first + last + 1))
        return spans

    def needed_lines(self, log: Log) -> Iterator[range]:
        spec = self.spec
        if spec.json_list:  # A document cannot be parsed once a line is gone.
            yield range(len(log.lines))
            return
        patterns = [spec.not_after, spec.stop, spec.section, spec.end, spec.unique, spec.no_figures]
        patterns += [*spec.fields, *spec.shared, *spec.passed, *spec.failed, *spec.warnings.values()]
        patterns += [pattern for entry in spec.metric for pattern in entry.pattern]
        patterns += [spec.options.line] if spec.options else []
        for pattern in filter(None, patterns):
            if not FIELD.sub("", pattern).strip():  # It is only a field, whose own pattern keeps its line.
                continue
            # The fields may have been given long before, so any word stands in for each.
            loose = FIELD.sub(lambda field: field[0] if field[1] == "number" else ".*?", pattern)
            for found in NO_FIELDS.find(loose, log.clean, every=True):
                yield range(log.line_at(found.start()), log.line_at(found.end() - 1) + 1)
        for found in re.finditer(f"(?m)^(?:{spec.table.header})", log.clean) if spec.table else ():
            yield range(line := log.line_at(found.start()), line + _TABLE_LINES)

    def split(self, text: str, where: str) -> list[Piece]:
        log = Log(text)
        outputs = (log.text(first, end) for first, end in pairwise([*self.starts(log), len(log.lines)]))
        runs = (run for output in outputs for run in self._runs(output))
        return [self._piece(run)._replace(measures=self._measures(run)) for run in runs]

    def _searched(self, text: str, *, strict: bool = False) -> str:
        """Return a run's text as the patterns see it. Only with `strict` is damaged JSON an error."""
        clean = Log(text).clean
        try:
            return as_lines(clean) if self.spec.json_list else clean
        except UnsoundError:
            if strict:
                raise
            return clean

    def _measures(self, text: str) -> bool:
        return not (self.spec.no_figures and NO_FIELDS.find(self.spec.no_figures, self._searched(text)))

    def _runs(self, output: str) -> list[str]:
        """Each run's text is whole by itself: it has the output's opening, and the lines that all runs share."""
        log = Log(output)
        if self.spec.json_list:
            with suppress(UnsoundError):
                return one_for_each_item(log.clean, self.spec.json_list) or [output]
        for stop in _lines_of(self.spec.stop, log)[:1]:
            log = Log(output := log.text(0, stop + 1))
        if len(starts := _lines_of(self.spec.section, log)) < 2:
            return [output]
        shared = sorted({line for pattern in self.spec.shared for line in _lines_of(pattern, log)})
        return [
            log.text(0, starts[0]) + log.text(first, end) + "".join(log.lines[n] for n in shared if n >= end)
            for first, end in pairwise([*starts, len(log.lines)])
        ]

    def _piece(self, text: str) -> Piece:
        spec, clean = self.spec, self._searched(text)
        fields, opening = Fields.of(spec, clean), NO_FIELDS.find(spec.banner, clean)
        clean = clean[opening[0].start() if opening else 0 :]
        start = clean.partition("\n")[0]
        unique = "".join(found[0] for found in fields.find(spec.unique, clean)) if spec.unique else ""
        if spec.end:
            end = next((found.end() for found in fields.find(spec.end, clean)), None)
            content = clean[:end].rstrip()
            if spec.identity:
                return Piece.of(text, self.name, content, (end and fields.fill(spec.identity)) or "")
            return Piece.of(text, start, content, content if end else "", telling=bool(unique))
        rows = read_rows(spec.table, clean, strict=False).rows if spec.table else []
        content = "".join(f"{line}\n" for line in (start + unique, *(row.line for row in rows)))
        if not rows and _has_figures(spec, fields, clean):
            content = clean
        outcome = content if _is_telling(rows) else ""
        return Piece.of(text, start, content, outcome, telling=bool(outcome or unique), open_ended=True)

    def read(self, text: str) -> Reading:
        reading = Reading()
        try:
            self._read(self._searched(text, strict=True), reading)
        except UnsoundError as error:
            reading.fail(error)
        except SlowPatternError as error:
            reading.reject(str(error))
        return reading

    def _read(self, clean: str, reading: Reading) -> None:
        spec, fields = self.spec, Fields.of(self.spec, clean)
        find = partial(fields.find, text=clean)
        self._describe(fields, clean, reading)
        check_failed(spec.failed, find)
        if spec.end and not find(spec.end):
            hint = f": no line matches 'end', '{spec.end}'" if self.definition else ""
            raise UnsoundError(f"the text ends before the results do{hint}", Cause.CUT_OFF)
        check_passed(spec.passed, find)
        if missing := self._missing(fields, reading):
            reason = f"the lines that give {' and '.join(missing)} are missing or damaged"
            raise UnsoundError(reason, Cause.MISSING_LINE)
        figures = Figures(spec, fields, clean, reading.size or 0)
        if not figures.values:
            if spec.table and not read_rows(spec.table, clean).rows:
                raise UnsoundError("the text ends before the table's first row", Cause.CUT_OFF)
            raise UnsoundError("it has no result in a known unit, or only zeros")
        own = (fields.fill(text) for text, pattern in spec.warnings.items() if find(pattern))
        reading.warnings += [*(WarningCode.FORMAT(text=text) for text in own if text), *figures.warnings]
        reading.results = [Result(reading.benchmark, size, values) for size, values in figures.values.items()]
        measured = [*dict.fromkeys(name for values in figures.values.values() for name in values)]
        reading.metrics = {name: figures.metrics[name] for name in measured}
        # A table's sizes share a launch, and pooling takes cells to be independent: they get no headline.
        headline = (
            "" if reading.results[1:] else next((n for n in spec.headline if n in measured), measured[0])
        )
        label = shipped_benchmarks().get(reading.benchmark, {}).get("label") or fields.fill(spec.label or "")
        unit = spec.size_unit if any(figures.values) else None
        reading.row = (label or reading.benchmark, headline, spec.level, unit or "")

    def _describe(self, fields: Fields, clean: str, reading: Reading) -> None:
        spec = self.spec
        name = (fields.fill(spec.benchmark) or "").lower()
        for pattern, replacement in spec.rename.items():
            name = re.sub(pattern, replacement, name)
        reading.benchmark = re.sub("[^a-z0-9]+", "-", name).strip("-")[:MAX_NAME_LENGTH]
        reading.known_as = fields.fill(spec.known_as or "") or ""
        counts = (fields.count(templates) for templates in (spec.ranks, spec.nodes, spec.ppn, spec.threads))
        reading.ranks, reading.nodes, reading.ppn, reading.threads = (
            n if n and n < 2**31 else None for n in counts
        )
        # The 1 is then the format's own, and no count that the program printed.
        template = next((each for each in spec.ranks if fields.fill(each) is not None), "")
        reading.is_serial = reading.ranks == 1 and template.startswith("1")
        reading.size, reading.has_size_rows = fields.count(spec.size), spec.table is not None
        reading.idle_ranks = None if spec.idle_ranks == "any" else fields.count([spec.idle_ranks or ""]) or 0
        reading.work, reading.tuning = fields.each(spec.work), fields.each(spec.tuning)
        for line in fields.find(spec.options.line, clean, every=True) if spec.options else ():
            options = map(groups, re.finditer(spec.options.pattern if spec.options else "", line[0][:10_000]))
            reading.work |= {each.get("name", "option"): each.get("value") or "on" for each in options}
        reading.facts = {"executable": (fields.first(spec.executable) or "")[:100]}
        for fact, settings in (("work", reading.work), ("tuning", reading.tuning)):
            reading.facts[fact] = ", ".join(f"{name}={value}" for name, value in settings.items())

    def _missing(self, fields: Fields, reading: Reading) -> list[str]:
        """An empty template says that a run need not tell."""
        spec = self.spec
        missing = [] if reading.benchmark else ["the benchmark"]
        for key in ("size", "ranks"):
            if (
                (templates := getattr(spec, key))
                and fields.first(templates) != ""
                and not getattr(reading, key)
            ):
                missing.append(f"the {key}")
        return missing + [name for name, template in spec.work.items() if fields.fill(template) is None]


def _has_figures(spec: FormatFile, fields: Fields, clean: str) -> bool:
    return any(fields.find(pattern, clean) for entry in spec.metric for pattern in entry.pattern)
