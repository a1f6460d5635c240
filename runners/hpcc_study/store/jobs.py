"""What jobs read from the folder (scripts, inputs and specs), and the logs that they write there."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hpcc_study.model.launch import LaunchSpec
from hpcc_study.store.files import names_in, read_raw, write_text
from hpcc_study.store.folder import INPUTS, LAUNCHES, LOGS, MANIFESTS, SCRIPTS, Results

_PROGRAM = "job.pyz"
_INPUT_OF = re.compile(r"(.+?-n\d+-p\d+-t\d+-s\d+)\.")


@dataclass(frozen=True)
class JobFiles:
    results: Results

    LOG_PATTERN = f"{LOGS}/%j.log"  # for Slurm, from the results folder

    @property
    def scripts(self) -> Path:
        return self.results / SCRIPTS

    @property
    def logs(self) -> Path:
        return self.results / LOGS

    @property
    def sweep_log(self) -> Path:
        return self.logs / "sweep.log"

    def script(self, name: str) -> Path:
        return self.scripts / f"{name}.sh"

    def write_script(self, name: str, text: str, blocks: Sequence[Sequence[str]]) -> None:
        """`blocks` lists the blocks of each job. It is written first, so that every queued job has its list."""
        write_text(self.scripts / f"blocks/{name}.json", json.dumps(blocks))
        write_text(self.script(name), text, executable=True)

    def write_manifest(self, name: str, text: str) -> str:
        """Returns its path from the results folder."""
        write_text(self.results / (path := f"{MANIFESTS}/{name}.yaml"), text)
        return path

    def log_file(self, job_id: str) -> Path:
        return self.logs / f"{job_id}.log"

    def blocks_of(self, name: str) -> list[list[str]]:
        return list(json.loads(read_raw(self.scripts / f"blocks/{name}.json") or "[]"))

    def has_program(self, ending: bytes) -> bool:
        program = self.scripts / _PROGRAM
        return program.is_file() and program.read_bytes().endswith(ending)

    def write_program(self, content: bytes) -> None:
        write_text(self.scripts / _PROGRAM, content.decode(errors="surrogateescape"))

    def write_node_scripts(self, files: Iterable[Path]) -> None:
        for file in files:
            write_text(self.scripts / f"node/{file.name}", file.read_text())
        self.logs.mkdir(exist_ok=True)

    def write_runtime(self, name: str, script: str, for_job: str) -> None:
        write_text(self.scripts / f"runtimes/{name}.sh", script)
        write_text(self.scripts / f"runtimes/{name}.json", for_job)

    def write_network(self, key: str, text: str) -> None:
        write_text(self.scripts / f"networks/{key}.sh", text)

    def write_fixture(self, key: str, text: str) -> None:
        write_text(self.scripts / f"fixtures/{key}.sh", text)

    def write_specs(self, specs: Iterable[LaunchSpec]) -> None:
        """The job copies the second line into each launch's folder, and notes the first."""
        for spec in specs:
            file = self.scripts / f"specs/{spec.cell.name}-{spec.runtime.name}.txt"
            write_text(file, f"{spec.identity}\n{json.dumps(spec.model_dump())}\n")

    def remove_specs(self) -> None:
        shutil.rmtree(self.scripts / "specs", ignore_errors=True)

    def write_inputs(self, cell_name: str, inputs: Mapping[str, str]) -> None:
        for name, text in inputs.items():
            write_text(self.results / f"{INPUTS}/{cell_name}.{name}", text)

    def inputs(self) -> dict[str, dict[str, str]]:
        """The input files of every cell, by the cell's name."""
        found: dict[str, dict[str, str]] = {}
        for name in names_in(self.results / INPUTS):
            if cell := _INPUT_OF.match(name):
                found.setdefault(cell[1], {})[name[cell.end() :]] = read_raw(self.results / INPUTS / name)
        return found

    def submitted(self) -> set[str]:
        """The names of the scripts that were handed to the scheduler."""
        return set(read_raw(self.logs / "submitted.txt").split())

    def note_submitted(self, name: str) -> None:
        write_text(self.logs / "submitted.txt", "\n".join(sorted(self.submitted() | {name})) + "\n")

    def remove_unsubmitted(self) -> None:
        """Scripts of an earlier plan would mislead. Those that were submitted stay, as a record."""
        submitted = self.submitted()
        for file in (*self.scripts.glob("*.sh"), *(self.results / MANIFESTS).glob(f"{LAUNCHES}-n*.yaml")):
            if file.stem not in submitted:
                file.unlink()

    def _read(self, job_id: str, kind: str) -> str:
        # A log only explains a result, so one that cannot be read must not stop the collecting.
        with suppress(OSError):
            return read_raw(self.logs / f"{job_id}.{kind}")
        return ""

    def log(self, job_id: str) -> str:
        return self._read(job_id, "log")

    def time_log(self, job_id: str) -> str:
        return self._read(job_id, "time")

    def end_state(self, job_id: str) -> str:
        return self._read(job_id, "state")

    def note_end_state(self, job_id: str, state: str) -> None:
        write_text(self.logs / f"{job_id}.state", f"{state}\n")

    def node_report(self, job_id: str) -> list[list[str]]:
        """The rows in which a job described its nodes, its runtimes and its networks."""
        text = self._read(job_id, "nodes") + self._read(job_id, "networks")
        return [line.split("\t") for line in text.splitlines()]

    def job_ids(self) -> set[str]:
        return {job for name in names_in(self.logs) if (job := name.partition(".")[0]).isdecimal()}
