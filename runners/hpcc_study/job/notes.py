"""The text records that a job writes: a key and its values on each line, separated by tabs."""

import os
import time
from pathlib import Path


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def time_of_day_us() -> int:
    return time.time_ns() // 1000


def append(file: Path, *rows: tuple[object, ...]) -> None:
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    with file.open("ab") as out:
        out.write(os.fsencode(text))
