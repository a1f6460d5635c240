"""Compare all that two launches printed and wrote, and learn from the baseline's launches what varies anyway."""

import re
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from hpcc_study.collect.same_work.lines import Kind, Names, Text, read_text
from hpcc_study.collect.same_work.steps import drifts_apart, find_steps, has_same_steps
from hpcc_study.collect.same_work.texts import Difference, TextComparison
from hpcc_study.store.written import Content

PRINTED = ""  # the name that stands for what the program printed
_SMALLER = 0.9  # A file of a steady size may be this much of the baseline's,
_MUCH_SMALLER = 0.5  # and one whose size varies this much of the smallest.
_SLACK_BYTES = 64  # for a version or a path in a file's header


class Products(NamedTuple):
    """What one launch, or one of its rounds, printed and wrote."""

    contents: Mapping[str, Content]  # by name
    seconds: float = 0  # its run time


class Finding(NamedTuple):
    difference: str = ""  # the first one that counts, as a sentence
    has_drifted: bool = False
    name: str = PRINTED  # of the product that differs


class Amount(NamedTuple):
    """How much one product holds."""

    checksum: int
    size: int  # in bytes
    amount: int
    unit: str


class Comparison(NamedTuple):
    """How some products differ from the model's. It is small enough to be remembered for every launch."""

    differences: list[tuple[str, Difference]]  # each with the product's name
    has_drifted: bool
    amounts: dict[str, Amount]  # by the model's names, without those that are missing


@lru_cache(maxsize=64)
def _text(content: Content, names: Names) -> Text:
    if content.end is None:
        return read_text(content.start.decode(errors="replace"), names)
    # The rows of a table cannot be paired across the gap, so of the end only the lines that stand alone count.
    text = read_text(content.start.rpartition(b"\n")[0].decode(errors="replace"), names)
    end = read_text(content.end.partition(b"\n")[2].decode(errors="replace"), names)
    offset = len(content.start)
    for wording, (line, *more) in end.rows.items():
        if not more and wording not in text.rows:
            text.add(line._replace(number=offset + line.number))
    return text


def _called(name: str) -> str:
    return "its output" if name == PRINTED else f"its file '{name}'"


class Baseline:
    """What varies anyway among the baseline's launches, which it learns from their comparisons with the model."""

    def __init__(self) -> None:
        self.drifts = False
        self._varies: set[Hashable] = set()
        self._amounts: list[dict[str, Amount]] = []

    def learn(self, comparison: Comparison) -> None:
        """Take in one of the baseline's launches. The model comes first, compared with itself."""
        self._varies |= {(name, difference.key) for name, difference in comparison.differences}
        self.drifts |= comparison.has_drifted
        self._amounts.append(comparison.amounts)

    def judge(self, comparison: Comparison, *, may_lack_files: bool = False) -> Finding:
        counting = [
            (name, difference)
            for name, difference in comparison.differences
            if (name, difference.key) not in self._varies
            and not (may_lack_files and difference.key == "missing")
        ]
        if counting:
            name, difference = min(counting, key=lambda pair: (pair[0], pair[1].line))
            words = f"{_called(name)} {difference.words}" if difference.words else f"it wrote no '{name}'"
            return Finding(words, name=name)
        # Where the baseline's own launches vary in what they hold, the amount still tells.
        for name, own in comparison.amounts.items():
            if name in self._least:
                least, unit = self._least[name]
                if own.amount < _MUCH_SMALLER * least and (own.unit == unit or not own.size):
                    words = f"has {own.amount:,} {unit}, and the baseline's has at least {least:,}"
                    return Finding(f"{_called(name)} {words}", comparison.has_drifted, name)
        return Finding(has_drifted=comparison.has_drifted)

    @cached_property
    def _least(self) -> dict[str, tuple[int, str]]:
        """The smallest amount of each product that the baseline always has, and that varies."""
        least = {}
        for name in self._amounts[0]:
            found = [amounts[name] for amounts in self._amounts if name in amounts]
            if len(found) == len(self._amounts) and len(set(found)) > 1:
                least[name] = min((each.amount, each.unit) for each in found)
        return least


