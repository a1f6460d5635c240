"""Import the outputs of OSU, NPB and HPCG. The shipped benchmark files judge them, as in a sweep."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from functools import cache
from itertools import accumulate, pairwise

from hpcc_study.model.cell import Cell
from hpcc_study.model.outcome import Status
from hpcc_study.resources import DEFINITIONS
from hpcc_study.workloads.described import Described
from hpcc_study.workloads.file import read_benchmark_file
from hpcc_study.workloads.formats.base import Piece, Reading, Result
from hpcc_study.workloads.patterns import tidy

_RANK_LABEL = re.compile(r"^(?:\[[0-9]+,[0-9]+\] ?<stdout>:|0+:(?= |$)) ?", re.MULTILINE)


@cache
def _shipped(name: str) -> Described:
    """Never the working folder's file: a results folder must read the same from anywhere."""
    return Described.of(name, read_benchmark_file(DEFINITIONS / f"benchmarks/{name}.toml"))


def _clean(text: str) -> str:
    """Also without the labels of `srun -l` and `mpirun --tag-output`."""
    return tidy(_RANK_LABEL.sub("", tidy(text)))


def _field(text: str, name: str) -> str:
    return (
        found[1] if (found := re.search(rf"(?:^|::){name} ?[=:] ?(.{{1,60}})$", text, re.MULTILINE)) else ""
    )


def _count(text: str, name: str) -> int | None:
    return int(found) if re.fullmatch("[1-9][0-9]{0,8}", found := _field(text, name)) else None


def _refused(reading: Reading, status: Status, reason: str) -> Reading:
    reading.status, reading.reason, reading.results = status, reason, []
    return reading


def _cell(size: int, reading: Reading) -> Cell:
    return Cell("", 1, reading.ranks or 0, 1, "", size)


def _judged(reading: Reading, benchmark: Described, text: str, size: int, problem: str = "") -> Reading:
    outcome = benchmark.parse(text, _cell(size, reading), {})
    if outcome.status != "ok":
        return _refused(reading, outcome.status, outcome.reason)
    reading.results.append(Result(reading.benchmark, size, outcome.values, problem))
    reading.warnings += outcome.warnings
    return reading


class _Bannered(ABC):
    """An output in which each run opens with a banner, and none says when it ran."""

    banner: re.Pattern[str]
    clue: str  # a word of the banner, which spares other files the search
    file_name = "output.txt"

    def split(self, text: str, where: str) -> list[Piece]:
        if self.clue not in text:
            return []
        lines = text.split("\n")
        cleaned = [_clean(line) for line in lines]
        ends = list(accumulate(map(len, cleaned)))
        starts = [bisect_right(ends, found.start()) for found in self.banner.finditer("".join(cleaned))]
        parts = pairwise([*dict.fromkeys(starts), len(lines)])
        return [self._piece("\n".join(lines[begin:end]) + "\n" * (end < len(lines))) for begin, end in parts]

    @abstractmethod
    def _piece(self, text: str) -> Piece: ...


class OsuFormat(_Bannered):
    name = "osu"
    description = "the OSU Micro-Benchmarks"
    clue = "OSU"
    banner = re.compile(r"# OSU [^\n]{0,80}Test\b")

    _TESTS = ("osu-latency", "osu-bw", "osu-allgather", "osu-alltoall")
    _ROW = re.compile(r"^([0-9]{1,15}) (?:[-+]?(?:[0-9]+[.,]|nan|inf))\S*.*$", re.MULTILINE | re.IGNORECASE)
    _TELLING_ROWS = 8  # two runs hardly agree in so many figures

    def _whole_lines(self, text: str) -> str:
        """A table has no last line of its own, so a cut may fall inside a figure."""
        whole, _, last = text.rpartition("\n")
        cut = re.fullmatch(r"[0-9]+( [0-9]+([.,][0-9]?)?)?\n", _clean(last))
        return _clean(whole if cut else text)

    def _piece(self, text: str) -> Piece:
        clean = self._whole_lines(text)
        lines = [clean.partition("\n")[0], *(row[0] for row in self._ROW.finditer(clean))]
        telling = len(lines) > self._TELLING_ROWS
        outcome = "\n".join(lines[: self._TELLING_ROWS + 1]) if telling else ""
        return Piece(text, lines[0], "\n".join(lines), outcome, telling=telling, open_ended=True)

    def read(self, text: str) -> Reading:
        clean = self._whole_lines(text)
        title = clean.partition("\n")[0]
        reading = Reading(facts={"executable": title.lstrip("# ")[:100]})
        benchmark = next((b for b in map(_shipped, self._TESTS) if re.match(b.spec.passed[0], title)), None)
        if not benchmark:
            return _refused(reading, "invalid", f"'{title[:80]}' is not one of {', '.join(self._TESTS)}")
        reading.benchmark, reading.ranks = benchmark.name, benchmark.spec.ranks.max
        sizes = [int(row[1]) for row in self._ROW.finditer(clean)]
        if failure := benchmark.failure(clean, _cell(0, reading)):
            return _refused(reading, "invalid", failure)
        if not sizes:
            return _refused(reading, "incomplete", "the text ends before the table's first row")
        if len(sizes) > 200 or any(first >= second for first, second in pairwise(sizes)):
            return _refused(reading, "invalid", "the sizes do not rise: tables are mixed under one banner")
        if clean != _clean(text):
            reading.warnings.append("the last row is cut off, and left out")
        for before, after in pairwise(sizes):
            if before and after != 2 * before:
                reading.warnings.append(f"size {after} follows {before}: a row is lost or damaged")
        if len(sizes) > 1:  # they share a launch, and pooling takes cells to be independent: no headline
            reading.row = (benchmark.label, "", benchmark.level, benchmark.size_unit)
        for size in sizes:
            if _judged(reading, benchmark, clean, size).status != "ok":
                reading.reason += f" (size {size})"
                break
        return reading


