"""Decide whether two printed numbers are the same result."""

import re

from hpcc_study.collect.same_work.lines import is_integer, significant_digits

_LAST_DIGITS = 1e-4  # A sum in single precision changes this much with the order of its terms.
_ROUNDING_NOISE = 1e-9
_SMALL_ERROR = 1e-3
_ERROR_WORDS = re.compile(r"(?i)err|resid|diff|drift|norm|delta")


def value_of(number: str) -> float:
    return float(number.lower().replace("d", "e"))


def relative_difference(first: str, second: str) -> float:
    one, other = value_of(first), value_of(second)
    return abs(one - other) / (max(abs(one), abs(other)) or 1)


def _last_place(number: str) -> float:
    """The value of a 1 in the number's last digit. A checksum can look like a number with any exponent."""
    digits, _, exponent = number.lower().replace("d", "e").partition("e")
    return float(f"0.{'0' * len(digits.partition('.')[2])}1e{exponent or 0}") * 10


def is_same_number(first: str, second: str, wording: str = "") -> bool:
    """Whole numbers must be equal. Others may differ in their last digits, or both be next to zero."""
    if first == second:
        return True
    if is_integer(first) and is_integer(second):
        return first.lstrip("+0") == second.lstrip("+0")
    one, other = value_of(first), value_of(second)
    if max(abs(one), abs(other)) < (_SMALL_ERROR if _ERROR_WORDS.search(wording) else _ROUNDING_NOISE):
        return True
    if relative_difference(first, second) <= _LAST_DIGITS:
        return True
    # A value may lie on the edge between two roundings.
    is_fine = min(significant_digits(first), significant_digits(second)) >= 3
    return is_fine and abs(one - other) <= 1.5 * min(_last_place(first), _last_place(second))