class Model:
    """The products of the baseline's first launch, which all others are compared with."""

    def __init__(self, model: Products, names: Names, processes: int = 1) -> None:
        self.model, self.names, self.processes = model, names, processes

    def _general_name(self, name: str) -> str:
        """A file's name may hold a host's name, a date or a process id."""
        for host in self.names.hosts:
            name = name.replace(host, "#")
        return re.sub(r"\d+", "#", name)

    def _counterparts(self, products: Products) -> dict[str, Content | None]:
        """For each of the model's names, the product of that name, or else one whose name is like it."""
        model, own, spare = self.model.contents, products.contents, defaultdict(list)
        for name in sorted(own.keys() - model.keys(), reverse=True):
            spare[self._general_name(name)].append(own[name])
        found: dict[str, Content | None] = {}
        for name in sorted(model):
            if name in own:
                found[name] = own[name]
            else:
                alike = spare[self._general_name(name)]
                found[name] = alike.pop() if alike else None
        return found

    def compare(self, products: Products, *, drifts: bool, is_learning: bool = False) -> Comparison:
        """`drifts` says that the baseline's launches drift apart, and `is_learning` that this is one of them."""
        counterparts = self._counterparts(products)
        model, differences, changed = self.model.contents, [], {}
        for name, content in counterparts.items():
            if content is None:
                differences.append((name, Difference("missing", 0, "")))
            elif content != model[name]:
                changed[name] = content
                if content.end is not None or model[name].end is not None or not model[name].is_text:
                    differences += [(name, each) for each in _other_size(model[name].size, content.size)]
        comparisons = {
            name: self._text_comparison(name, content)
            for name, content in changed.items()
            if model[name].is_text
        }
        has_drifted = any(
            each.steps
            and has_same_steps(each.steps, each.other)
            and drifts_apart(each.steps, each.base, each.other)
            for each in comparisons.values()
        )
        is_simulation = any(each.steps and each.steps.is_named for each in comparisons.values())
        is_other_build = any(each.base.banner != each.other.banner for each in comparisons.values())
        for name, each in comparisons.items():
            each.has_drifted = has_drifted or drifts
            each.is_learning = is_learning
            each.seconds = self.model.seconds, products.seconds
            each.is_simulation, each.is_other_build = is_simulation, is_other_build
            differences += [(name, difference) for difference in each.differences()]
        if is_learning:  # Only their keys are needed.
            differences = [(name, difference._replace(words="")) for name, difference in differences]
        amounts = {name: self._amount(content) for name, content in counterparts.items() if content}
        return Comparison(differences, has_drifted, amounts)

    def _text_comparison(self, name: str, content: Content) -> TextComparison:
        model = self.model.contents[name]
        base, other = _text(model, self.names), _text(content, self.names)
        is_part = model.end is not None or content.end is not None
        return TextComparison(
            base,
            other,
            find_steps(base),
            is_mixed=name == PRINTED and self.processes > 1,
            is_printed=name == PRINTED,
            reliable_lines=min(model.start.count(b"\n"), content.start.count(b"\n")) // 2
            if is_part
            else None,
        )

    def _amount(self, content: Content) -> Amount:
        checksum = zlib.crc32(content.end or b"", zlib.crc32(content.start))
        if content.end is not None or not content.is_text:
            return Amount(checksum, content.size, content.size, "bytes")
        lines = sum(line.kind in (Kind.CONTENT, Kind.TIMING) for line in _text(content, self.names).lines)
        return Amount(checksum, content.size, lines, "line(s) of results")


def _other_size(base: int, other: int) -> Iterator[Difference]:
    if abs(base - other) > _SLACK_BYTES and min(base, other) < _SMALLER * max(base, other):
        yield Difference("size", 0, f"has {other:,} bytes, and the baseline's has {base:,}")
