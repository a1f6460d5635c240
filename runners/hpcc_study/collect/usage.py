"""Add up the resources that a launch's processes used."""

import math
import re
from collections.abc import Sequence

from hpcc_study.store.schema import USAGE

_LINE = re.compile(r"^usage\t(.*)$", re.MULTILINE)
_LARGEST = ("max_rss_bytes",)


def _amounts(line: str) -> dict[str, float]:
    try:
        amounts = {name: float(text) for name, _, text in (word.partition("=") for word in line.split("\t"))}
    except ValueError:
        return {}
    return {name: amount for name, amount in amounts.items() if 0 <= amount < math.inf}


def usage_of(records: Sequence[str]) -> dict[str, float]:
    """An amount that some process could not read is left out."""
    processes = [_amounts(line) for text in records for line in _LINE.findall(text)]
    known = [name for name in USAGE if processes and all(name in each for each in processes)]
    usage = {name: (max if name in _LARGEST else sum)(each[name] for each in processes) for name in known}
    if "max_rss_bytes" in usage:
        usage["total_rss_bytes"] = sum(each["max_rss_bytes"] for each in processes)
    return usage
