"""Read the file in which the job, a runtime or a preloaded library adds to what a launch measured."""

import math
from collections import defaultdict

from hpcc_study.model.cell import Cell
from hpcc_study.model.outcome import Cause, Outcome
from hpcc_study.model.warnings import WarningCode
from hpcc_study.store.launch_folder import EXTRA
from hpcc_study.workloads.base import Benchmark

_BYPASSED = "MPI bypassed its network"

# Every launch ends with a gather of 2,048 bytes from each rank. Packets that close an earlier launch's
# connections can still be under way, so the IP and TCP headers do not count.
_LEAST_BYTES = 1536
_HEADER_BYTES = 52


def rows_of(text: str, kind: str) -> list[list[str]]:
    lines = text.split("\n")[:-1]  # a line that a full disk cut short is dropped
    return [fields for first, *fields in (line.split("\t") for line in lines) if first == kind]


def _positive(text: str) -> float | None:
    try:
        return value if 0 < (value := float(text)) < math.inf else None
    except ValueError:
        return None


def add_metrics(outcome: Outcome, text: str, benchmark: Benchmark) -> None:
    """A row that cannot be used becomes a warning. It never replaces one of the launch's own values."""
    found = defaultdict(set)
    for row in rows_of(text, "metric"):
        found[row[0] if row else ""].add(_positive(row[1]) if len(row) == 2 else None)
    for name, (value, *others) in found.items():
        if name not in benchmark.units:
            problem = "is in no metric table"
        elif name in outcome.values:
            problem = "is measured by the launch itself"
        elif others:
            problem = "has several values"
        elif value is None:
            problem = "has no positive number"
        else:
            outcome.values[name] = value
            continue
        outcome.warned.append(WarningCode.EXTRA_METRIC(file=EXTRA, name=name[:80], problem=problem))


def traffic(text: str, nodes: int) -> list[int] | None:
    """The bytes of data that each node received and sent during the launch; None unless all are known."""
    readings = defaultdict(list)
    for row in rows_of(text, "counters"):
        if len(row) == 5 and all(field.isdecimal() and len(field) <= 20 for field in row[1:]):
            readings[row[0], int(row[1])].append([int(field) for field in row[2:]])
    moved = []
    for node in range(1, nodes + 1):
        # A launch that takes turns has a pair of readings for its start, its first round and its end.
        before, after = readings["before", node], readings["after", node]
        if not before or len(before) != len(after):
            return None
        received, sent, packets = (sum(x[i] for x in after) - sum(x[i] for x in before) for i in range(3))
        if min(received, sent, packets) < 0:
            return None
        moved.append(received + sent - packets * _HEADER_BYTES)
    return moved


def off_network(text: str, network: str, benchmark: Benchmark, cell: Cell) -> Outcome | None:
    """Why a launch cannot count as a measurement of its network."""
    if cell.nodes == 1:
        return None
    moved = traffic(text, cell.nodes)
    if moved is None:
        return Outcome(
            "incomplete",
            f"the counters of the network {network} are missing; see the job's log",
            Cause.CUT_OFF,
        )
    if silent := sum(count < _LEAST_BYTES for count in moved):
        reason = f"{_BYPASSED}: {silent} of {cell.nodes} nodes exchanged no messages over {network}"
        return Outcome("invalid", reason, Cause.NETWORK_BYPASSED)
    carried = sum(moved) // 2  # each byte is counted at both ends
    if (benchmark.level, benchmark.size_unit) == ("network", "bytes") and carried < cell.size:
        reason = f"{_BYPASSED}: {network} carried {carried} bytes, less than one message of {cell.size}"
        return Outcome("invalid", reason, Cause.NETWORK_BYPASSED)
    return None