class NpbFormat(_Bannered):
    name = "npb"
    description = "the NAS Parallel Benchmarks"
    clue = "NAS"
    banner = re.compile(r"NAS Parallel Benchmarks?\b[^\n]{0,40}?- ?([A-Z]{2}(?:-MZ)?) (?:MPI\S* )?Benchmark")

    _END = re.compile(r"^Verification ?=.*\n(?=Version)", re.MULTILINE)

    def _piece(self, text: str) -> Piece:
        clean = _clean(text)
        end = self._END.search(clean)
        content = clean[: end.end()] if end else clean.rstrip()
        return Piece(text, clean.partition("\n")[0], content, content if end else "", telling=False)

    def read(self, text: str) -> Reading:
        clean, benchmark = _clean(text), _shipped("npb-is-c")
        reading = Reading(ranks=_count(clean, "Total processes"))
        kernel, kind = self.banner.findall(clean)[0], _field(clean, "Class")
        if re.fullmatch("[A-Z]", kind):
            reading.benchmark = f"npb-{kernel}-{kind}".lower()
            reading.row = (f"NPB {kernel}, class {kind}", benchmark.headline, benchmark.level, "")
        if failure := benchmark.failure(clean, _cell(0, reading)):
            return _refused(reading, "invalid", failure)
        if not self._END.search(clean):
            return _refused(reading, "incomplete", "the text ends before the results do")
        if not reading.benchmark or not reading.ranks:
            reason = "'Class' or 'Total processes' is missing or damaged: only NPB for MPI is read"
            return _refused(reading, "invalid", reason)
        if (active := _count(clean, "(?:Active processes|Compiled procs)")) not in (None, reading.ranks):
            reading.warnings.append(f"it used {active} of {reading.ranks} ranks")
        if total := _count(clean, "Total threads"):
            reading.threads = total // reading.ranks or None
        reading.facts = {
            "executable": f"NPB {_field(clean, 'Version')} compiled on {_field(clean, 'Compile date')}"
        }
        results = clean.partition("Benchmark Completed")[2]
        problem = (
            f"size {_field(results, 'Size').replace(' ', '')}, {_field(results, 'Iterations')} iterations"
        )
        return _judged(reading, benchmark, clean, 0, problem)


class HpcgFormat(_Bannered):
    name = "hpcg"
    description = "HPCG's result file"
    clue = "Release"
    banner = re.compile(r"version ?[=:] ?V?([0-9.]{1,8})\nRelease date ?[=:].*\n(?=Machine Summary)")

    _END = re.compile(r"HPCG result is VALID with a GFLOP/s rating of ?[=:].*\n(?=.)")

    def _piece(self, text: str) -> Piece:
        clean = _clean(text)
        clean = clean[clean.index("version") :]
        end = self._END.search(clean)
        content = clean[: end.end()] if end else clean.rstrip()
        # Timings, which tell runs apart, begin with that of the set-up.
        return Piece(text, clean.partition("\n")[0], content, content if end else "", "Setup Time" in content)

    def read(self, text: str) -> Reading:
        clean, benchmark = _clean(text), _shipped("hpcg")
        nx, ny, nz = (_count(clean, name) for name in ("nx", "ny", "nz"))
        reading = Reading(
            benchmark=self.name,
            size=nx,
            ranks=_count(clean, "Distributed Processes"),
            threads=_count(clean, "Threads per processes"),
            facts={"executable": f"HPCG {self.banner.findall(clean)[0]}"},
        )
        if failure := benchmark.failure(clean, _cell(0, reading)):
            return _refused(reading, "invalid", failure)
        if not self._END.search(clean):
            return _refused(reading, "incomplete", "the text ends before the final summary does")
        if not (nx and ny and nz and reading.ranks):
            return _refused(reading, "invalid", "the lines that give the ranks, nx, ny and nz are damaged")
        return _judged(reading, benchmark, clean, nx, f"{nx} x {ny} x {nz} points a rank")
