"""Show numbers as the report does, by definitions/number_formats.csv, which R reads too."""

from hpcc_study.resources import definition_rows


def _digits(kind: str, size: float) -> str:
    """The last format whose `from` the size reaches applies. A whole number gets commas."""
    rows = definition_rows("number_formats.csv")
    formats = [row["format"] for row in rows if row["kind"] == kind and size >= float(row["from"])]
    text = formats[-1] % size
    return f"{int(text):,}" if text.isdecimal() else text


def show_number(value: float) -> str:
    return ("-" if value < 0 else "") + _digits("value", abs(value))


def show_percent(value: float, *, signed: bool = True) -> str:
    """A value that is shown as zero has no sign."""
    digits = _digits("percent", abs(value))
    if not (signed and digits.strip("0.")):
        return f"{digits}%"
    return f"{'-' if value < 0 else '+'}{digits}%"
