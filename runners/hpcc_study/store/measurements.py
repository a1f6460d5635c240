"""Check measurements.csv and put it in the one form that R reads."""

from collections.abc import Collection
from pathlib import Path

from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_RUNTIMES
from hpcc_study.names import check_name, spelling
from hpcc_study.store.files import as_text
from hpcc_study.store.numbers import MARKS, readings
from hpcc_study.store.schema import CELL, MEASUREMENTS
from hpcc_study.store.sheet import Sheet

Row = dict[str, str]
Lines = list[tuple[int, Row]]

_COUNTS = ("block", "nodes", "ppn", "threads", "ranks")
_WHOLE = (*_COUNTS, "size")
_NUMBERS = (*_WHOLE, "value")
_THREADINGS = ("divided", "oversubscribed", "explicit", "")
_NOT_GIVEN = ("", "na", "n/a", "#n/a", "nan", "null")


def _decimal_mark(sheet: Sheet, lines: Lines) -> str:
    """The mark that the file's unambiguous numbers use."""
    shown: dict[str, tuple[int, str]] = {}
    ambiguous = None
    for line, row in lines:
        for column in _NUMBERS:
            text = row[column]
            if text.isdecimal() or (column != "value" and text.lower() in _NOT_GIVEN):
                continue
            found = readings(text)
            if not found:
                fix = "Write a number" + (", or remove the row." if column == "value" else ".")
                raise sheet.error(line, f"{column} is {repr(text[:40]) if text else 'empty'}. {fix}")
            if len(found) == 1:
                shown.setdefault(next(iter(found)), (line, text))
            elif found["."] != found[","] and (sheet.delimiter != "," or "," in text):
                ambiguous = ambiguous or (line, text)
    if len(shown) > 1:
        (mark, (first, example)), (_, (line, text)) = shown.items()
        raise sheet.error(
            line,
            f"'{text}' does not fit the decimal {MARKS[mark]} of '{example}' on line {first}. A spreadsheet "
            "may have misread the numbers: go back to the original, or use one decimal mark throughout.",
        )
    if ambiguous and not shown:
        line, text = ambiguous
        either = " or ".join(f"{number:g}" for number in readings(text).values())
        raise sheet.error(
            line, f"'{text}' could be {either}. Save with commas, decimal points and no thousands separators."
        )
    return next(iter(shown), ".")


def _plain_numbers(sheet: Sheet, lines: Lines) -> None:
    mark = _decimal_mark(sheet, lines)
    for line, row in lines:
        for column in _NUMBERS:
            text = row[column]
            if text.lower() in _NOT_GIVEN:
                row[column] = ""
                continue
            number = readings(text).get(mark)
            largest = 2**31 if column in _COUNTS else 2**53
            if number is None or (column != "value" and not (number.is_integer() and 0 <= number < largest)):
                raise sheet.error(line, f"{column} is '{text[:40]}'. Write a whole number below {largest}.")
            row[column] = repr(number) if column == "value" else str(int(number))
        if not row["ranks"] and row["nodes"] and row["ppn"]:
            ranks = int(row["nodes"]) * int(row["ppn"])
            if ranks >= 2**31:
                raise sheet.error(line, f"nodes times ppn is {ranks}, which is more ranks than MPI allows.")
            row["ranks"] = str(ranks)


def _check_names(sheet: Sheet, lines: Lines, declared: Collection[str]) -> None:
    for column in ("runtime", "benchmark", "metric"):
        first_lines = {row[column]: line for line, row in reversed(lines)}
        spellings: dict[str, str] = {}
        for name, line in sorted(first_lines.items(), key=lambda item: item[1]):
            if not name:
                raise sheet.error(line, f"{column} is empty. Fill it in on every row, or remove the row.")
            check_name(name, f"{sheet.path}, line {line}, {column}")
            other = spellings.setdefault(spelling(name), name)
            if other != name and not (name in declared and other in declared):
                raise sheet.error(
                    line, f"{column} '{name}' is '{other}' on line {first_lines[other]}. Spell it one way."
                )
        if column == "runtime" and len(first_lines) > MAX_RUNTIMES + 1:
            raise InputError(
                f"{sheet.path} has {len(first_lines)} runtimes. The limit is {MAX_RUNTIMES} and a control. Split it."
            )
    for line, row in lines:
        threading = row["threading"].lower()
        row["threading"] = "" if threading in _NOT_GIVEN else threading
        if row["threading"] not in _THREADINGS:
            choices = ", ".join(filter(None, _THREADINGS))
            raise sheet.error(line, f"threading is {threading!r}. Write {choices} or nothing.")


def _one_unit_each(sheet: Sheet, lines: Lines) -> None:
    units: dict[str, tuple[int, str]] = {}
    for line, row in lines:
        if row["unit"]:
            first, unit = units.setdefault(row["metric"], (line, row["unit"]))
            if unit != row["unit"]:
                raise sheet.error(
                    line,
                    f"{row['metric']} is in {row['unit']!r} here and in {unit!r} on line {first}. "
                    "Convert the values to one unit.",
                )
    for _, row in lines:
        row["unit"] = as_text(units.get(row["metric"], (0, ""))[1])


def _check_gaps(sheet: Sheet, lines: Lines) -> None:
    """Merged cells are saved empty, and would move a value to another cell or out of its block."""
    launches: dict[str, tuple[int, Row]] = {}
    for line, row in lines:
        first, launch = launches.setdefault(row["run_id"], (line, row))
        if row["run_id"] and launch is not row:
            for column in ("block", *CELL, "ranks"):
                if bool(row[column]) != bool(launch[column]):
                    empty, filled = (first, line) if row[column] else (line, first)
                    raise sheet.error(
                        empty, f"{column} is empty, but not on line {filled} of the same launch. Fill it in."
                    )


def _without_repeats(sheet: Sheet, lines: Lines) -> list[Row]:
    """A row counted twice would narrow every interval that it is in."""
    seen: dict[tuple[str, ...], tuple[int, Row]] = {}
    repeats = []
    for line, row in lines:
        row["run_id"] = row["run_id"] or ("" if row["block"] else f"line {line}")
        launch = ("block", row["block"]) if row["block"] else ("run_id", row["run_id"])
        key = (*launch, *(row[column] for column in (*CELL, "ranks", "runtime", "metric")))
        first, original = seen.setdefault(key, (line, row))
        if original is row:
            continue
        if original != row:
            raise sheet.error(
                line,
                f"a second {row['metric']} for {row['runtime']} with {launch[0]} {launch[1]!r} in this cell; "
                f"the first is on line {first}. Remove one, or give it a {launch[0]} of its own.",
            )
        repeats.append((line, first))
    if repeats:
        line, first = repeats[0]
        warn(f"{sheet.path}: line {line} repeats line {first}. Repeated rows ({len(repeats)}) count once.")
    return [row for _, row in seen.values()]


def read_measurements(path: Path, declared: Collection[str] = ()) -> list[Row]:
    """The rows, with the columns of the schema. `declared` are the study's runtimes, if it is known."""
    sheet = Sheet(path, MEASUREMENTS, optional=["ranks"])
    lines = list(sheet.rows())
    _check_names(sheet, lines, declared)
    _plain_numbers(sheet, lines)
    _one_unit_each(sheet, lines)
    _check_gaps(sheet, lines)
    return _without_repeats(sheet, lines)
