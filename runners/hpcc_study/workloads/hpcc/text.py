"""Read a user's text file, however an editor or another system saved it."""

import codecs
from pathlib import Path

from hpcc_study.errors import InputError

_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read_text(path: Path, limit: int, what: str) -> str:
    """The file's text with plain line ends. `what` names the kind of file that is wanted."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {path}: {cause}. Give the path of {what}.") from None
    if len(data) > limit:
        raise InputError(f"{path} is over {limit >> 20} MiB, the limit for {what}. Is it the right file?")
    encoding = next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8-sig")
    text = data.decode(encoding, errors="replace")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
