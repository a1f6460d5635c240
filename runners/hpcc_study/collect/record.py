"""Read the record that a launch writes about itself, from inside its processes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from hpcc_study.model.inside import Root
from hpcc_study.model.launch import MpiMessages
from hpcc_study.model.warnings import LaunchWarning, WarningCode


class Rank(NamedTuple):
    node: str
    host: str  # as the process saw it
    asked: str
    cpus: str
    threads: str
    blas_threads: str
    gpu_devices: str = ""  # how many it may open; empty unless the site asks for GPUs
    visible_gpus: str = ""  # the list that narrows them, or "all"

    @property
    def gpus(self) -> str:
        if not self.gpu_devices.isdecimal() or self.visible_gpus == "all":
            return self.gpu_devices
        named = [
            name for name in self.visible_gpus.split(",") if name and not name.startswith(("-", "NoDev"))
        ]
        return str(min(len(named), int(self.gpu_devices)))


@dataclass(frozen=True)
class Process:
    """What rank 0 found out about itself."""

    facts: dict[str, str]
    libraries: tuple[str, ...]


@dataclass(frozen=True)
class Record:
    world: int
    round_seconds: tuple[float, ...]  # A launch that ran whole has one round.
    ranks: list[Rank]
    process: Process
    roots: tuple[Root, ...] = ()  # by rank; the records of formats 1 and 2 have none


@lru_cache(maxsize=4096)
def cpu_set(listing: str) -> frozenset[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", listing)
    return frozenset(cpu for first, last in spans for cpu in range(int(first), int(last or first) + 1))


@lru_cache(maxsize=1024)
def _transport(path: str, pattern: str) -> str:
    return next(filter(None, found.groups()), "") if pattern and (found := re.search(pattern, path)) else ""


@lru_cache(maxsize=256)
def _process(text: str, messages: MpiMessages | None) -> Process:
    facts, settings, transport, libraries = {}, [], set(), []
    for line in text.splitlines():
        key, _, value = line.partition("\t")
        if key == "library":
            libraries.append(path := value.rpartition("\t")[2])
            transport.add(_transport(path, messages.transport if messages else ""))
        elif key == "setting":
            settings.append(value.removeprefix(messages.setting_prefix if messages else "").replace(" ", "_"))
        elif key == "device":
            transport.add(value.removeprefix("/dev/").rstrip("0123456789"))
        else:
            facts[key] = value
    facts["mpi_settings"] = " ".join(sorted(s for s in settings if "_NUM_THREADS=" not in s))
    if messages and not any(name.startswith(messages.transport_prefix) for name in transport - {""}):
        transport.add("built-in")
    facts["transport"] = " ".join(sorted(transport - {""}))
    return Process(facts, tuple(libraries))


def world_size(text: str) -> int | None:
    """It is read even from a damaged record, as several worlds of one rank leave when they share a file."""
    return int(found[1]) if (found := re.match(r"world\t(\d+)\n", text)) else None


def library_of(text: str) -> str:
    return text.partition("\nmpi\t")[2].partition("\n")[0]


def exit_status(texts: Sequence[str]) -> int:
    """The worst exit status among the records of a program without MPI."""
    return max((int(found[1]) for text in texts if (found := re.match(r"status\t(\d+)\n", text))), default=0)


def _parse(text: str, messages: MpiMessages | None) -> Record | None:
    head, _, rest = text.partition("\nmpi\t")
    try:
        first, elapsed, *lines = head.split("\n")
        rows = [line.split("\t") for line in lines]
        ranks = [Rank(*row[1:]) for row in rows if row[0] not in ("usage", "root")]
        roots = tuple(Root(row[1], row[2], tuple(row[3:])) for row in rows if row[0] == "root")
        world = int(first.removeprefix("world\t")) if messages else 1
        seconds = tuple(map(float, elapsed.partition("\t")[2].split("\t")))
        record = Record(world, seconds, ranks, _process(f"mpi\t{rest}", messages), roots)
    except (ValueError, TypeError, IndexError):
        return None
    whole = rest.endswith("\nend\n") and "\nworld\t" not in rest and len(ranks) == world
    return record if whole else None


def parse_record(texts: Sequence[str], messages: MpiMessages | None) -> Record | None:
    """None unless every text is one whole record. Without MPI, a round lasts as long as its slowest process."""
    if messages:
        return _parse(texts[0], messages)
    records = [record for text in texts if (record := _parse(text, None))]
    if len(records) < len(texts):
        return None
    ranks = [record.ranks[0] for record in records]
    seconds = tuple(map(max, zip(*(record.round_seconds for record in records), strict=False)))
    roots = tuple(root for record in records for root in record.roots)
    return Record(len(ranks), seconds, ranks, records[0].process, roots)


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
        "gpus": _folded([r.gpus for r in record.ranks]),
    }


def wrong_mask(record: Record) -> LaunchWarning | None:
    for number, rank in enumerate(record.ranks):
        if rank.asked != "?" and cpu_set(rank.asked) != cpu_set(rank.cpus):
            return WarningCode.CPU_MASK(rank=number, cpus=rank.cpus, planned=rank.asked)
    return None


def wrong_threads(record: Record, planned: int) -> LaunchWarning | None:
    for number, rank in enumerate(record.ranks):
        if rank.threads != str(planned):
            return WarningCode.THREADS(rank=number, threads=rank.threads, library="OpenMP", planned=planned)
        if rank.blas_threads not in ("0", rank.threads):  # 0 means that no BLAS reported its threads.
            return WarningCode.THREADS(
                rank=number, threads=rank.blas_threads, library="BLAS", planned=planned
            )
    return None
