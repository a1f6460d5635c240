"""A job's log, without what launchers, CI servers and terminals add to its lines."""

import re
from bisect import bisect_right
from itertools import accumulate

from hpcc_study.workloads.patterns import ESCAPE

_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
_TIME = (
    rf"[0-9]{{4}}[-/][0-9]{{2}}[-/][0-9]{{2}}[T ]{_CLOCK}(?:Z|[-+][0-9]{{2}}:?[0-9]{{2}}| UTC)?(?: [0-9]{{2}}[OE]\+?)?"
    rf"|(?:[A-Z][a-z]{{2}} )?[A-Z][a-z]{{2}} +[0-9]{{1,2}} {_CLOCK}"
    rf"(?:(?: [AP]M)? [A-Z]{{3,5}} [0-9]{{4}}| [0-9]{{4}}(?=[]:]))?"
    rf"|(?:[0-9]{{2}}[/.][0-9]{{2}}[/.][0-9]{{2,4}} )?{_CLOCK}|1[0-9]{{9}}\.[0-9]+"
)
# Only the first rank's label goes, so that another rank's messages are not taken for results.
_TAG = r"[^\n]{0,120}?<std(?:out|err)>:|"
_PREFIXES = (
    rf"(?m)^(?:[^\S\n]*(?:{_TAG}\[(?:{_TIME}| *[0-9]+\.[0-9]+)\]:?"
    rf"|(?:{_TIME})(?::| \|| \S+ \S+\[[0-9]+\]:)?(?=\s|$)"
    r"|0+:(?=\s|$)|\[0\](?=\s|$))){1,3}"
)
_ANY_PREFIXES, _UNTAGGED_PREFIXES = re.compile(_PREFIXES), re.compile(_PREFIXES.replace(_TAG, ""))


def without_prefixes(text: str) -> str:
    """Time stamps and rank labels go, and every line keeps its place."""
    text = ESCAPE.sub("", text)
    prefixes = _ANY_PREFIXES if "<std" in text else _UNTAGGED_PREFIXES  # A tag is slow to look for.
    return prefixes.sub("", text)


class Log:
    """`clean` has no indents, blank lines or runs of spaces. It ends inside a line if the text does."""

    def __init__(self, text: str) -> None:
        self.lines = [f"{line}\n" for line in text.split("\n")]
        self.lines[-1] = self.lines[-1][:-1]
        words = (" ".join(line.split()) for line in without_prefixes(text).split("\n"))
        cleaned = [line and f"{line}\n" for line in words]
        cleaned[-1] = cleaned[-1][:-1]
        self.clean, self._ends = "".join(cleaned), list(accumulate(map(len, cleaned)))

    def line_at(self, position: int) -> int:
        """The number of the line, from 0, that holds this position of `clean`."""
        return bisect_right(self._ends, position)

    def text(self, first: int, end: int | None = None) -> str:
        return "".join(self.lines[first:end])
