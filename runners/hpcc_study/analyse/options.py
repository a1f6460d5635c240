"""Choices that override the study's own for one analysis."""

import re
from dataclasses import dataclass

from hpcc_study.errors import InputError


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the study. `margin` is a fraction."""

    baseline: str | None = None
    alpha: float | None = None
    margin: float | None = None

    def __post_init__(self) -> None:
        if self.alpha is not None and not 0 < self.alpha < 0.5:
            raise InputError(f"--alpha {self.alpha:g} is not above 0 and below 0.5. The usual one is 0.05.")
        if self.margin is not None and not 0 < self.margin < float("inf"):
            raise InputError(f"--margin must be above 0, not {self.margin:g}. The usual one is 5%.")


def parse_alpha(text: str | float) -> float:
    return _fraction(text, "--alpha")


def parse_margin(text: str | float) -> float:
    return _fraction(text, "--margin")


def parse_swing(text: str | float) -> float:
    return _fraction(text, "--swing", ambiguous_from=0.1)


def _fraction(text: str | float, option: str, ambiguous_from: float = 1) -> float:
    """The fraction that "5%" or "0.05" stands for."""
    found = re.fullmatch(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE]-?\d+)?)\s*(%?)\s*", str(text))
    if not found:
        raise InputError(f"{option} cannot be {text!r}. Write a percentage (5%) or a fraction (0.05).")
    number = float(found[1])
    if found[2]:
        return number / 100
    if number >= ambiguous_from:
        raise InputError(
            f"{option} {number:g} could mean {number:g}% or {100 * number:g}%. Write it with a percent sign."
        )
    return number
