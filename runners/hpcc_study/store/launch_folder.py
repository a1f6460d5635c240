"""One launch's folder: the raw output, which is never changed."""

import shutil
from pathlib import Path
from typing import NamedTuple

from hpcc_study.model.launch import LaunchSpec
from hpcc_study.store.files import names_in, read_raw
from hpcc_study.store.folder import CHECKS, LAUNCHES, Results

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

_PREFIXES = (PROCESS.partition("{")[0], "launch-role-")

RESERVED = (NOTES, LOG, RECORD)


def is_reserved(name: str) -> bool:
    return name in (*RESERVED, EXTRA, SPEC, FACTS, NO_TURNS) or name.startswith(_PREFIXES)


class Raw(NamedTuple):
    """The files that a launch is judged by. A missing one is empty."""

    output: str
    log: str
    records: list[str]  # one for an MPI program, and otherwise one for each process
    extra: str


class LaunchFolder:
    """Reading raises OSError where a file is there but cannot be read. `size` counts what was read."""

    def __init__(self, path: str) -> None:
        self.path, self.size = path, 0

    def _read(self, name: str) -> str:
        text = read_raw(f"{self.path}/{name}")
        self.size += len(text)
        return text

    def notes(self) -> dict[str, str]:
        """What the job noted. A last line that a full disk cut short is dropped."""
        return dict(line.partition("\t")[::2] for line in self._read(NOTES).split("\n")[:-1])

    def spec(self) -> LaunchSpec | None:
        try:
            return LaunchSpec.model_validate_json(read_raw(f"{self.path}/{SPEC}"))
        except (OSError, ValueError):
            return None

    def raw(self, output: str, processes: int = 0) -> Raw:
        """`output` names the benchmark's output file. `processes` counts those of a program without MPI."""
        log = self._read(LOG)
        records = [PROCESS.format(rank=rank) for rank in range(processes)] or [RECORD]
        return Raw(
            self._output(output) if output else log, log, [*map(self._read, records)], self._read(EXTRA)
        )

    def log(self) -> str:
        return read_raw(f"{self.path}/{LOG}")

    def statuses(self) -> str:
        return self._read(STATUSES)

    def facts(self) -> str:
        return read_raw(f"{self.path}/{FACTS}")

    def process_records(self, processes: int) -> list[str]:
        """The timer writes these for an MPI program that left no record of its own."""
        return [self._read(PROCESS.format(rank=rank)) for rank in range(processes)]

    def process_outputs(self, processes: int) -> list[str]:
        """In rounds, each process of a program without MPI prints to a file of its own."""
        return [self._read(PROCESS_OUTPUT.format(rank=rank)) for rank in range(processes)]

    def _output(self, name: str) -> str:
        if "*" not in name:
            return self._read(name)
        # A pattern that fits several files is ambiguous, so none of them is read.
        ours = (SPEC, FACTS, *_PREFIXES)
        matches = [file.name for file in Path(self.path).glob(name) if not file.name.startswith(ours)]
        return self._read(matches[0]) if len(matches) == 1 else ""

    def has(self, name: str = "") -> bool:
        return Path(self.path, name).exists()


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
