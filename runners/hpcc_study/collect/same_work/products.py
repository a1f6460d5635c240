"""Compare all that two launches printed and wrote, and learn from the baseline's launches what varies anyway."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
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


def _is_text(content: Content) -> bool:
    return b"\0" not in content.start and content.start.decode(errors="replace").count("\ufffd") <= (
        len(content.start) // 100 + 1
    )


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
    """The products of the baseline's launches. The first is the model, and the others show what varies."""

    def __init__(self, samples: Sequence[Products], names: Names, processes: int = 1) -> None:
        self.model, self.samples, self.names, self.processes = samples[0], samples, names, processes
        self._varies: set[Hashable] = set()
        self._drifts = False
        for sample in samples[1:]:
            differences, has_drifted = self._compare(sample, is_learning=True)
            self._varies |= {(name, difference.key) for name, difference in differences}
            self._drifts |= has_drifted

    def judge(self, products: Products, *, may_lack_files: bool = False) -> Finding:
        differences, has_drifted = self._compare(products)
        counting = [
            (name, difference)
            for name, difference in differences
            if (name, difference.key) not in self._varies
            and not (may_lack_files and difference.key == "missing")
        ]
        if counting:
            name, difference = min(counting, key=lambda pair: (pair[0], pair[1].line))
            return Finding(
                f"{_called(name)} {difference.words}" if difference.words else f"it wrote no '{name}'"
            )
        return Finding(self._far_too_small(products), has_drifted)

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

    def _compare(
        self, products: Products, *, is_learning: bool = False
    ) -> tuple[list[tuple[str, Difference]], bool]:
        model, differences, changed = self.model.contents, [], {}
        for name, content in self._counterparts(products).items():
            if content is None:
                differences.append((name, Difference("missing", 0, "")))
            elif content != model[name]:
                changed[name] = content
                if content.end is not None or model[name].end is not None or not _is_text(model[name]):
                    differences += [(name, each) for each in _other_size(model[name].size, content.size)]
        comparisons = {
            name: self._text_comparison(name, content)
            for name, content in changed.items()
            if _is_text(model[name])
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
            each.has_drifted = has_drifted or self._drifts
            each.is_learning = is_learning
            each.seconds = self.model.seconds, products.seconds
            each.is_simulation, each.is_other_build = is_simulation, is_other_build
            differences += [(name, difference) for difference in each.differences()]
        return differences, has_drifted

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

    def _amount(self, content: Content) -> tuple[int, str]:
        if content.end is not None or not _is_text(content):
            return content.size, "bytes"
        lines = _text(content, self.names).lines
        return sum(line.kind in (Kind.CONTENT, Kind.TIMING) for line in lines), "line(s) of results"

    @cached_property
    def _least(self) -> dict[str, tuple[int, str]]:
        """The smallest amount of each product that the baseline always has, and that varies."""
        of_samples = [self._counterparts(sample) for sample in self.samples]
        least = {}
        for name in self.model.contents:
            contents = {sample[name] for sample in of_samples}
            if None not in contents and len(contents) > 1:
                least[name] = min(self._amount(content) for content in contents if content)
        return least

    def _far_too_small(self, products: Products) -> str:
        """Where the baseline's own launches vary in what they hold, the amount still tells."""
        for name, content in self._counterparts(products).items():
            if content is None or name not in self._least:
                continue
            least, unit = self._least[name]
            amount, own_unit = self._amount(content)
            if amount < _MUCH_SMALLER * least and (own_unit == unit or not content.size):
                return f"{_called(name)} has {amount:,} {unit}, and the baseline's has at least {least:,}"
        return ""


def _other_size(base: int, other: int) -> Iterator[Difference]:
    if abs(base - other) > _SLACK_BYTES and min(base, other) < _SMALLER * max(base, other):
        yield Difference("size", 0, f"has {other:,} bytes, and the baseline's has {base:,}")
