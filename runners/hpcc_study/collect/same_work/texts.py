"""List the differences between a text of the baseline and that of another launch."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hpcc_study.collect.same_work.lines import Kind, Line, Text
from hpcc_study.collect.same_work.numbers import is_same_number, value_of
from hpcc_study.collect.same_work.steps import Steps, starts_alike

_FEW_ROWS = 8  # Up to so many lines with one wording are separate results. More are a table.
_LONG_REPORT = 40  # lines
_REWORDED_SHARE = 0.25  # of a long report's lines, which another build may word otherwise
_SHOWN_WIDTH = 80
_CRASH = re.compile(
    r"Traceback \(most recent|: (?:command )?not found$|Segmentation fault|Illegal instruction|Bus error"
    r"|error while loading shared libraries|core dumped"
)
_FAILURE = re.compile(r"(?i)\b(?:fatal|failed|aborted|diverged|nan|not converged?)\b|^error\b")


class Difference(NamedTuple):
    key: Hashable  # the same for the like difference between any two launches
    line: int
    words: str  # They follow the text's name in a sentence.


def _shown(line: Line) -> str:
    text = " ".join("".join(c if c.isprintable() else " " for c in line.text).split())
    return f"'{text[:_SHOWN_WIDTH]}{'...' if len(text) > _SHOWN_WIDTH else ''}'"


def _in_order(places: list[int]) -> int:
    """The length of the longest rising subsequence."""
    ends: list[int] = []
    for place in places:
        index = bisect(ends, place)
        ends[index : index + 1] = [place]
    return len(ends)


@dataclass
class TextComparison:
    base: Text
    other: Text
    steps: Steps | None = None  # the baseline's table of steps, if it is in this text
    is_simulation: bool = False  # Some text of the launch has a table of steps.
    is_other_build: bool = False
    has_drifted: bool = False
    is_mixed: bool = False  # Several processes print to it.
    is_printed: bool = False  # Standard output and error reach it in any order.
    is_learning: bool = False  # Both are the baseline's, so a number counts even if it looks like a time.
    seconds: tuple[float, float] = (0, 0)  # the two run times
    reliable_lines: int | None = None  # Where only a part was read, lines past this may seem to be missing.

    def differences(self) -> Iterator[Difference]:
        new_lines = [line for line in self.other.lines if line.wording not in self.base.rows]
        for line in new_lines:
            if _CRASH.search(line.text):
                yield Difference(
                    ("crash", line.wording), 0, f"has {_shown(line)}, and the baseline's has not"
                )
        yield from self._missing(new_lines)
        for wording, rows in self.base.rows.items():
            if others := self.other.rows.get(wording):
                yield from self._counts(rows, others) or self._numbers(rows, others)
        yield from self._order()

    def _is_preamble(self, line: Line) -> bool:
        """Another build describes its set-up otherwise. Its first step shows whether the problem is the same."""
        if not (self.is_other_build and self.steps and self.steps.is_named):
            return False
        return line.number < self.steps.rows[0].number

    def _needs(self, line: Line) -> bool:
        if line.kind in (Kind.REMARK, Kind.PROGRESS) or self._is_preamble(line):
            return False
        if self.reliable_lines is not None and line.number > self.reliable_lines:
            return False
        is_only_timing = line.kind is Kind.TIMING and (self.is_simulation or not any(line.results))
        return not (self.is_other_build and is_only_timing)

    def _missing(self, new_lines: list[Line]) -> Iterator[Difference]:
        base, other = self.base, self.other
        missing = [
            rows for wording, rows in base.rows.items() if wording not in other.rows and self._needs(rows[0])
        ]
        is_long = len(base.lines) >= _LONG_REPORT and len(missing) <= _REWORDED_SHARE * len(base.rows)
        has_failed = any(_FAILURE.search(line.text) for line in new_lines)
        if self.is_other_build and (self.is_simulation or is_long) and not has_failed:
            # It may word single lines otherwise, but it must have every table, and come to the same end.
            last_common = max((line.number for line in base.lines if line.wording in other.rows), default=0)
            step_wording = self.steps.rows[0].wording if self.steps else None
            missing = [
                rows
                for rows in missing
                if rows[0].number > last_common
                or rows[0].wording == step_wording
                or (rows[0].numbers and len(rows) > 2)
            ]
        instead = next((line for line in new_lines if line.kind is not Kind.REMARK), None)
        for line, *_ in missing:
            words = f"lacks the baseline's line {line.number}, {_shown(line)}"
            if instead:
                words += f", and has {_shown(instead)}"
            yield Difference(("count", line.wording), line.number, words)

    def _counts(self, rows: list[Line], others: list[Line]) -> list[Difference]:
        first, is_part = rows[0], self.reliable_lines is not None
        if len(rows) == len(others) or first.kind is Kind.PROGRESS or self._is_preamble(rows[-1]) or is_part:
            return []
        if first.kind is Kind.REMARK and not (len(rows) > 2 and any(first.results)):
            return []
        if self.is_other_build and not first.numbers and self.is_simulation:
            return []
        words = (
            f"has {len(others):,} line(s) like {_shown(others[-1])}, where the baseline's has {len(rows):,}, "
            f"from {_shown(first)} to {_shown(rows[-1])}"
        )
        return [Difference(("count", first.wording), rows[min(len(rows) - 1, len(others))].number, words)]

    def _numbers(self, rows: list[Line], others: list[Line]) -> Iterator[Difference]:
        if not rows[0].numbers or (len(rows) != len(others) and self.reliable_lines is None):
            return
        if Counter(map(self._values, rows)) == Counter(map(self._values, others)):
            return  # At most their order differs.
        pairs = list(zip(rows, others, strict=False))
        if self.is_mixed and not self.steps:
            pairs = list(zip(_by_results(rows), _by_results(others), strict=False))
        step_lines = {row.number for row in self.steps.rows} if self.steps else set()
        reported = set()
        for index, (row, other) in enumerate(pairs):
            for column, (first, second) in enumerate(
                zip(self._values(row), self._values(other), strict=True)
            ):
                is_step = column == 0 and row.number in step_lines
                if first is None or second is None:
                    continue
                key = "number", row.wording, column, index if len(rows) <= _FEW_ROWS else None
                if self.has_drifted and self._is_first_step(row) and not starts_alike(row, first, second):
                    key = "start", row.wording, column, index
                elif not is_step and self._may_differ(row):
                    continue
                if key in reported or is_same_number(first, second, row.wording):
                    continue
                if not self._are_run_times(first, second):
                    reported.add(key)
                    yield Difference(
                        key, row.number, f"has {_shown(other)} where the baseline's has {_shown(row)}"
                    )

    def _values(self, line: Line) -> tuple[str | None, ...]:
        return line.numbers if self.is_learning else line.results

    def _are_run_times(self, first: str, second: str) -> bool:
        """A script may print its whole seconds with no word beside them."""
        base, other = self.seconds
        are_apart = abs(base - other) >= 0.5 and max(base, other) >= 1
        return are_apart and abs(value_of(first) - base) <= 1 and abs(value_of(second) - other) <= 1

    def _is_first_step(self, row: Line) -> bool:
        if not (self.steps and self.steps.is_named):
            return False
        return self.steps.rows[0].number <= row.number < self.steps.rows[1].number

    def _may_differ(self, row: Line) -> bool:
        if self.is_other_build and self.is_simulation and row.kind is Kind.TIMING:
            return True  # Builds count their calls otherwise.
        is_before_steps = self.steps is not None and row.number < self.steps.rows[0].number
        return self._is_preamble(row) or (self.has_drifted and not is_before_steps)

    def _order(self) -> Iterator[Difference]:
        if self.is_mixed or self.has_drifted or (self.is_other_build and self.is_simulation):
            return
        base, other = _unique_lines(self.base), _unique_lines(self.other)
        expected = [line for key, line in base.items() if key in other]
        found = [(base[key].number, line) for key, line in other.items() if key in base]
        displaced = len(found) - _in_order([number for number, _ in found])
        if displaced > (max(3, len(found) // 5) if self.is_printed else 0):
            row, line = next(
                (a, b) for a, (number, b) in zip(expected, found, strict=True) if a.number != number
            )
            words = f"has another order: its line {line.number} is {_shown(line)}, and the baseline's is {_shown(row)}"
            yield Difference("order", row.number, words)


def _by_results(rows: list[Line]) -> list[Line]:
    return sorted(rows, key=lambda row: [result or "" for result in row.results])


def _unique_lines(text: Text) -> dict[Hashable, Line]:
    """The first of each line of content, in order."""
    found: dict[Hashable, Line] = {}
    for line in text.lines:
        if line.kind is Kind.CONTENT:
            found.setdefault((line.wording, line.results), line)
    return found
