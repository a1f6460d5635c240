"""One launch: its folder, what is set up around it, its processes and its records."""

import os
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hpcc_study.job import command, records
from hpcc_study.job.context import Context
from hpcc_study.job.description import facts
from hpcc_study.job.errors import JobError
from hpcc_study.job.events import Child
from hpcc_study.job.fixtures import Fixtures, LaunchFixtures
from hpcc_study.job.harmless import Harmless
from hpcc_study.job.limits import Clock, TimeLimit
from hpcc_study.job.networks import Network
from hpcc_study.job.notes import append, time_of_day_us
from hpcc_study.job.outputs import LOOK_EVERY, changed_input, oversized, shorten, sizes
from hpcc_study.job.plan import Cell, Runtime, Spec
from hpcc_study.job.secrets import MARK

_NOT_FOUND = 'echo "hpcc-study: cannot start $0: $1" >&2; exit 127'


class TimedOut(Exception):
    pass


class TooMuchOutput(Exception):
    pass


class Launch:
    """Its life is `open`, then `start` for each command, `note_end` and `close`."""

    def __init__(
        self,
        job: Context,
        spec: Spec,
        runtime: Runtime,
        cell: Cell,
        folder: Path,
        *,
        block: int,
        network: Network | None,
        fixtures: Fixtures,
        is_described: bool,
    ) -> None:
        """`block` is 0 for a warm-up."""
        self.job, self.spec, self.runtime, self.cell, self.folder = job, spec, runtime, cell, folder
        self.block, self.network, self.is_described = block, network, is_described
        self.step, self.agents = next(job.steps), job.agents(runtime.name)
        self.fixtures = LaunchFixtures(fixtures, runtime.name, self.step, folder)
        self.children: list[Child] = []
        self.has_timed_out = False
        self.asked_at = 0.0  # when its last command was started, on the job's clock
        self._records = job.scratch / f"records-{self.step}"
        self._files = f"{self._records}.files"  # for the runtime's templates
        self._description = job.scratch / f"description-{self.step}"
        self._secret_inputs = {
            name: text for name, text in spec.inputs.items() if job.secrets.values and MARK in text
        }
        self.variables = command.launch_variables(job, spec, runtime, folder) | {
            "HPCC_STUDY_STEP": str(self.step),
            "HPCC_STUDY_BLOCK": str(block),
            "HPCC_STUDY_RECORDS": str(self._records),
        }
        if is_described:
            self.variables["HPCC_STUDY_DESCRIBE"] = str(self._description)

    def note(self, *rows: tuple[object, ...]) -> None:
        append(self.folder / "launch.txt", *rows)

    def open(self, *notes: tuple[object, ...]) -> bool:
        """Fill the folder and set everything up. Returns False if its network or a fixture has failed."""
        job = self.job
        self.folder.mkdir()
        self._write_inputs()
        self.note(
            ("identity", self.spec.identity),
            ("job_id", job.nodes.job_id),
            ("nodelist", job.nodes.node_list),
            ("limit_s", self.cell.limit_s),
            ("started_us", time_of_day_us()),
            *notes,
        )
        application = self.variables.get("HPCC_STUDY_APPLICATION", "")
        if program := job.hosts_programs.get((self.runtime.name, application)):
            self.note(("hosts_program", program))
        self.agents.call("open_launch", folder=str(self._records), secret_inputs=self._secret_inputs)
        self.fill_templates()
        if self.network:
            self.note(("network", self.network.name))
            if self.network.keeps_fabric:
                self.note(("keeps_fabric", "yes"))
            self.note_counters("before")
            if self.network.problem:
                self.note(("network_problem", self.network.problem))
                return False
        if not self.fixtures.set_up():
            return False
        job.nodes.copy_in(self.runtime.name, self.folder)
        return True

    def fill_templates(self) -> None:
        """Where a node cannot write them, the plug-in fails the launch, and its log begins with the reason."""
        if not any("{files}" in flag for flag in self.spec.launcher_flags):
            return
        problems = self.agents.call(
            "fill_templates",
            runtime=self.runtime.name,
            step=self.step,
            workdir=str(self.folder),
            folder=self._files,
        )
        if lines := next(filter(None, problems), None):
            append(self.folder / "output.log", *((line,) for line in lines))

    def _write_inputs(self) -> None:
        for name, text in self.spec.inputs.items():
            if (
                name in self._secret_inputs
            ):  # Its values are filled in on each node, never in the results folder.
                (self.folder / name).symlink_to(f"{self._records}.inputs/{name}")
            else:
                (self.folder / name).write_bytes(os.fsencode(text))
        if (
            self.cell.files
            and subprocess.run(["cp", "-RP", f"{self.cell.files}/given/.", self.folder]).returncode
        ):
            raise JobError(f"cannot copy the benchmark's files from {self.cell.files}")
        if self.block:
            (self.folder / "launch-spec.json").write_bytes(f"{self.spec.text}\n".encode())

    def note_counters(self, when: str) -> None:
        if self.network:
            self.network.note_counters(when, self.folder / "extra.txt")

    def launcher_command(self) -> list[str]:
        """Return the command of a launch without roles, and note it. The launcher is given its own secrets."""
        launcher = command.launcher(self.job, self.spec, self.runtime, self.folder, self._files)
        rank = command.rank_command(self.job, self.spec, self.runtime, self.spec.processes[0])
        self.note_command([*launcher, *rank])
        return [*map(self.job.secrets.fill, launcher), *rank]

    def note_command(self, words: Sequence[str], key: str = "command") -> None:
        self.note((key, shlex.join(words).replace("\n", "'$'\\n''").replace("\t", "'$'\\t''")))

    def start(
        self, words: Sequence[str], variables: Mapping[str, str] = {}, log: str = "output.log"
    ) -> Child:
        with (self.folder / log).open("ab") as output:

            def spawn(words: Sequence[str]) -> Child:
                environment = {**self.variables, **variables}
                return subprocess.Popen(
                    words,
                    env=environment,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )

            self.asked_at = self.job.events.now()
            try:
                child = spawn(words)
            except (FileNotFoundError, PermissionError) as error:  # This fails the launch, and not the job.
                child = spawn(["/bin/sh", "-c", _NOT_FOUND, words[0], str(error.strerror)])
        self.children.append(child)
        return child

    def time_limit(self, more: int = 0, clock: Clock | None = None) -> TimeLimit:
        """Return a limit that starts now. `clock` replaces the job's, for a launch that is stopped at times."""

        def work_done() -> float:
            printed = sum(sizes(self.folder, self.spec.output).values())
            return float(
                printed + sum(self.agents.call("work_done", step=self.step, folder=str(self._records)))
            )

        seconds, longest = self.cell.limit_s + more, self.cell.longest_s + more
        return TimeLimit(
            clock or self.job.events.now, seconds, longest, self.job.clock.last_moment, work_done
        )

    def wait(self, condition: Callable[[], object], limit: TimeLimit, every: float = LOOK_EVERY) -> None:
        """Wait for the condition. It raises TimedOut or TooMuchOutput, and the caller must then end the launch."""
        while not self.agents.wait(condition, min(every, limit.until_next_look())):
            self.check(limit)

    def check(self, limit: TimeLimit) -> None:
        """Raise TooMuchOutput or TimedOut if the launch must be ended."""
        is_flooding = str(self._records) in self.agents.overflowing
        if is_flooding or oversized(self.folder, self.job.plan.max_output, self.spec.output):
            raise TooMuchOutput
        if limit.has_passed():
            self.has_timed_out = True
            raise TimedOut

    def note_end(self, status: int) -> None:
        """Call this once its processes have ended."""
        self.fixtures.take_down()
        self.note_counters("after")
        if self.network and self.block and not status:
            self.network.note_setup(self.runtime.name, self.folder / "extra.txt")

    def close(self, *, has_failed: bool) -> None:
        """Bring its records to its folder, once its fixtures are down. Only notes are added after that."""
        job = self.job
        if self.children:
            job.nodes.copy_out(self.runtime.name, self.folder)
        self.hide_secret_inputs()
        if has_failed:
            shorten(oversized(self.folder, job.plan.max_output, self.spec.output))
        parts = self.agents.call("close_launch", folder=str(self._records))
        given = Path(self.cell.files, "given") if self.cell.files else None
        records.keep(self.folder, parts, given, job.secrets.mask)
        self._note_changed_file()

    def hide_secret_inputs(self) -> None:
        for name, text in self._secret_inputs.items():
            if (file := self.folder / name).is_symlink():
                file.unlink()
                file.write_bytes(os.fsencode(text))

    def _note_changed_file(self) -> None:
        """The large input files are read-only, but that does not stop root, or a program that changes their mode."""
        if not self.cell.files:
            return
        if self.job.nodes.group(self.runtime.name):  # Each of its pods has a copy of its own.
            found = self.agents.call("find_changed_input", files=self.cell.files)
        else:
            found = [changed_input(self.cell.files)]
        if name := next(filter(None, found), None):
            self.note(("changed_file", name))

    def write_facts(self) -> bool:
        """Write what rank 0 said about itself, and return whether it said anything."""
        if not self.is_described:
            return False
        job, runtime = self.job, self.runtime
        hashes = f"hashes-{runtime.tag.replace(':', '/').rpartition('/')[2]}" if runtime.image else "hashes"
        found = self.agents.call(
            "read_description", path=str(self._description), hashes=hashes, runtime=runtime.name
        )
        node = next((node for node, description in enumerate(found) if description), None)
        if node is None:
            return False
        job.loaded_code[self.spec.benchmark][runtime.name] = found[node]["code"]
        key_file = Path(job.plan.key_file)
        key = key_file.read_bytes().rstrip(b"\n") if key_file.is_file() else b""
        stems, words = (job.environment[f"HPCC_STUDY_SECRET_{kind}"].split() for kind in ("STEMS", "WORDS"))
        harmless = Harmless(stems, words, self.spec.mpi_prefixes, [value for _, value in job.secrets.values])
        lines = facts(found[node], job.namespaces[node], key, harmless, self.folder)
        append(self.folder / "launch-facts.txt", *((line,) for line in lines))
        self.note(("described", "yes"))
        return True
