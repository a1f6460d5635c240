"""Find the table in which a simulation reports its steps, and tell whether two runs of it drift apart."""

import re
from itertools import pairwise
from typing import NamedTuple

from hpcc_study.collect.same_work.lines import Line, Text, is_integer
from hpcc_study.collect.same_work.numbers import is_same_number, relative_difference, value_of

_STEP_WORDS = re.compile(
    r"(?i)(?<![a-z])(?:(?:time)?steps?|iter(?:ation)?s?|it|cycle|epoch|time|ts?)(?![a-z])"
)
_ALIKE = 0.01
_FAR_OUT = 10  # times the largest value in the baseline's later rows,
_FEWEST_ROWS = 3  # of which there are at least so many


class Steps(NamedTuple):
    """The rows that count the steps, with one wording."""

    rows: list[Line]
    is_named: bool  # A word such as "step" stands in its first row or above it.


def _counting_rows(rows: list[Line]) -> list[Line]:
    """Other rows may have the same wording, but they do not begin with a whole number too."""
    return [row for row in rows if is_integer(row.numbers[0])] or rows


def find_steps(text: Text) -> Steps | None:
    """The first table whose first column rises. One that names its steps is preferred."""
    above = {line.number: previous.text for previous, line in pairwise(text.lines)}
    tables = []
    for all_rows in text.rows.values():
        if len(all_rows) < 2 or not all_rows[0].numbers:
            continue
        rows = _counting_rows(all_rows)
        if len(rows) > 1 and value_of(rows[0].numbers[0]) < value_of(rows[1].numbers[0]):
            is_named = bool(_STEP_WORDS.search(f"{above.get(rows[0].number, '')} {rows[0].text}"))
            tables.append(Steps(rows, is_named))
    return max(tables, key=lambda table: (table.is_named, len(table.rows)), default=None)


def has_same_steps(steps: Steps, other: Text) -> bool:
    rows = other.rows.get(steps.rows[0].wording, [])
    return [row.numbers[0] for row in steps.rows] == [row.numbers[0] for row in _counting_rows(rows)]


def _paired_results(rows: list[Line], others: list[Line]) -> list[tuple[Line, int, str, str]]:
    return [
        (row, column, first, second)
        for row, other in zip(rows, others, strict=False)
        for column, (first, second) in enumerate(zip(row.results, other.results, strict=True))
        if first is not None and second is not None
    ]


def starts_alike(row: Line, first: str, second: str) -> bool:
    largest = max(abs(value_of(number)) for number in row.numbers)
    is_negligible = abs(value_of(first) - value_of(second)) <= _ALIKE**2 * largest
    return is_negligible or relative_difference(first, second) <= _ALIKE


def drifts_apart(steps: Steps, base: Text, other: Text) -> bool:
    """Whether the values of the first step are alike, and those of later steps part but stay of their size."""
    begin, end = steps.rows[0].number, steps.rows[1].number
    wordings = {line.wording for line in base.lines if begin <= line.number < end}
    partings = []
    for wording in wordings:
        rows = [row for row in base.rows[wording] if row.number >= begin]
        others = other.rows.get(wording, [])[-len(rows) :]
        pairs = _paired_results(rows, others)
        pairs = [pair for pair in pairs if pair[1] or wording != steps.rows[0].wording]  # without the steps
        # A solver that converges on one side only stays within the values of its first rows.
        later = rows[min(len(rows) // 2, max(0, len(rows) - _FEWEST_ROWS))].number
        largest = max((abs(value_of(first)) for row, _, first, _ in pairs if row.number >= later), default=0)
        for row, _, first, second in pairs:
            if is_same_number(first, second):
                continue
            if row.number < end and not starts_alike(row, first, second):
                return False
            if row.number >= later and abs(value_of(second)) > _FAR_OUT * largest:
                return False
            if not (is_integer(first) and is_integer(second)):
                partings.append((row.number, relative_difference(first, second)))
    # Where nothing says that the rows are steps, the parting must begin small.
    return bool(partings) and (steps.is_named or min(partings)[1] <= _ALIKE)
