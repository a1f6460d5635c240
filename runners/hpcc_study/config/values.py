"""The kinds of value that users type: counts, ranges, sizes, durations and percentages."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, cast

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from hpcc_study.errors import suggest
from hpcc_study.limits import MAX_LIST_LENGTH
from hpcc_study.model.budget import Budget

PLACES = ("socket", "numa", "core", "gpu")

_RANGE = re.compile(r"(\d{1,18})\s*-\s*(\d{1,18})(?:\s*:\s*(\d{1,18}))?", re.ASCII)
_QUANTITY = re.compile(r"(\d{1,18}(?:\.\d{1,2})?)\s*([A-Za-z/%]+)", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,4})-)?(\d{1,6}):([0-5]\d):([0-5]\d)", re.ASCII)

_BUDGET = re.compile(
    r"(0\.\d{1,6}|\d{1,9}(?:\.\d{1,2})?)\s*(node[\s_-]*)?"
    r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)",
    re.ASCII,
)
_LEAST_BUDGET = 20  # seconds; a job needs about half of that to start, warm up and end

_BYTES = {"b": 1} | {
    unit: base**power
    for power, letter in enumerate("kmgt", 1)
    for unit, base in ((letter, 1024), (f"{letter}ib", 1024), (f"{letter}b", 1000))
}
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BITS = {"mbit": 10**6, "mbit/s": 10**6, "gbit": 10**9, "gbit/s": 10**9}


def _quantity(value: object, units: dict[str, int], example: str) -> int:
    match = _QUANTITY.fullmatch(value.strip()) if isinstance(value, str) else None
    if (
        not match
        or match[2].lower() not in units
        or (amount := int(Decimal(match[1]) * units[match[2].lower()])) < 1
    ):
        raise ValueError(f"{value!r} is not a positive number with a known unit. Write it like {example}.")
    return amount


def _bytes(value: object) -> int:
    return _quantity(value, _BYTES, '"64GiB" or "512MiB"')


def parse_seconds(value: object) -> int:
    if isinstance(value, str) and (match := _CLOCK.fullmatch(value.strip())):
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
        value = f"{((days * 24 + hours) * 60 + minutes) * 60 + seconds}s"
    return _quantity(value, _SECONDS, '"90s", "30m", "12h", "2d" or "1-12:00:00"')


def parse_budget(value: object) -> Budget:
    text = value.strip().lower() if isinstance(value, str) else ""
    if found := _BUDGET.fullmatch(text):
        budget = Budget(int(Decimal(found[1]) * _SECONDS[found[3][0]]), bool(found[2]))
    elif _CLOCK.fullmatch(text):
        budget = Budget(parse_seconds(text))
    else:
        raise ValueError(
            f'{value!r} is not an amount with a known unit. Write it like "10m", "2h" or "50 node-hours".'
        )
    if budget.seconds < _LEAST_BUDGET:
        raise ValueError(
            f'{value!r} is too little for even one job. The nearest valid value is "{_LEAST_BUDGET}s".'
        )
    return budget


def _bit_rate(value: object) -> int:
    return _quantity(value, _BITS, '"10Gbit"')


def _fraction(value: object) -> float:
    number = value
    if isinstance(value, str) and (match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%\s*", value, re.ASCII)):
        number = float(Decimal(match[1]) / 100)
    if not isinstance(number, float) or not 0 < number < 1:
        raise ValueError(f'{value!r} is not a share above 0 and below 100%. Write it like "5%" or 0.05.')
    return number


def has_unit(size: object) -> bool:
    return isinstance(size, str) and bool(_QUANTITY.fullmatch(size.strip()))


def _expand(item: object, sizes: bool) -> Sequence[int]:
    if isinstance(item, str):
        if match := _RANGE.fullmatch(item.strip()):
            first, last, step = int(match[1]), int(match[2]), int(match[3] or 1)
            if first > last or step == 0:
                forwards = f"{min(first, last)}-{max(first, last)}" + (f":{step}" if step else "") * bool(
                    match[3]
                )
                raise ValueError(f'the range "{item}" is empty. Did you mean "{forwards}"?')
            return range(first, last + 1, step)[: MAX_LIST_LENGTH + 1]
        if re.fullmatch(r"\s*\d{1,18}\s*", item, re.ASCII):
            return [int(item)]
        if sizes and has_unit(item):
            return [_quantity(item, _BYTES, '2000 or "4MiB"')]
    if type(item) is not int:
        raise ValueError(f'{item!r} is not a whole number. Write a number, a list or a range like "2-8".')
    return [item]


def parse_size(text: str) -> int:
    if len(sizes := _expand(text, sizes=True)) != 1 or sizes[0] < 1:
        raise ValueError(f'{text!r} is not one size. Write it like 2000 or "4MiB".')
    return sizes[0]


def _numbers(*, sizes: bool = False, auto: bool = False) -> Callable[[object], object]:
    def parse(value: object) -> object:
        if auto and value == "auto":
            return value
        if auto and re.fullmatch(r"\W*[A-Za-z]+\W*", str(value)) and not isinstance(value, bool):
            raise ValueError(f'{value!r} is unknown. Did you mean "auto"? Or give numbers.')
        numbers: list[int] = []
        for item in value if isinstance(value, list) else [value]:
            numbers += _expand(item, sizes)
            if len(numbers) > MAX_LIST_LENGTH:
                raise ValueError(f"this has more than {MAX_LIST_LENGTH:,} values. Give fewer.")
        if not numbers:
            raise ValueError("the list is empty. Give at least one value.")
        if min(numbers) < 1:
            raise ValueError(f"{min(numbers)} is too small. The nearest valid value is 1.")
        if max(numbers) >= 2**53:
            raise ValueError(f"{max(numbers)} is too large. Give a value below 2^53.")
        return list(dict.fromkeys(numbers))

    return parse


def _ranks(value: object) -> object:
    if value == "auto":
        return value
    items = value if isinstance(value, list) else [value]
    words = [item for item in items if isinstance(item, str) and re.fullmatch(r"\W*[A-Za-z ]+\W*", item)]
    if unknown := next((word for word in words if word.strip().lower() not in PLACES), None):
        raise ValueError(
            f"{unknown!r} is unknown. {suggest(unknown, [*PLACES, *['auto'] * (len(items) == 1)])} Or give numbers."
        )
    counts = [item for item in items if not (isinstance(item, str) and item in words)]
    numbers = _numbers()(counts) if counts or not words else []
    return [*dict.fromkeys(word.strip().lower() for word in words), *cast("list[int]", numbers)]


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("no program can be given a NUL character. Remove it.")
    return text


def is_one_line(text: str) -> bool:
    """Whether it has no line end or other control character. Any kind of space is ordinary text."""
    return not re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", text)


def _one_line(text: str) -> str:
    if not text.strip() or not is_one_line(text):
        raise ValueError(f"{text!r} must be one line of text, and not empty.")
    return text


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} cannot name an environment variable. Use letters, digits and _.")
    return name


def one_of(*choices: str) -> BeforeValidator:
    """Refuse any other word, naming the nearest choice."""

    def check(value: object) -> object:
        if value not in choices:
            raise ValueError(f"{value!r} is unknown. {suggest(str(value), choices)}")
        return value

    return BeforeValidator(check)


def _typed(*kinds: str, items: Sequence[str] = ()) -> WithJsonSchema:
    schema: dict[str, Any] = {"type": list(kinds)}
    return WithJsonSchema(schema | ({"items": {"type": list(items)}} if items else {}))


_MANY = _typed("integer", "string", "array", items=["integer", "string"])

Count = Annotated[int, Field(ge=1)]
Counts = Annotated[list[int], BeforeValidator(_numbers()), _MANY]
CountsOrAuto = Annotated[list[int] | Literal["auto"], BeforeValidator(_numbers(auto=True)), _MANY]
RanksPerNode = Annotated[list[int | str] | Literal["auto"], BeforeValidator(_ranks), _MANY]
Sizes = Annotated[list[int], BeforeValidator(_numbers(sizes=True)), _MANY]
Bytes = Annotated[int, BeforeValidator(_bytes), _typed("string")]
Seconds = Annotated[int, BeforeValidator(parse_seconds), _typed("string")]
Cost = Annotated[Budget, PlainValidator(parse_budget), _typed("string")]
BitRate = Annotated[int, BeforeValidator(_bit_rate), _typed("string")]
Fraction = Annotated[float, BeforeValidator(_fraction), _typed("number", "string")]
Text = Annotated[str, AfterValidator(_no_nul)]
Line = Annotated[str, AfterValidator(_one_line)]
Variable = Annotated[str, AfterValidator(_variable)]
Environment = dict[
    Variable,
    Annotated[Text, BeforeValidator(lambda v: str(v) if type(v) is int else v), _typed("string", "integer")],
]
OneOrMore = BeforeValidator(_listed)
Lines = Annotated[list[Line], OneOrMore, _typed("string", "array", items=["string"])]
