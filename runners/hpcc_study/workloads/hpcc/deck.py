"""HPCC's input deck: read a user's by line position, as HPCC does, and write a cell's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hpcc_study.console import warn
from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_CONFIG_BYTES
from hpcc_study.model.cell import Tuning
from hpcc_study.resources import HPCC_CONFIGS
from hpcc_study.text import read_text
from hpcc_study.workloads.hpcc.sizes import INT_MAX, process_grid

if TYPE_CHECKING:
    from jinja2 import Template

DECK_NAME = "hpccinf.txt"
DEFAULT_NB = 192

_HPL_LINES = 31  # HPL.dat ends here; hpccinf.txt goes on with PTRANS
_MAX_VALUES = 20  # HPL_MAX_PARAM
_THRESHOLD_LINE = 13
_WHOLE = re.compile(r"[+-]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[+-]?([0-9]{1,9}\.?[0-9]{0,12}|\.[0-9]{1,12})([eE][+-]?[0-9]{1,2})?")


class _Line(NamedTuple):
    number: int
    name: str
    low: int
    high: int = INT_MAX
    counted_on: int = 0  # the line that says how many values this one has


_N = _Line(6, "N", 1, counted_on=5)
_NB = _Line(8, "NB", 1, counted_on=7)
_P = _Line(11, "P", 1, counted_on=10)
_Q = _Line(12, "Q", 1, counted_on=10)

# By the template's variable: the line, and HPCC's own default.
_TUNING = {
    "pmap": (_Line(9, "PMAP", 0, 1), 0),
    "pfact": (_Line(15, "PFACT", 0, 2, counted_on=14), 2),
    "nbmin": (_Line(17, "NBMIN", 1, counted_on=16), 4),
    "ndiv": (_Line(19, "NDIV", 2, counted_on=18), 2),
    "rfact": (_Line(21, "RFACT", 0, 2, counted_on=20), 1),
    "bcast": (_Line(23, "BCAST", 0, 5, counted_on=22), 1),
    "depth": (_Line(25, "DEPTH", 0, counted_on=24), 1),
    "swap": (_Line(26, "SWAP", 0, 2), 2),
    "swap_threshold": (_Line(27, "the swapping threshold", 0), 64),
    "l1": (_Line(28, "the form of L1", 0, 1), 0),
    "u": (_Line(29, "the form of U", 0, 1), 0),
    "equilibration": (_Line(30, "equilibration", 0, 1), 1),
    "alignment": (_Line(31, "the memory alignment", 1), 8),
}
_DEFAULT_TUNING = {key: default for key, (_, default) in _TUNING.items()}


@dataclass(frozen=True)
class UserDeck:
    text: str
    sizes: list[int]
    block_sizes: list[int]
    grids: list[tuple[int, int]]
    threshold: float
    tuning: Mapping[str, int]  # the first value of each tuning line
    unused: list[str]  # what the deck asks for that a study leaves out


class _Reader:
    def __init__(self, text: str, where: str) -> None:
        self.lines = text.rstrip().split("\n")
        self.where = where

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.where}, line {number}: {problem}")

    def words(self, number: int) -> list[str]:
        return self.lines[number - 1].split() if number <= len(self.lines) else []

    def misplaced(self, number: int, wanted: str) -> InputError:
        found = " ".join(self.words(number))[:60]
        return self.error(
            number,
            f"expected {wanted}, found {found!r}. Write plain digits, and check that no line "
            "above was added or lost: a deck is read by line position.",
        )

    def values(self, line: _Line) -> list[int]:
        """As in HPCC, values beyond the announced count are a comment."""
        count = 1
        if line.counted_on:
            (count,) = self.values(_Line(line.counted_on, f"the count of {line.name}", 1, _MAX_VALUES))
        words = self.words(line.number)
        given = next((i for i, word in enumerate(words) if not _WHOLE.fullmatch(word)), len(words))
        is_a_count = line.counted_on and words[1:3] == ["#", "of"]
        has_grouped_digits = any(re.fullmatch("0[0-9]{2}", word) for word in words[1:given])
        if not given or is_a_count or has_grouped_digits:
            raise self.misplaced(line.number, line.name)
        if given < count:
            raise self.error(
                line.number,
                f"line {line.counted_on} announces {count} values of {line.name}, and this line gives "
                f"{given}. Add the rest, or set line {line.counted_on} to {given}.",
            )
        values = [int(word) for word in words[:count]]
        for value in values:
            if not line.low <= value <= line.high:
                raise self.error(
                    line.number,
                    f"{line.name} is {value}. Use a value from {line.low} to {line.high}, and check that "
                    "no line above was added or lost.",
                )
        return values

    def threshold(self) -> float:
        word = "".join(self.words(_THRESHOLD_LINE)[:1])
        if not _DECIMAL.fullmatch(word):
            raise self.misplaced(_THRESHOLD_LINE, "the residual threshold, such as 16.0")
        if float(word) <= 0:
            raise self.error(
                _THRESHOLD_LINE,
                f"a threshold of {word} turns the checks off, and HPCC then reports failure. Use 16.0.",
            )
        return float(word)


def _only_first(line: _Line, values: list[int]) -> str:
    return (
        f"line {line.number}: of {len(values)} values of {line.name}, only the first ({values[0]}) is used, "
        "since HPCC would report the best of several runs."
    )


@lru_cache(maxsize=4096)
def parse_deck(text: str, where: str = DECK_NAME) -> UserDeck:
    reader = _Reader(text, where)
    if len(reader.lines) < _HPL_LINES:
        last = len(reader.lines) if text.strip() else 0
        raise reader.error(
            last + 1,
            f"missing. The deck ends after line {last}, and HPL needs {_HPL_LINES} lines. Restore the rest.",
        )
    sizes, block_sizes = reader.values(_N), reader.values(_NB)
    grids = list(zip(reader.values(_P), reader.values(_Q), strict=True))
    threshold = reader.threshold()
    tuning, unused = {}, []
    if len(block_sizes) > 1:
        unused.append(_only_first(_NB, block_sizes))
    for key, (line, _) in _TUNING.items():
        values = reader.values(line)
        tuning[key] = values[0]
        if len(values) > 1:
            unused.append(_only_first(line, values))
    if "alignment" in reader.words(_HPL_LINES + 1):
        raise reader.misplaced(_HPL_LINES + 1, "a separator or the end of the deck")
    for number, what in ((33, "sizes"), (35, "block sizes")):
        if re.match("[1-9]", "".join(reader.words(number)[:1])):
            unused.append(f"line {number}: the further PTRANS {what} are not used; PTRANS follows N and NB.")
    return UserDeck(text, sizes, block_sizes, grids, threshold, tuning, unused)


def read_deck(path: Path) -> UserDeck:
    """A user's HPL.dat or hpccinf.txt, checked. Warns of whatever in it will not be used."""
    deck = parse_deck(read_text(path, MAX_CONFIG_BYTES, "an HPL.dat or hpccinf.txt"), str(path))
    for remark in deck.unused:
        warn(f"{path}, {remark}")
    return deck


def block_size(tuning: Tuning) -> int:
    return tuning.nb or (parse_deck(tuning.deck).block_sizes[0] if tuning.deck else DEFAULT_NB)


def tuning_lines(tuning: Tuning) -> Mapping[str, int]:
    return parse_deck(tuning.deck).tuning if tuning.deck else _DEFAULT_TUNING


@cache
def _template() -> "Template":
    from jinja2 import StrictUndefined, Template  # slow to import, and collecting does without it

    source = (HPCC_CONFIGS / f"{DECK_NAME}.j2").read_text(encoding="utf-8")
    template: Template = Template(source, undefined=StrictUndefined, keep_trailing_newline=True)
    return template


@lru_cache(maxsize=4096)
def write_deck(label: str, n: int, ranks: int, tuning: Tuning) -> str:
    """A deck with one value on every line, so that HPCC runs once."""
    p, q = process_grid(ranks)
    threshold = parse_deck(tuning.deck).threshold if tuning.deck else 16.0
    return _template().render(
        tuning_lines(tuning), label=label, n=n, nb=block_size(tuning), p=p, q=q, threshold=threshold
    )
