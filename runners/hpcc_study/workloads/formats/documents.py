"""An output in JSON: its runs, and the lines that a format's patterns search."""

import json
from collections.abc import Iterator
from typing import Any

from hpcc_study.model.outcome import Cause
from hpcc_study.workloads.output_rules import UnsoundError
from hpcc_study.workloads.patterns import tidy


def _document(text: str) -> dict[str, Any]:
    """Parse the text's first object. A job's log may go on after it."""
    try:
        document: dict[str, Any] = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        raise UnsoundError("its JSON is cut off or damaged", Cause.CUT_OFF) from None
    return document


def one_for_each_item(text: str, key: str) -> list[str]:
    """Return a copy of the document for each item of the list `key`, in which that list has no other item."""
    document = _document(text)
    items = document.get(key)
    if not isinstance(items, list):
        return []
    return [json.dumps(document | {key: [item]}, indent=2) + "\n" for item in items]


def _leaves(document: dict[str, Any]) -> Iterator[tuple[str, object]]:
    waiting: list[tuple[str, object]] = [("", document)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{path}.{key}", value[key]) for key in sorted(value, reverse=True)]
        elif isinstance(value, list):
            waiting += [(path, item) for item in reversed(value)]
        else:
            yield path[1:], value


def as_lines(text: str) -> str:
    """Return a line `key.inner = value` for each value, sorted by key. The items of a list share their key."""
    lines = (
        f"{path} = {value if isinstance(value, str) else json.dumps(value)}"
        for path, value in _leaves(_document(text))
    )
    # JSON can spell half of a surrogate pair, which no file can hold.
    return tidy("\n".join(" ".join(line.split()) for line in lines)).encode(errors="replace").decode()
