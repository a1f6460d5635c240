"""Read a job's log as a stream, in parts that each hold whole runs.

Of a run whose text is long, only the start is kept whole, and of the rest the lines that its format may read.
"""

from collections.abc import Iterable, Iterator, Sequence

from hpcc_study.errors import InputError
from hpcc_study.limits import MAX_RUN_BYTES
from hpcc_study.workloads.formats.base import Format
from hpcc_study.workloads.formats.catalog import banners_in
from hpcc_study.workloads.formats.log import Log

_WHOLE_CHARACTERS = 1 << 20  # of a run
_OVERLAP_LINES = 50  # A pattern of several lines may begin in one block and end in the next.
_LEFT_OUT = "[hpcc-study left out lines here that the format does not read]\n"


class _LongRun:
    """Keeps those of its further lines that some pattern needs, until another run begins."""

    def __init__(self, start: str, format: Format | None, formats: Sequence[Format]) -> None:
        *whole, self._held = _split_before_last_lines(start)
        self._kept, self._format, self._formats = whole, format, formats
        self._needed = {*range(_OVERLAP_LINES)}  # by their number from the first held line
        self.size = len(start)

    def add(self, block: str) -> str | None:
        """Returns the text from the next run's banner on, if the block holds one."""
        log = Log(self._held + block)
        unseen = self._held.count("\n") - _OVERLAP_LINES // 2  # A banner may have several lines too.
        spans = self._format.needed_lines(log) if self._format else ()
        self._needed.update(line for span in spans for line in span)
        next_run = min((line for line in banners_in(log, self._formats) if line >= unseen), default=None)
        end = max(0, len(log.lines) - 1 - _OVERLAP_LINES) if next_run is None else next_run
        self._keep(log.lines[:end])
        self._needed = {line - end for line in self._needed if line >= end}
        self._held = log.text(end) if next_run is None else ""
        return None if next_run is None else log.text(next_run)

    def _keep(self, lines: Sequence[str]) -> None:
        for number, line in enumerate(lines):
            if number in self._needed:
                self._kept.append(line)
                self.size += len(line)
            elif self._kept[-1] is not _LEFT_OUT:
                self._kept.append(_LEFT_OUT)

    def text(self) -> str:
        return "".join(self._kept) + self._held


def _split_before_last_lines(text: str) -> tuple[str, str]:
    start = text.rsplit("\n", _OVERLAP_LINES + 1)[0] + "\n" if text.count("\n") > _OVERLAP_LINES else ""
    return start, text[len(start) :]


def _last_run(text: str, formats: Sequence[Format]) -> tuple[str, str, Format | None]:
    """The text before the last run, that run's text, and its format."""
    banners = banners_in(log := Log(text), formats)
    # A shipped format's banner may stand inside a run of the user's that has not ended yet.
    users = [line for line, format in banners.items() if format.definition]
    if not banners:
        return "", text, None
    last = max(users or banners)
    return log.text(0, last), log.text(last), banners[last]


def parts(blocks: Iterable[str], formats: Sequence[Format], where: str) -> Iterator[str]:
    """`blocks` are the log's text, cut at line ends."""
    text, long_run = "", None
    for block in blocks:
        if long_run is None:
            text += block
        elif (rest := long_run.add(block)) is not None:
            yield long_run.text()
            text, long_run = rest, None
        elif long_run.size > MAX_RUN_BYTES:
            raise InputError(
                f"A run in {where} has over {MAX_RUN_BYTES >> 20} MiB of lines that its format reads, which is the "
                "limit. Remove the repeated lines, or narrow the format's patterns."
            )
        if len(text) > 2 * _WHOLE_CHARACTERS:
            earlier, text, format = _last_run(text, formats)
            yield earlier
            if len(text) > _WHOLE_CHARACTERS:
                text, long_run = "", _LongRun(text, format, formats)
    yield long_run.text() if long_run else text
