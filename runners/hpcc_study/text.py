"""Read a user's text file, however an editor or another system saved it."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from hpcc_study.errors import InputError

_UNICODE = ["utf_8", "utf_16", "utf_32"]
_ALL = [*_UNICODE, "utf_16_le", "utf_16_be", "cp1252"]


def read_text(path: Path, limit: int, what: str, *, edited: bool = False) -> str:
    """The file's text with plain line ends. `what` names the kind of file that is wanted.

    A file that people edit may also be Windows-1252, or UTF-16 without a byte-order mark. In a program's
    output, a stray byte is damage: it becomes U+FFFD, so that no parser takes half a number for a whole one.
    """
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {path}: {cause}. Give the path of {what}.") from None
    if len(data) > limit:
        raise InputError(f"{path} is over {limit >> 20} MiB, the limit for {what}. Is it the right file?")
    sample, encodings = (data, _ALL) if edited else (data[:4], _UNICODE)
    matches = from_bytes(sample, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False)
    if edited and not matches:
        raise InputError(f"{path} is not text: it may be a workbook, or damaged. Save it as UTF-8 text.")
    # The library ranks for prose, and would take some short UTF-8 tables for Windows-1252.
    best = min(matches, key=lambda match: len(re.sub(r"[\t-~]+", "", str(match))), default=None)
    text = data.decode(best.encoding if best else "utf_8", errors="replace").removeprefix("\ufeff")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
