"""Read a user's text file, however an editor or another system saved it."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from hpcc_study.errors import InputError

_UNICODE = ["utf_8", "utf_16", "utf_32"]
_ALL = [*_UNICODE, "utf_16_le", "utf_16_be", "cp1252"]
_BLOCK_CHARACTERS = 256 << 10


@contextmanager
def _opened(path: Path, what: str) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {path}: {cause}. Give the path of {what}.") from None


def _too_large(path: Path, limit: int, what: str) -> InputError:
    return InputError(f"{path} is over {limit >> 20} MiB, the limit for {what}. Is it the right file?")


def _encoding(sample: bytes, choices: list[str]) -> str | None:
    matches = from_bytes(sample, cp_isolation=choices, threshold=float("inf"), preemptive_behaviour=False)
    # The library ranks for prose, and would take some short UTF-8 tables for Windows-1252.
    best = min(matches, key=lambda match: len(re.sub(r"[\t-~]+", "", str(match))), default=None)
    return best.encoding if best else None


def _plain_line_ends(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int, what: str, *, edited: bool = False) -> str:
    """The file's text with plain line ends. `what` names the kind of file that is wanted.

    A file that people edit may also be Windows-1252, or UTF-16 without a byte-order mark. In a program's
    output, a stray byte is damage: it becomes U+FFFD, so that no parser takes half a number for a whole one.
    """
    with _opened(path, what) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise _too_large(path, limit, what)
    encoding = _encoding(data, _ALL) if edited else _encoding(data[:4], _UNICODE) or "utf_8"
    if not encoding:
        raise InputError(f"{path} is not text: it may be a workbook, or damaged. Save it as UTF-8 text.")
    return _plain_line_ends(data.decode(encoding, errors="replace").removeprefix("\ufeff"))


def read_blocks(path: Path, limit: int, what: str) -> Iterator[str]:
    """A program's output as `read_text` gives it, in blocks that end with a line unless that is very long."""
    with _opened(path, what) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise _too_large(path, limit, what)
        encoding = _encoding(file.peek(4)[:4], _UNICODE) or "utf_8"
        text, total = io.TextIOWrapper(file, encoding, errors="replace", newline=""), 0
        while block := text.read(_BLOCK_CHARACTERS) + text.readline(_BLOCK_CHARACTERS):
            if (total := total + len(block)) > limit:  # A pipe has no size.
                raise _too_large(path, limit, what)
            yield _plain_line_ends(block.removeprefix("\ufeff"))
