"""Print the answer in 80 columns: the table of runtimes by benchmarks, then the sentences."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from hpcc_study.analyse.answer import Answer, Entry
from hpcc_study.analyse.terminal import STYLES, WIDTH, print_lines, rendered, wrapped
from hpcc_study.console import out

_SHORT = {"equivalent": "equiv.", "inconclusive": "inconcl."}
# Longer names and labels continue on the next line.
_NAME_WIDTH, _LABEL_WIDTH = 24, 14


class _Column(NamedTuple):
    label: str
    width: int
    cells: list[Text]


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in name)


def _columns(entries: Sequence[Entry], words: Mapping[str, str]) -> list[_Column]:
    """A column for the runtimes' names, then one for each benchmark."""
    names = [_printable(name) for name in dict.fromkeys(entry.runtime for entry in entries)]
    columns = [_Column("", min(max(map(cell_len, names)), _NAME_WIDTH), [Text(n, "bold") for n in names])]
    for benchmark, label in {entry.benchmark: entry.label for entry in entries}.items():
        cells = [
            Text(f"{e.overhead}\n{words.get(e.verdict, e.verdict)}{e.mark}", STYLES.get(e.verdict, ""))
            for e in entries
            if e.benchmark == benchmark
        ]
        lines = [line for cell in cells for line in cell.plain.splitlines()]
        columns.append(_Column(label, max(min(cell_len(label), _LABEL_WIDTH), *map(cell_len, lines)), cells))
    return columns


def _parts(entries: Sequence[Entry], words: Mapping[str, str], gap: int, width: int) -> list[Table]:
    """The table, in as many parts as the width requires. Each part repeats the runtimes' names."""
    names, *benchmarks = _columns(entries, words)
    parts: list[list[_Column]] = [[]]
    for column in benchmarks:
        if names.width + sum(each.width + gap for each in (*parts[-1], column)) > width:
            parts.append([])
        parts[-1].append(column)
    tables = []
    for part in parts:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        table.add_column(width=names.width, overflow="fold")
        for column in part:
            # The box already puts one space between columns.
            table.add_column(
                Text(column.label), justify="right", width=column.width + gap - 1, overflow="fold"
            )
        for row in zip(names.cells, *(column.cells for column in part), strict=True):
            table.add_row(*row)
        tables.append(table)
    return tables


def _table(entries: Sequence[Entry]) -> list[Text]:
    """Shorten the verdicts, and then the gaps, if that keeps the table in one part."""
    width = max(WIDTH, out.width) if out.is_terminal else WIDTH
    layouts = [_parts(entries, words, gap, width) for words, gap in (({}, 2), (_SHORT, 2), (_SHORT, 1))]
    return [line for table in min(layouts, key=len) for line in (*rendered(table), Text())]


def answer_lines(answer: Answer) -> list[Text]:
    lines = []
    if answer.table:
        lines += [*_table(answer.table), *(Text(line.plain, "dim") for line in wrapped(answer.key)), Text()]
    lines += wrapped(answer.lead)
    for sentence in answer.sentences:
        first, *rest = wrapped(sentence.text, hanging="  ")
        start = first.plain.find(sentence.runtime)
        if start >= 0:
            first.stylize("bold", start, start + len(sentence.runtime))
        lines += [first, *rest]
    for note in answer.notes:
        lines += wrapped(f"Note: {note}", hanging="  ")
    return lines


def print_answer(answer: Answer) -> None:
    print_lines(answer_lines(answer))
