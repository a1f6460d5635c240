"""Work out an imported run's nodes, ranks a node and threads, from the user's options and its own text."""

from math import ceil

from hpcc_study.model.warnings import WarningCode
from hpcc_study.workloads.formats.base import Layout, Reading


def completed_layout(given: Layout, reading: Reading) -> Layout:
    """The run's true layout, as far as it is known. Options that contradict the text make the reading invalid."""
    nodes, ppn, threads = given
    if reading.is_serial and max(nodes or 1, ppn or 1) > 1:
        reading.warnings.append(WarningCode.SERIAL())
        nodes = ppn = None
    if nodes and reading.nodes not in (None, nodes):
        reading.reject(f"--nodes is {nodes} and the run saw {reading.nodes}: import it again")
    if reading.ranks:
        nodes, ppn = _placed(reading.ranks + (reading.idle_ranks or 0), nodes, ppn, reading)
    elif nodes and ppn:
        reading.ranks = nodes * ppn
    elif reading.status == "ok":
        reading.warnings.append(WarningCode.UNKNOWN_RANKS())
    if threads and reading.threads and threads != reading.threads:
        reading.reject(f"--threads is {threads} and the run saw {reading.threads}: import it again")
    return Layout(nodes, ppn, threads or reading.threads)


def _placed(
    ranks: int, nodes: int | None, ppn: int | None, reading: Reading
) -> tuple[int | None, int | None]:
    """The nodes, and the ranks on each. The second is None unless every node had the same number."""
    nodes = nodes or reading.nodes
    if reading.ppn:
        return _placed_as_printed(ranks, nodes, ppn, min(reading.ppn, ranks), reading)
    if nodes and ppn:
        if nodes * ppn > ranks and reading.idle_ranks is None:
            reading.warnings.append(WarningCode.IDLE_RANKS(used=ranks, ranks=nodes * ppn))
        elif nodes * ppn != ranks:
            reading.reject(_wrong_ranks(nodes * ppn, ranks))
    elif ppn:
        if ranks % ppn == 0:
            return ranks // ppn, ppn
        reading.reject(
            f"its {ranks} rank(s) do not divide by --ppn {ppn}: import it again, with only --nodes if they differed"
        )
    elif nodes:
        if ranks % nodes == 0:
            return nodes, ranks // nodes
        if nodes > ranks and not reading.nodes:
            reading.reject(f"its {ranks} rank(s) do not divide by --nodes {nodes}: import it again")
        elif not reading.nodes:
            reading.warnings.append(WarningCode.UNEVEN_RANKS(ranks=ranks, nodes=nodes))
    return nodes, ppn


def _placed_as_printed(
    ranks: int, nodes: int | None, ppn: int | None, on_first: int, reading: Reading
) -> tuple[int | None, int | None]:
    """As `_placed`, for a run that printed how many ranks its first node had."""
    nodes = nodes or ceil(ranks / on_first)
    if ppn not in (None, on_first):
        reading.reject(f"--ppn is {ppn} and the run saw {on_first}: import it again")
    elif not reading.nodes and not ranks / on_first <= nodes <= ranks - on_first + 1:
        reading.reject(
            f"its {ranks} rank(s) at {on_first} a node do not fit --nodes {nodes}: import it again"
        )
    return nodes, on_first if nodes * on_first == ranks else None


def _wrong_ranks(given: int, seen: int) -> str:
    alone = " If they are, its ranks ran alone, out of reach of the launcher's PMI." if seen == 1 else ""
    return (
        f"--nodes and --ppn give {given} ranks and the run saw {seen}: import it again if those are not "
        f"right.{alone}"
    )
