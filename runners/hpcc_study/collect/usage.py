"""Add up the resources that a launch's processes used."""

import math
import re
from collections.abc import Sequence
from operator import itemgetter

from hpcc_study.store.schema import USAGE

_LINE = re.compile(r"\nusage\t(.*)")
_LARGEST = ("max_rss_bytes",)


def _amounts(line: str) -> dict[str, float]:
    words = line.replace("=", "\t").split("\t")
    try:
        amounts = zip(words[::2], map(float, words[1::2]), strict=True)
        return {name: amount for name, amount in amounts if 0 <= amount < math.inf}
    except ValueError:
        return {}


def usage_of(records: Sequence[str]) -> dict[str, float]:
    """An amount that some process could not read is left out."""
    processes = [_amounts(line) for text in records for line in _LINE.findall(f"\n{text}")]
    if not processes:
        return {}
    known = set(processes[0]).intersection(*processes)
    usage = {
        name: (max if name in _LARGEST else sum)(map(itemgetter(name), processes))
        for name in USAGE
        if name in known
    }
    if "max_rss_bytes" in usage:
        usage["total_rss_bytes"] = sum(each["max_rss_bytes"] for each in processes)
    return usage
