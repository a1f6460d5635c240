"""Find the formats, and share a file out among them."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from hpcc_study.config.source import Source, by_name, locate
from hpcc_study.errors import InputError
from hpcc_study.model.outcome import Cause
from hpcc_study.names import check_name
from hpcc_study.resources import DEFINITIONS
from hpcc_study.workloads.formats.base import Format, Piece, Reading
from hpcc_study.workloads.formats.described import DescribedFormat
from hpcc_study.workloads.formats.file import FormatFile, checked_format
from hpcc_study.workloads.formats.hpcc import HpccFormat
from hpcc_study.workloads.formats.log import Log
from hpcc_study.workloads.output_rules import UnsoundError

_SHIPPED = DEFINITIONS / "formats"
_FOLDERS = (Path("definitions/formats"), _SHIPPED)


@cache
def _checked(path: Path, text: str) -> FormatFile:
    return checked_format(Source(path, text))


def format_in(path: Path, name: str = "") -> Format:
    name, text = check_name(name or path.stem, str(path)), Source.read(path).text
    spec = _checked(path, text)
    if name == HpccFormat.name:
        raise InputError(f"{path}: '{name}' is the name of HPCC's format. Rename the file.")
    return DescribedFormat(name, spec, "" if path.resolve().parent == _SHIPPED.resolve() else text)


@cache
def shipped_format(name: str) -> Format | None:
    """Never the working folder's file: a results folder must read the same from anywhere."""
    if name == HpccFormat.name:
        return HpccFormat()
    return format_in(path) if (path := by_name([_SHIPPED]).get(name)) else None


def valid_runs(name: str, text: str) -> list[Reading]:
    """Judge a launch's output by a shipped format. It raises UnsoundError unless all its runs are valid."""
    if not (format := shipped_format(name)):
        raise InputError(f"This release has no format {name!r}. Use the release that ran the study.")
    pieces = format.split(text, "the output")
    if not pieces:
        reason = f'it is not the output of {format.description}. For another program, set format = ""'
        raise UnsoundError(reason, Cause.MISSING_LINE)
    readings = [format.read(piece.text) for piece in pieces]
    for reading in readings:
        if reading.status != "ok":
            raise UnsoundError(reading.reason, reading.cause)
    return readings


def all_formats(chosen: Sequence[str] = ()) -> list[Format]:
    """Those that are `chosen` come first, then the working folder's, and then the shipped ones."""
    files = {path.stem: path for path in (locate(reference, "format", _FOLDERS) for reference in chosen)}
    for folder in _FOLDERS:
        files |= {name: path for name, path in by_name([folder]).items() if name not in files}
    return [*map(format_in, files.values()), HpccFormat()]


def banners_in(log: Log, formats: Sequence[Format]) -> dict[int, Format]:
    """The format of each line on which an output begins. What a user's format reads, no shipped one gets."""
    users = {line for format in formats if format.definition for span in format.spans(log) for line in span}
    banners: dict[int, Format] = {}
    for format in reversed(formats):
        if users and not format.definition:
            starts = [span.start for span in format.spans(log) if users.isdisjoint(span)]
        else:
            starts = format.starts(log)
        banners |= dict.fromkeys(starts, format)
    return banners


def split(text: str, formats: Sequence[Format], where: str) -> Iterator[tuple[Format, Piece]]:
    """A program's output ends where the next banner of any program begins. The first format to claim one has it."""
    log = Log(text)
    banners = banners_in(log, formats)
    parts = [(next(lines), format) for format, lines in groupby(sorted(banners), key=banners.__getitem__)]
    for number, (first, format) in enumerate(parts):
        end = parts[number + 1][0] if parts[number + 1 :] else None
        for piece in format.split(log.text(first if number else 0, end), where):
            yield format, piece
