"""The rules by which an output is judged, whether a sweep ran the program or its output was imported."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hpcc_study.model.outcome import Cause, Status
from hpcc_study.model.warnings import LaunchWarning, WarningCode
from hpcc_study.workloads.patterns import line_at

Find = Callable[[str], Sequence[re.Match[str]]]  # Searches the output for a pattern.


class UnsoundError(ValueError):
    """Says why an output's values cannot be trusted."""

    def __init__(self, reason: str, cause: Cause = Cause.OUTPUT, *warnings: LaunchWarning) -> None:
        super().__init__(reason)
        self.cause = cause
        self.warnings = list(warnings)  # These say the same, for a run whose other benchmarks still count.

    @property
    def status(self) -> Status:
        return "incomplete" if self.cause is Cause.CUT_OFF else "invalid"


class Printed(NamedTuple):
    """A value in an output. It is None if the text there is not one plain number."""

    value: float | None
    line: str


def check_failed(patterns: Iterable[str], find: Find) -> None:
    """Refuse an output that matches one of the `failed` patterns."""
    for pattern in patterns:
        if matches := find(pattern):
            raise UnsoundError(f"its own verification failed: '{_last_line(matches[0])}'")


def _last_line(found: re.Match[str]) -> str:
    """A pattern of several lines names the failure in its last."""
    text = found[0].rstrip()
    return text.rpartition("\n")[2][:120] if "\n" in text else line_at(found.string, found)


def check_passed(patterns: Iterable[str], find: Find, shown: Callable[[str], str] = str) -> None:
    """Refuse an output that lacks one of the `passed` patterns."""
    for pattern in patterns:
        if not find(pattern):
            reason = f"the line that shows a sound run is missing: '{shown(pattern)}'"
            raise UnsoundError(reason, Cause.MISSING_LINE)


def missing(metric: str, pattern: str) -> UnsoundError:
    return UnsoundError(f"{metric} is missing: no line matches '{pattern}'", Cause.MISSING_LINE)


def picked(metric: str, count: int, pick: str, why: str = "") -> slice:
    """Which of a metric's `count` matches to use. `why` explains a repeat, where the usual words do not."""
    if count > 1 and pick == "only":
        why = why or "runs are mixed, or the metric needs 'pick'"
        raise UnsoundError(f"{metric} is printed {count} times: {why}", Cause.REPEATED_LINE)
    return {"last": slice(-1, None), "mean": slice(None)}.get(pick, slice(1))


def plain_number(metric: str, printed: Printed) -> float:
    if printed.value is None:
        raise UnsoundError(f"{metric} is not a plain number in '{printed.line[:120]}'")
    return printed.value


def is_measurement(
    metric: str, value: float, warnings: list[LaunchWarning], *, is_headline: bool, where: str = ""
) -> bool:
    """Whether a value can be kept. Overheads are ratios, so it must be positive and finite.

    Any other value adds to `warnings`, and refuses the output if it is the headline's.
    """
    if 0 < value < math.inf:
        return True
    warning = WarningCode.NO_MEASUREMENT(metric=metric, value=f"{value:g}", where=where)
    if is_headline:
        raise UnsoundError(warning.text, Cause.OUTPUT, warning)
    warnings.append(warning)
    return False
