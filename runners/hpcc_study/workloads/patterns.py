"""The placeholders of a benchmark file, and the reading of a figure from a program's output."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from hpcc_study.errors import InputError, suggest
from hpcc_study.job.placeholders import PLACEHOLDER
from hpcc_study.model.cell import Cell
from hpcc_study.workloads.hpcc.sizes import process_grid

CELL_WORDS = ("size", "nodes", "ppn", "ranks", "threads", "grid_p", "grid_q")

# The group is atomic and looks behind, so that no pattern around it can match only a part of a number.
_NUMBER = (
    r"(?<![0-9.+-])(?<![0-9.][eEdD])"
    r"(?P<number>(?>[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEdD][-+]?[0-9]+)?|(?i:nan|inf(?:inity)?)\b)))"
)
# A number goes on if a decimal comma, a thousands separator, a clock's colon or another rank's line follows.
_GOES_ON = re.compile(r"[.,:'_+\u2212\ufffd-][0-9]|[eE][-+]?(?!\w)|(?![0-9])\d")
_JOINS = ",:'_"
_WENT_BEFORE = re.compile(rf"(?:[0-9][{_JOINS}]|\u2212)\Z")
ESCAPE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\0\ufeff\u200b]")

# The parts of a pattern: an escape, a set, a count, and a brace that is plain text.
_SYNTAX = re.compile(r"\\N\{[^}]*\}|\\.|(?P<set>\[\^?\]?(?:\\.|[^]\\])*\])|\{(?:\d+,?|,)\d*\}|(?P<brace>\{)")

_SECONDS, _SECONDS_A_CHARACTER = 2.0, 1e-6  # This is the CPU time that one search may take.
# Thousands of launches must not each wait for a slow pattern, and a sound output must still be read with it.
_MAX_TIMEOUTS, _SECONDS_ONCE_SLOW = 3, 0.01
_timeouts: Counter[str] = Counter()


class SlowPatternError(InputError):
    """A user's pattern took too long to search a text."""

    def __init__(self, pattern: str) -> None:
        super().__init__(
            f"the pattern '{pattern}' takes too long to search. Simplify it: avoid a repeat inside a repeat, "
            "such as (\\w+ ?)+, and start it with ^ or with words of the line"
        )


def tidy(text: str) -> str:
    """Remove what terminals and pasting add: colours, indents, blank lines, and runs of spaces."""
    lines = (" ".join(line.split()) for line in ESCAPE.sub("", text).replace("\r", "\n").split("\n"))
    return "".join(f"{line}\n" for line in lines if line)


def words_of(cell: Cell) -> dict[str, str]:
    counts = cell.size, cell.nodes, cell.ppn, cell.ranks, cell.threads, *process_grid(cell.ranks or 1)
    return dict(zip(CELL_WORDS, map(str, counts), strict=True))


def fill(template: str, words: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: words[found[1]] if found[1] else found[0][0], template)


def check_placeholders(template: str, allowed: tuple[str, ...] = CELL_WORDS) -> str:
    for word in filter(None, PLACEHOLDER.findall(template)):
        if word not in allowed:
            raise ValueError(f"{{{word}}} is not a placeholder here. {suggest(word, allowed)}")
    return template


@lru_cache(maxsize=4096)
def _filled(pattern: str, cell: Cell) -> str:
    """Fill in the placeholders, so that {size} matches 4 and not the start of 4096. Tidy spaces as in the text."""
    whole = {word: f"(?<![0-9]){value}(?![0-9])" for word, value in words_of(cell).items()}
    pattern = re.sub(r"(?<![\\\[])\^ (?![*+?{])", "^", re.sub("  +", " ", pattern))
    return fill(pattern, whole | {"number": _NUMBER})


def _as_in_re(part: re.Match[str]) -> str:
    """Escape what is plain text to `re` and syntax to `regex`, such as [[:alpha:]] and x{e}."""
    if part["set"]:
        return "[" + re.sub(r"\\.|(\[)", lambda inner: r"\[" if inner[1] else inner[0], part["set"][1:])
    return r"\{" if part["brace"] else part[0]


@lru_cache(maxsize=4096)
def _compiled(expression: str) -> Any:
    """Compile with `regex`, which unlike `re` can stop a search. Its matches have the same interface."""
    import regex  # It is slow to import, and only the reading of outputs needs it.

    return regex.compile(_SYNTAX.sub(_as_in_re, expression), regex.MULTILINE | regex.VERSION0)


def search(pattern: str, cell: Cell, text: str, *, every: bool = False) -> list[re.Match[str]]:
    """Find the first match or every match, within a limit of CPU time."""
    seconds = _SECONDS if _timeouts[pattern] < _MAX_TIMEOUTS else _SECONDS_ONCE_SLOW
    limit = seconds + len(text) * _SECONDS_A_CHARACTER
    matches = _compiled(_filled(pattern, cell)).finditer(text, timeout=limit)
    try:
        return list(islice(matches, None if every else 1))
    except TimeoutError:
        _timeouts[pattern] += 1
        raise SlowPatternError(pattern) from None


def check_pattern(pattern: str, allowed: tuple[str, ...] = CELL_WORDS) -> str:
    """Refuse what is no regular expression of Python's `re`, or matches an empty text."""
    cell = Cell("", 1, 1, 1, "", 1)
    expression = _filled(check_placeholders(pattern, allowed), cell)
    try:
        re.compile(expression)
        shortest_match, _ = _parser.parse(expression).getwidth()
        empty = shortest_match == 0 and search(pattern, cell, "")
    except SlowPatternError as error:
        raise ValueError(f"{error}.") from None
    except (re.error, OverflowError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise ValueError(
            f"this is no regular expression: {cause}. Put \\ before a literal ( ) [ ] * + or ?."
        ) from None
    if empty:
        raise ValueError("this matches even an empty output. Give some words of the line.")
    return pattern


def check_figure_pattern(pattern: str) -> str:
    if PLACEHOLDER.findall(pattern).count("number") != 1:
        raise ValueError("it must hold {number} once, where the figure stands, as in 'Time = {number}'.")
    return check_pattern(pattern, (*CELL_WORDS, "number"))


def line_at(text: str, found: re.Match[str]) -> str:
    start = text.rfind("\n", 0, found.start()) + 1
    return text[start : start + 120].partition("\n")[0]


def figure(text: str, found: re.Match[str], pattern: str) -> float | None:
    """The figure of a match, unless the text around it shows that it is only a part of one.

    A character between two numbers separates them if the pattern spells it out, as in a CSV line."""
    if found["number"] is None:
        return None
    start, end = found.span("number")
    before, _, after = pattern.replace("(?:", "(").partition("{number}")
    if _GOES_ON.match(text, end) and (end == found.end() or (text[end] in _JOINS and text[end] not in after)):
        return None
    if _WENT_BEFORE.search(text[max(0, start - 2) : start]) and text[start - 1] not in before:
        return None
    return float(found["number"].lower().replace("d", "e"))


def is_measurement(value: float) -> bool:
    """Overheads are ratios, so only a positive, finite figure is of use."""
    return 0 < value < math.inf
