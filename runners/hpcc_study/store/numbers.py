"""Numbers with either decimal mark and any thousands separator. One file uses one convention."""

import math
import re
from functools import lru_cache

MARKS = {".": "point", ",": "comma"}


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    groups = rf"[1-9]\d{{0,2}}(?:[{other}\s'\u2019]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    return re.compile(
        rf"[+-]?(?:(?:{groups})(?:[{mark}]\d*)?|(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][+-]?\d+)?)"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_SEPARATORS = {".": re.compile(r"[,\s'\u2019]"), ",": re.compile(r"[.\s'\u2019]")}
_MAX_LENGTH = 400


@lru_cache(maxsize=4096)
def readings(text: str) -> dict[str, float]:
    """The finite number that `text` is under each decimal mark that can read it."""
    text = text.removeprefix("'").replace("\u2212", "-")
    found = {
        mark: float(_SEPARATORS[mark].sub("", text).replace(",", "."))
        for mark, pattern in _PATTERNS.items()
        if len(text) <= _MAX_LENGTH and pattern.fullmatch(text)
    }
    return {mark: number for mark, number in found.items() if math.isfinite(number)}
