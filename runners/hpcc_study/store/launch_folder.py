"""Read one launch's folder. job/records.py leaves it in this form."""

import errno
import os
import re
import shutil
import zlib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from hpcc_study.job.records import ALL_RANKS, COMPRESSED, GZIP, NCCL_LOG, NEVER_COMPRESSED, split_ranks
from hpcc_study.limits import MAX_OUTPUT_BYTES
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.store.files import names_in, read_raw, read_stamped
from hpcc_study.store.folder import CHECKS, LAUNCHES, Results
from hpcc_study.store.stamps import Stamp, current_stamp

NOTES = "launch.txt"
LOG = "output.log"
RECORD = "record.txt"
EXTRA = "extra.txt"
SPEC = "launch-spec.json"
FACTS = "launch-facts.txt"
PROCESS = "launch-process-{rank}.txt"
PROCESS_OUTPUT = "launch-process-{rank}.log"
STATUSES = "launch-process-statuses.txt"  # of the commands in a shell line that ended badly
NO_TURNS = "launch-no-turns.txt"  # why the next round could not start from the same files
EXCERPTS = "launch-excerpts"  # a folder, with what is kept of the large outputs that were removed

_PREFIXES = (PROCESS.partition("{")[0], "launch-role-", EXCERPTS)

RESERVED = (NOTES, LOG, RECORD)


def is_reserved(name: str) -> bool:
    return name.removesuffix(GZIP) in (*RESERVED, EXTRA, SPEC, FACTS, NO_TURNS) or name.startswith(_PREFIXES)


class Raw(NamedTuple):
    """The files that a launch is judged by. A missing one is empty."""

    output: str
    log: str
    records: list[str]  # one for an MPI program, and otherwise one for each process
    extra: str


class LaunchFolder:
    """Reads a launch's files, whether they are plain or compressed.

    Reading raises OSError where a file is there but cannot be read. `size` counts what was read, and `stamps` and
    `matches` say what that was, so that `is_unchanged` can later tell whether it would be the same.
    """

    def __init__(self, path: str) -> None:
        self.path, self.size = path, 0
        self.stamps: dict[str, Stamp | None] = {}  # by the file's name
        self.matches: dict[str, list[str]] = {}  # by the pattern
        self._merged: dict[str, dict[int, bytes]] = {}

    def _bytes(self, name: str) -> bytes:
        data, self.stamps[name] = read_stamped(f"{self.path}/{name}")
        if self.stamps[name] or name in NEVER_COMPRESSED:
            return data
        data, self.stamps[name + GZIP] = read_stamped(f"{self.path}/{name}{GZIP}")
        try:
            # What a cut file still holds is returned, as for a plain one.
            return zlib.decompressobj(wbits=31).decompress(data, MAX_OUTPUT_BYTES)
        except zlib.error:
            raise OSError(errno.EIO, "Damaged gzip file", f"{self.path}/{name}{GZIP}") from None

    def _counted(self, data: bytes) -> str:
        text = data.decode(errors="replace")
        self.size += len(text)
        return text

    def _read(self, name: str) -> str:
        return self._counted(self._bytes(name))

    def is_unchanged(self, stamps: Mapping[str, Stamp | None], matches: Mapping[str, list[str]]) -> bool:
        """Whether the files are as they were when another reader had these `stamps` and `matches`."""
        return all(
            (self.stamps.get(name) or current_stamp(f"{self.path}/{name}")) == stamp
            for name, stamp in stamps.items()
        ) and all(self._matching(pattern) == names for pattern, names in matches.items())

    def notes(self) -> dict[str, str]:
        """Return what the job noted. A last line that a full disk cut short is dropped."""
        return dict(line.partition("\t")[::2] for line in self._read(NOTES).split("\n")[:-1])

    def noted_files(self, key: str) -> list[str]:
        """Return the names that the job noted as COMPRESSED or as CHANGED_INPUTS."""
        found = re.search(rf"(?m)^{key}\t(.*)\n", os.fsdecode(self._bytes(NOTES)))
        return found[1].split("\t") if found else []

    def spec(self) -> LaunchSpec | None:
        try:
            return LaunchSpec.model_validate_json(read_raw(f"{self.path}/{SPEC}"))
        except (OSError, ValueError):
            return None

    def raw(self, output: str, processes: int = 0) -> Raw:
        """`output` names the benchmark's output file. `processes` counts those of a program without MPI."""
        log = self._read(LOG)
        records = self.process_records(processes) or [self._read(RECORD)]
        return Raw(self._output(output) if output else log, log, records, self._read(EXTRA))

    def log(self) -> str:
        return self._bytes(LOG).decode(errors="replace")

    def nccl_log(self) -> str:
        return self._read(NCCL_LOG)

    def statuses(self) -> str:
        return self._read(STATUSES)

    def facts(self) -> str:
        return read_raw(f"{self.path}/{FACTS}")

    def process_records(self, processes: int) -> list[str]:
        """Return the timer's records. It writes them without MPI, and for an MPI program that left no record."""
        return self._of_ranks(PROCESS, processes)

    def process_outputs(self, processes: int) -> list[str]:
        """Return what each process of a program without MPI printed in its rounds."""
        return self._of_ranks(PROCESS_OUTPUT, processes)

    def _of_ranks(self, name: str, processes: int) -> list[str]:
        """A rank has a file of its own in formats 1 and 2, and where the job ended before it merged them."""
        if processes and name not in self._merged:
            self._merged[name] = split_ranks(self._bytes(name.format(rank=ALL_RANKS)))
        return [
            self._counted(self._merged[name][rank])
            if rank in self._merged[name]
            else self._read(name.format(rank=rank))
            for rank in range(processes)
        ]

    def _matching(self, pattern: str) -> list[str]:
        plain = {file.name for file in Path(self.path).glob(pattern)}
        if compressed := set(self.noted_files(COMPRESSED)):
            plain -= {name + GZIP for name in compressed}
            plain |= {name for name in compressed if "/" not in name and fnmatchcase(name, pattern)}
        return sorted(name for name in plain if not name.startswith((SPEC, FACTS, *_PREFIXES)))

    def _output(self, name: str) -> str:
        if "*" not in name:
            return self._read(name)
        # A pattern that fits several files is ambiguous, so none of them is read.
        self.matches[name] = matches = self._matching(name)
        return self._read(matches[0]) if len(matches) == 1 else ""

    def has(self, name: str = "") -> bool:
        return Path(self.path, self.stored_name(name)).exists()

    def stored_name(self, name: str) -> str:
        """Return the name under which a user finds this file."""
        is_compressed = not Path(self.path, name).exists() and Path(self.path, name + GZIP).exists()
        return name + GZIP if is_compressed else name


class LaunchFolders:
    """The launches that measure, or those that check the runtimes."""

    def __init__(self, results: Results, *, checks: bool = False) -> None:
        self.name = CHECKS if checks else LAUNCHES
        self.path = results / self.name
        self._prefix = f"{self.path}/"

    def __getitem__(self, run_id: str) -> LaunchFolder:
        return LaunchFolder(self._prefix + run_id)

    def names(self) -> list[str]:
        return names_in(self.path)

    def reserve(self, run_id: str) -> None:
        """A job takes the first attempt number that has no folder, so a purged launch needs an empty one."""
        (self.path / run_id).mkdir(parents=True, exist_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
