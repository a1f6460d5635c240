"""Read record.txt, which a launch writes about itself from inside the process."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

# Open MPI 4 unloads the transports that it did not select. Open MPI 5 has them built in and always links their
# libraries, so there only UCX's modules, which it loads on demand, and the open devices tell.
_TRANSPORT = re.compile(r"/(?:mca_((?:pml|btl|mtl)_\w+)|lib(uct_\w+))[\w.-]*\.so")


class Rank(NamedTuple):
    node: str
    host: str  # as the process saw it
    asked: str
    cpus: str
    threads: str
    blas_threads: str


@dataclass(frozen=True)
class Process:
    """What rank 0 found out about itself."""

    facts: dict[str, str]
    libraries: tuple[str, ...]


@dataclass(frozen=True)
class Record:
    world: int
    elapsed: float
    ranks: list[Rank]
    process: Process


@lru_cache(maxsize=4096)
def cpu_set(listing: str) -> frozenset[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", listing)
    return frozenset(cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1))


@lru_cache(maxsize=1024)
def _transport(path: str) -> str:
    return found[1] or found[2] if (found := _TRANSPORT.search(path)) else ""


@lru_cache(maxsize=256)
def _process(text: str) -> Process:
    facts, settings, transport, libraries = {}, [], set(), []
    for line in text.splitlines():
        key, _, value = line.partition("\t")
        if key == "library":
            libraries.append(path := value.rpartition("\t")[2])
            transport.add(_transport(path))
        elif key == "setting":
            settings.append(value.removeprefix("OMPI_MCA_").replace(" ", "_"))
        elif key == "device":
            transport.add(value.removeprefix("/dev/").rstrip("0123456789"))
        else:
            facts[key] = value
    facts["mpi_settings"] = " ".join(sorted(s for s in settings if "_NUM_THREADS=" not in s))
    if not any(name.startswith("pml_") for name in transport):
        transport.add("built-in")
    facts["transport"] = " ".join(sorted(transport - {""}))
    return Process(facts, tuple(libraries))


def world_size(text: str) -> int | None:
    """Even of a damaged record, such as several one-rank jobs leave when they share a file."""
    return int(found[1]) if (found := re.match(r"world\t(\d+)\n", text)) else None


def parse_record(text: str) -> Record | None:
    """None unless the text is one whole record."""
    head, _, rest = text.partition("\nmpi\t")
    try:
        world, elapsed, *lines = head.split("\n")
        ranks = [Rank(*line.split("\t")[1:]) for line in lines]
        record = Record(int(world[6:]), float(elapsed.partition("\t")[2]), ranks, _process(f"mpi\t{rest}"))
    except (ValueError, TypeError):
        return None
    return (
        record
        if rest.endswith("\nend\n") and "\nworld\t" not in rest and len(ranks) == record.world
        else None
    )


def _folded(values: list[str]) -> str:
    """Values by rank, cut to the part that repeats."""
    period = next(n for n in range(1, len(values) + 1) if not len(values) % n and values[n:] == values[:-n])
    return " ".join(values[:period])


def facts(record: Record) -> dict[str, str]:
    threads = [
        r.threads if r.blas_threads in ("0", r.threads) else f"{r.threads}/{r.blas_threads}"
        for r in record.ranks
    ]
    return record.process.facts | {
        "cpu_masks": _folded([r.cpus for r in record.ranks]),
        "threads": _folded(threads),
    }


def wrong_mask(record: Record) -> str:
    for number, rank in enumerate(record.ranks):
        if rank.asked != "?" and cpu_set(rank.asked) != cpu_set(rank.cpus):
            return f"rank {number} ran on CPUs {rank.cpus}, not on the planned {rank.asked}"
    return ""


def wrong_threads(record: Record, planned: int) -> str:
    for number, rank in enumerate(record.ranks):
        if rank.threads != str(planned):
            return f"rank {number} had {rank.threads} OpenMP thread(s), not the planned {planned}"
        if rank.blas_threads not in ("0", rank.threads):  # 0: it has no BLAS that tells
            return f"rank {number} had {rank.blas_threads} BLAS thread(s), not the planned {planned}"
    return ""
