"""Import whole HPCC runs: one for each banner in an hpccoutf.txt."""

import re
from itertools import pairwise

from hpcc_study.console import warn
from hpcc_study.model.warnings import WarningCode
from hpcc_study.workloads.formats.base import Piece, Reading, Result
from hpcc_study.workloads.formats.log import Log, without_prefixes
from hpcc_study.workloads.hpcc.judge import METRICS, check_run, judge_benchmark
from hpcc_study.workloads.hpcc.output import BANNER, SUMMARY_END, Output
from hpcc_study.workloads.output_rules import UnsoundError
from hpcc_study.workloads.patterns import tidy

_BANNER = re.compile(r"[^\S\n]+".join(map(re.escape, BANNER.split())))
_STARTED = re.compile(r"Current time \(([0-9]+)\)")
_SECTION_MARK = re.compile(r"(?:Begin|End) of \w+ section")
_SECTION_LINES = 5000
_HOST = re.compile(r"Hostname: (.*)")
_BUILD = re.compile(r"Benchmark version ([0-9.]+)(?:.*\n){1,12}Compiled on (.{11,40})")


def _tidy(text: str) -> str:
    return tidy(without_prefixes(text))


def _piece(text: str) -> Piece:
    output = Output(_tidy(text))
    start = " ".join(found[1] for pattern in (_STARTED, _HOST) if (found := pattern.search(output.text)))
    # A cut-off run is followed by the row of hashes that opens the next.
    return Piece.of(text, start, output.text.rstrip("#\n"), output.summary)


class HpccFormat:
    """Each banner of HPCC 1.4 or 1.5 starts a run, whose values go under the six benchmarks' names. One failed check
    keeps the whole run out. The size is the N that gave the value for HPL and PTRANS, and otherwise the deck's
    largest. One N can give different problems on different grids, so a run that differs from its cell's first loses
    that benchmark, with a warning. NB and the grid are tuning."""

    name = "hpcc"
    description = "HPCC's hpccoutf.txt"
    file_name = "hpccoutf.txt"
    definition = ""

    def starts(self, log: Log) -> list[int]:
        return [log.line_at(found.start()) for found in _BANNER.finditer(log.clean)]

    def spans(self, log: Log) -> list[range]:
        return [range(start, start + 1) for start in self.starts(log)]

    def needed_lines(self, log: Log) -> list[range]:
        lines = (log.line_at(found.start()) for found in _SECTION_MARK.finditer(log.clean))
        return [range(line, line + _SECTION_LINES) for line in lines]

    def split(self, text: str, where: str) -> list[Piece]:
        starts = [found.start() for found in _BANNER.finditer(text)]
        if starts and SUMMARY_END in text[: starts[0]]:
            warn(f"{where} begins with the end of a run that has no banner. That run is not imported.")
        return [_piece(text[begin:end]) for begin, end in pairwise([*starts, len(text)])]

    def read(self, text: str) -> Reading:
        output = Output(_tidy(text))
        reading = Reading(size=max(output.parameters.get("N", []), default=None))
        if output.complete:
            reading.ranks = output.count("CommWorldProcs") or None
            reading.threads = output.count("omp_get_num_threads") or None
        try:
            check_run(output)
            _measure(output, reading)
        except UnsoundError as error:
            reading.fail(error)
        return reading


def _measure(output: Output, reading: Reading) -> None:
    """Fill in a sound run's results."""
    if output.used_defaults:
        reading.warnings.append(WarningCode.DEFAULT_DECK())
    for benchmark in METRICS:
        if outcome := judge_benchmark(benchmark, output):
            reading.warnings += outcome.warned
            if outcome.status == "ok":
                reading.results.append(_result(benchmark, outcome.values, output))
    if not reading.results:
        raise UnsoundError("none of the six benchmarks was measured")
    build = _BUILD.search(output.text)
    reading.facts = {
        "executable": f"HPCC {build[1]} compiled on {build[2]}" if build else "",
        "threads": str(reading.threads or ""),
        "work": output.updates(),
        "tuning": ", ".join(
            f"{name}={' '.join(map(str, output.parameters[name]))}" for name in ("NB", "P", "Q")
        ),
    }


def _result(benchmark: str, values: dict[str, float], output: Output) -> Result:
    """HPL and PTRANS report their best size; the others derive theirs from the largest N and the grid."""
    count, sizes = output.count, output.parameters["N"]
    if benchmark in ("hpl", "ptrans"):
        prefix = benchmark.upper()
        p, q = count(f"{prefix}_nprow"), count(f"{prefix}_npcol")
        size, nb = count("HPL_N"), count("HPL_NB")
        if benchmark == "ptrans":
            order, nb = count("PTRANS_n"), count("PTRANS_nb")
            size = next((n for n in sizes if n // 2 == order), 2 * order)
        return Result(benchmark, size, values, f"a grid of {p * q} rank(s)", f"NB={nb} on {p} x {q}")
    problem = {
        "stream": f"arrays of {count('STREAM_VectorSize')}",
        "randomaccess": f"a table of {count('MPIRandomAccess_N')} words",
        "fft": f"length {count('MPIFFT_N')} on {count('MPIFFT_Procs')} rank(s)",
    }
    return Result(benchmark, max(sizes), values, problem.get(benchmark, ""))
