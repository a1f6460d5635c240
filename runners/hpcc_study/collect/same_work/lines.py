"""Split a program's text into lines, and each line into its wording and the numbers that may be results.

What differs between any two sound runs is set aside here: times, dates, paths, host names and versions.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from hpcc_study.workloads.patterns import ESCAPE


def _words(alternatives: str) -> re.Pattern[str]:
    """Whole words, in any case. An underscore ends a word, as in wall_time."""
    return re.compile(rf"(?i)(?<![a-z])(?:{alternatives})(?![a-z])")


_DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?"
_NUMBER = re.compile(rf"(?<![\w.])([-+]?{_DIGITS})")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M)?(?:Z|[-+]\d\d:?\d\d| [A-Z]{2,3}T\b| UTC| GMT)?"
_TIME_UNIT = (
    r"(?:(?:nano|micro|milli)?sec(?:ond)?s?|[num\u00b5]?s|min(?:ute)?s?|h(?:ou)?rs?|h|m(?= ?\d))(?![A-Za-z])"
)
_DURATION = rf"{_DIGITS} ?{_TIME_UNIT}"
# Each is replaced by its name in brackets. The first that fits wins.
_INCIDENTAL = re.compile(
    r"(?<![\w.])(?=[\d/~.vVMTWFSJAOND])(?:"
    r"(?P<path>(?<![)\]/])~?(?:/[\w.+@=-]+)+/?)"
    rf"|(?P<moment>(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?(?:{_MONTH} +\d\d?,?|\d\d? {_MONTH})"
    rf"(?: \d{{4}})? +{_CLOCK}(?: \d{{4}})?|\d{{4}}[-/]\d\d[-/]\d\d(?:[T _]{_CLOCK})?|\d\d?/\d\d?/\d{{2,4}})"
    rf"|(?P<version>\d+(?:\.\d+){{2,}}[\w+-]*|\d+\.\d+(?:-[a-z]\w\w|\+[a-z])\w*|[vV]\.?\d[\w.+-]*"
    rf"|\d\d? {_MONTH} \d{{4}}|{_MONTH} +\d\d?,? \d{{4}})"
    rf"|(?P<time>{_DURATION}(?: ?{_DURATION})*(?: \({_CLOCK}\))?|{_CLOCK})"
    r"|(?P<address>0x[0-9a-f]{6,})"
    r")"
)
_NAMED_VERSION = re.compile(r"(?i)(?<![a-z])(version|release|build|revision|commit|GNU \w+\))[ :=]+\S*\d\S*")

_SHORT_VERSION = re.compile(r"(?<=[A-Za-z),] )\d+\.\d\d?(?![\w.%])")
_BANNER_LINES = 2
_LIBRARY_WORDS = re.compile(r"(?i)\busing\b|\bwith\b|lib")

_TIME_WORDS = _words(
    "(?:wall|run|cpu)?times?|timings?|timer|timestamp|elapsed|took|duration|wall|wallclock|cpu|real|user|sys|system"
    "|sec(?:ond)?s?|ms|performance|speed|speedup|throughput|bandwidth|latency|[mgt]?flops|finished in|done in"
    "|(?<=/)(?:s|day)"
)
_TIME_UNIT_TITLE = re.compile(r"[(\[][mu]?s[)\]]")
_AFTER_A_RATE = re.compile(
    r"(?i) ?(?:\S*/(?:s|sec|second|min|h|hour|day|ns|it)\b|[kmgt]?flop|[kmg]hz|elapsed|user|system|cpu"
    r"|(?:openmp |mpi |logical )?(?:thread|core|cpu)|-?bit)"
)
_SET_UP_WORDS = _words(
    "pid|process id|port|job|jobid|uid|gid|threads?|cores?|cpus|memory|rss|maxrss|python|numpy|scipy|gcc|clang|glibc"
)
_PLURAL = re.compile(r" [a-z]+s\b")
_BUILD_WORDS = _words("version|release|buil[dt]|compile[dr]|simd|revision|commit|copyright")
_REMARK_WORDS = _words(
    r"\w*warning|note|notice|deprecated|openmp|mpi|threads?|cpu|gpu|cores|host|hostname|running on|platform"
    "|executable|interpreter|library|blas|python|numpy|scipy"
)
_PROGRESS = re.compile(
    r"(?i)\b(?:progress|remaining|eta|still|waiting|it/s|will finish|checkpoint)\b|\d ?%\|"
)
_LAUNCHERS_LINE = re.compile(r"(?:srun|slurmstepd|hpcc-study): ")
_ALPHANUMERIC = re.compile(r"[^\W_]")


class Kind(Enum):
    CONTENT = auto()
    TIMING = auto()  # Another build may word it otherwise.
    REMARK = auto()  # It is about the build or the machine, and need not be there.
    PROGRESS = auto()  # A slower run prints more of these.


class Line(NamedTuple):
    number: int  # from 1
    text: str
    wording: str  # the text with # for each number
    numbers: tuple[str, ...]
    results: tuple[str | None, ...]  # the numbers, with None for each that is a time or a part of the set-up
    kind: Kind


class Names(NamedTuple):
    """The words of a study that need special care in its output."""

    hosts: frozenset[str] = frozenset()
    programs: frozenset[str] = frozenset()  # in lower case, and without digits at the end


@dataclass
class Text:
    lines: list[Line] = field(default_factory=list)
    rows: dict[str, list[Line]] = field(default_factory=lambda: defaultdict(list))  # by wording
    banner: set[str] = field(default_factory=set)  # the lines that tell which build ran

    def add(self, line: Line) -> None:
        self.lines.append(line)
        self.rows[line.wording].append(line)


def is_integer(number: str) -> bool:
    return number.lstrip("+-").isdecimal()


def significant_digits(number: str) -> int:
    return len(re.split("[eEdD]", number)[0].replace(".", "").lstrip("+-0"))


@lru_cache(maxsize=4096)
def _incidental_columns(parts: tuple[str, ...], integers: tuple[bool, ...]) -> frozenset[int]:
    """The numbers that the words around them mark as times or as set-up. `parts` is the text between them."""
    found: set[int] = set()
    is_announced = False
    is_about_time = any(map(_TIME_WORDS.search, parts))
    for column, (before, after) in enumerate(pairwise(parts)):
        announcement = before.rpartition("<time>")[2]
        is_announced = is_announced or bool(_TIME_WORDS.search(announcement))
        # In "time for 500 steps: 3", the time is the second number.
        is_a_count = integers[column] and bool(_PLURAL.match(after))
        if (
            (is_announced and not is_a_count)
            or _AFTER_A_RATE.match(after)
            or _SET_UP_WORDS.search(announcement)
            or (is_about_time and after.lstrip().startswith("%"))
            or (column - 1 in found and not before.strip(" |/"))
        ):
            found.add(column)
            is_announced = False
    return frozenset(found)


def _in_time_table(numbers: tuple[str, ...], header: str, has_label: bool) -> set[int]:
    """The columns that a header with a word for time marks.

    Where they cannot be told, a row with a label is one of a profile. In any other row only short numbers are
    taken for times, since a time with many digits soon shows that it varies.
    """
    titles = re.findall(r"[^\s,;|]+", header)
    titles = titles[1:] if has_label else titles
    fractions = {column for column, number in enumerate(numbers) if not is_integer(number)}
    short = {column for column in fractions if significant_digits(numbers[column]) <= 4}
    if len(titles) != len(numbers):
        return fractions if has_label else short
    titled = {column for column, title in enumerate(titles) if _is_time_header(title)}
    # A title of two words, such as "wall time", shifts the others, so that the count may fit by chance.
    has_long_titles = bool(re.search(r"\S \S", header)) and "  " in header.strip()
    return titled | short if has_long_titles else titled


def _is_time_header(wording: str) -> bool:
    is_sentence = "<" in wording or wording.endswith(".")
    return not is_sentence and bool(_TIME_WORDS.search(wording) or _TIME_UNIT_TITLE.search(wording))


@lru_cache(maxsize=4096)
def _kind(wording: str) -> Kind:
    if _PROGRESS.search(wording):
        return Kind.PROGRESS
    if "<version>" in wording or _BUILD_WORDS.search(wording) or _REMARK_WORDS.search(wording):
        return Kind.REMARK
    if "<time>" in wording or _TIME_WORDS.search(wording):
        return Kind.TIMING
    return Kind.CONTENT


@lru_cache(maxsize=64)
def _host_pattern(hosts: frozenset[str]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(hosts, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w-])(?:{names})(?:\.[a-z][\w.-]*)?(?![\w-])")


def _without_short_versions(text: str, programs: frozenset[str]) -> str:
    """A number such as 1.4 is a version only in a first line that names the program or a release's date.

    The second line may name a library. The last line of a text is taken for a result.
    """
    *lines, rest = text.split("\n", _BANNER_LINES)
    is_banner = False
    for index, line in enumerate(lines):
        words = {word.rstrip("0123456789") for word in re.findall(r"\w+", line.lower())}
        is_banner = is_banner or "<version>" in line or not words.isdisjoint(programs)
        is_last = not "".join([*lines[index + 1 :], rest]).strip()
        if is_banner and not is_last and (index == 0 or _LIBRARY_WORDS.search(line)):
            lines[index] = _SHORT_VERSION.sub("<version>", line)
    return "\n".join([*lines, rest])


def without_incidentals(text: str, names: Names) -> str:
    """Return the text with a name in brackets for each time, date, path, host name and version. Its lines stay."""
    text = _NAMED_VERSION.sub(r"\1 <version>", _host_pattern(names.hosts).sub("<host>", text))
    return _INCIDENTAL.sub(lambda found: f"<{found.lastgroup}>", text)


def read_text(printed: str, names: Names) -> Text:
    printed = ESCAPE.sub("", printed).replace("\r\n", "\n").replace("\r", "\n")
    text, time_header = Text(), ""
    cleaned = _without_short_versions(without_incidentals(printed, names), names.programs)
    pairs = zip(printed.split("\n"), cleaned.split("\n"), strict=True)
    for number, (original, plain) in enumerate(pairs, 1):
        if not plain.strip():
            time_header = ""
        if not _ALPHANUMERIC.search(plain) or _LAUNCHERS_LINE.match(plain):
            continue
        pieces = _NUMBER.split(" ".join(plain.split()))
        parts, numbers = tuple(pieces[::2]), tuple(pieces[1::2])
        wording = "#".join(part.strip() for part in parts)
        kind = _kind(wording)
        incidental = _incidental_columns(parts, tuple(map(is_integer, numbers))) if numbers else frozenset()
        if not numbers and _is_time_header(wording):
            time_header = plain
        elif time_header and len(numbers) > 1 and not _ALPHANUMERIC.search("".join(parts[1:])):
            incidental |= _in_time_table(numbers, time_header, bool(_ALPHANUMERIC.search(parts[0])))
            kind = Kind.TIMING if kind is Kind.CONTENT and wording[0].isalpha() else kind
        if "<version>" in wording or (kind is Kind.REMARK and _BUILD_WORDS.search(wording)):
            text.banner.add(re.sub(r"/\S+", "", original))
        elif kind is Kind.PROGRESS:
            incidental = frozenset(range(len(numbers)))
        results = tuple(None if column in incidental else each for column, each in enumerate(numbers))
        text.add(Line(number, original.strip(), wording, numbers, results, kind))
    return text
