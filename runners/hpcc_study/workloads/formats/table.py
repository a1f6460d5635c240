"""Read a table whose columns are known by their titles."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from hpcc_study.model.warnings import LaunchWarning, WarningCode
from hpcc_study.workloads.formats.file import Table
from hpcc_study.workloads.output_rules import UnsoundError

_WHOLE_FIGURE = re.compile(r"[.,][0-9]{2}|[a-z]{3}$")


@dataclass
class Row:
    size: int
    name: str  # the first word, in a table that has no sizes
    cells: dict[str, list[str]]  # by title, which several columns may share
    line: str


@dataclass
class Rows:
    rows: list[Row] = field(default_factory=list)
    warnings: list[LaunchWarning] = field(default_factory=list)
    is_grouped: bool = False


def _is_cut(spec: Table, words: list[str], titles: list[str]) -> bool:
    """A table has no last line of its own, so a cut may fall inside a figure."""
    is_unused = spec.unused and re.fullmatch(spec.unused, titles[-1])
    return len(words) < len(titles) or not (is_unused or _WHOLE_FIGURE.search(words[-1]))


def _lines(spec: Table, text: str) -> Iterator[tuple[list[str], str, bool]]:
    """The titles, a line below them, and whether the text ends inside that line."""
    titles: list[str] = []
    *whole, last = text.split("\n")
    for number, line in enumerate([*whole, last]):
        if re.match(spec.header, line):
            titles = [found[0].strip() for found in re.finditer(spec.title, line)]
        elif titles and line:
            yield titles, line, number == len(whole)


def read_rows(spec: Table, text: str, *, strict: bool = True) -> Rows:
    found = Rows()
    for titles, line, is_last in _lines(spec, text):
        words, is_row = line.split(" "), re.match(spec.row, line)
        if is_last and (is_row or line.replace(" ", "").isdecimal()) and _is_cut(spec, words, titles):
            found.warnings.append(WarningCode.CUT_ROW())
            continue
        cells: dict[str, list[str]] = {}
        for title, word in zip(titles, words, strict=False):
            cells.setdefault(title, []).append(word)
        size, *other_sizes = next((cells[title] for title in cells if re.fullmatch(spec.size, title)), ["0"])
        if not (is_row and size.isdecimal()):
            continue
        # A message may follow on the same line, but a further number may be the rest of a split one.
        if strict and (len(words) < len(titles) or "".join(words[len(titles) :])[:1].isdigit()):
            raise UnsoundError(f"a row has {len(words)} figures under {len(titles)} titles: '{line[:80]}'")
        if strict and set(other_sizes) - {size}:
            raise UnsoundError(f"the columns of sizes share a title and disagree: '{line[:80]}'")
        found.is_grouped |= any(spec.group and re.fullmatch(spec.group, title) for title in titles)
        found.rows.append(Row(int(size[:15]), words[0], cells, line))
    for before, after in pairwise(row.size for row in found.rows if spec.doubles):
        if 0 < before < after != 2 * before:
            found.warnings.append(WarningCode.LOST_ROW(after=after, before=before))
    return found
