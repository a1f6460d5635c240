"""The process on each node that carries out the job's orders. agents.py has the protocol."""

import json
import os
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

from hpcc_study.job import records
from hpcc_study.job.agents import message_lines
from hpcc_study.job.description import read_description
from hpcc_study.job.errors import JobError, Stopped
from hpcc_study.job.events import KILL_AFTER, Child, Events, own_environment, start_with_pipes
from hpcc_study.job.leftovers import MarkedProcesses
from hpcc_study.job.outputs import LOOK_EVERY, changed_input, oversized, sizes
from hpcc_study.job.scratch import make_scratch, remove_scratch, write_files
from hpcc_study.job.secrets import Secrets
from hpcc_study.job.sharing_memory import free_memory
from hpcc_study.job.trace_logs import read_logs


class Agent:
    """Each method whose name begins with `do_` is an order."""

    def __init__(self) -> None:
        self.events, self.environment = Events(), own_environment()
        self.index = int(
            self.environment.get("HPCC_STUDY_NODE_INDEX") or self.environment.get("SLURM_NODEID", "0")
        )
        self.environment["HPCC_STUDY_NODE_INDEX"] = str(self.index)
        self.scratch = Path(self.environment["HPCC_STUDY_TMP"])
        self.processes = MarkedProcesses(int(self.environment["HPCC_STUDY_MARK"]))
        self.secrets = Secrets()
        self.runtimes: list[str] = []
        self.max_output = 0
        self.owns_scratch = False
        self.helpers: dict[int, Child] = {}
        self.live_records: set[Path] = set()
        self.orders: deque[bytes] = deque()

    def serve(self) -> None:
        """Carry out orders until the job says `quit`, ends or is cancelled. Then clear the node."""
        self.events.read_lines(
            sys.stdin.buffer, self.orders.append, lambda: self.orders.append(b'{"verb": "quit"}')
        )
        try:
            while (order := self._next_order())["verb"] != "quit":
                self._carry_out(order)
        except Stopped:
            pass
        finally:
            self._clear_node()

    def _next_order(self) -> dict[str, Any]:
        while not self.events.wait(lambda: self.orders, LOOK_EVERY if self.live_records else inf):
            for folder in self.live_records:
                if oversized(folder, self.max_output):
                    self._send({"overflow": str(folder)})
        return dict(json.loads(self.orders.popleft()))

    def _carry_out(self, order: dict[str, Any]) -> None:
        serial = order.pop("serial", None)
        try:
            answer = {"result": getattr(self, f"do_{order.pop('verb')}")(**order)}
        except JobError as error:
            answer = {"error": str(error)}
        except OSError as error:
            answer = {"error": f"on {os.uname().nodename}: {error}"}
        if serial:
            self._send({"answers": serial, **answer})

    def _send(self, message: dict[str, object]) -> None:
        with suppress(BrokenPipeError):  # The job is gone, which the end of our input shows too.
            for line in message_lines(self.index, message):
                os.write(1, line)

    def _node_script(self, *arguments: str) -> list[str]:
        return ["bash", f"{self.environment['HPCC_STUDY_SCRIPTS']}/node/node.sh", *arguments]

    def _run_cleanups(self, verb: str = "cleanup") -> None:
        self.events.run(self._node_script(verb, *self.runtimes), self.environment, self.scratch)

    def do_begin(
        self, scripts: dict[str, str], secrets: list[Any], runtimes: list[str], max_output: int
    ) -> dict[str, object]:
        """Make the job's scratch folder, with the scripts that ranks read while they are timed."""
        self.secrets, self.runtimes, self.max_output = Secrets(*secrets), runtimes, max_output
        make_scratch(Path(self.environment["HPCC_STUDY_STORE"]), self.scratch)
        self.owns_scratch = True
        write_files(Path(self.environment["HPCC_STUDY_SCRIPTS"]), scripts)
        self.secrets.store(self.scratch / "secrets")
        return {
            "name": self.environment.get("SLURMD_NODENAME") or os.uname().nodename,
            "namespaces": sorted(str(link.readlink()) for link in Path("/proc/self/ns").iterdir()),
        }

    def do_keep_secret(self, sealed: str, munge: list[str]) -> None:
        command = self._node_script("keep-secret", *munge)
        status, _ = self.events.run(command, self.environment, self.scratch, sealed)
        if status:
            raise JobError("the job's secret did not reach every node")

    def do_make_ready(self) -> dict[str, object]:
        """Describe the node, and make each runtime ready on it."""
        return self._make_ready(self.runtimes)

    def do_add_runtimes(self, scripts: dict[str, str], unready: list[str]) -> dict[str, object]:
        """Take the scripts of further runtimes. All but the `unready` use what another has made ready."""
        write_files(Path(self.environment["HPCC_STUDY_SCRIPTS"]), scripts)
        self.runtimes += unready
        return self._make_ready(unready) if unready else {"is_ready": True, "lines": []}

    def _make_ready(self, runtimes: list[str]) -> dict[str, object]:
        command = self._node_script("up", *runtimes)
        folder = Path(self.environment["HPCC_STUDY_RESULTS"], "logs")
        status, lines = self.events.run(command, self.environment | {"TMPDIR": str(self.scratch)}, folder)
        return {"is_ready": status == 0, "lines": lines}

    def do_start_helper(
        self, number: int, command: list[str], folder: str, variables: dict[str, str]
    ) -> None:
        def pass_on(line: bytes | None) -> None:
            self._send({"helper": number, "line": None if line is None else os.fsdecode(line)})

        # Users' scripts know the node's number by Slurm's name for it.
        environment = self.environment | variables | {"SLURM_NODEID": str(self.index)}
        try:
            helper = self.helpers[number] = start_with_pipes(command, environment, folder)
        except OSError as error:
            pass_on(os.fsencode(f"failed on {os.uname().nodename}: {error}"))
            pass_on(None)
            return
        assert helper.stdout
        self.events.read_lines(helper.stdout, pass_on, lambda: pass_on(None))
        self.helpers = {
            key: each for key, each in self.helpers.items() if each.poll() is None or each is helper
        }

    def do_tell(self, number: int, lines: list[str]) -> None:
        if (helper := self.helpers.get(number)) and helper.stdin:
            self.events.write(helper.stdin, os.fsencode("".join(f"{line}\n" for line in lines)))

    def do_close(self, number: int) -> None:
        if (helper := self.helpers.get(number)) and helper.stdin:
            self.events.close(helper.stdin)

    def do_terminate(self, number: int) -> None:
        if helper := self.helpers.get(number):
            helper.terminate()

    def do_open_launch(self, folder: str, secret_inputs: dict[str, str]) -> None:
        """Make the folder for a launch's records, and write its inputs that hold a secret."""
        Path(folder).mkdir()
        self.live_records.add(Path(folder))
        write_files(
            Path(f"{folder}.inputs"), {name: self.secrets.fill(text) for name, text in secret_inputs.items()}
        )

    def do_fill_templates(self, runtime: str, step: int, workdir: str, folder: str) -> list[str]:
        """Write the files that a plug-in of the launcher reads. Return the reason if that fails."""
        command = self._node_script("templates", runtime, workdir, folder)
        return self.events.run(command, self.environment | {"HPCC_STUDY_STEP": str(step)}, self.scratch)[1]

    def do_work_done(self, step: int, folder: str) -> float:
        """Return a launch's seconds of CPU time, plus the bytes of its logs."""
        return self.processes.cpu_seconds(step) + sum(sizes(Path(folder)).values())

    def do_free_memory(self) -> int:
        return free_memory()

    def do_stop_roles(self, step: int) -> None:
        """The timer of a role that is not timed waits for this file."""
        (self.scratch / f"stop-{step}").touch()

    def do_end_leftovers(self, has_failed: bool, spared: Sequence[str] = ()) -> dict[str, list[str]]:
        """End what the launches have left running. After a failure, run each runtime's `cleanup` too."""
        left_behind, stray = self.processes.end(self.events, spared=spared)
        if has_failed:
            self._run_cleanups()
        return {"left_behind": left_behind, "stray": stray}

    def do_find_changed_input(self, files: str) -> str:
        return changed_input(files)

    def do_close_launch(self, folder: str) -> str:
        """Return a launch's records, and remove them from the node."""
        path = Path(folder)
        self.live_records.discard(path)
        part = records.take(path, self.secrets.mask)
        for each in (folder, f"{folder}.inputs", f"{folder}.files"):
            shutil.rmtree(each, ignore_errors=True)
        return part

    def do_read_description(self, path: str, hashes: str, runtime: str) -> dict[str, object] | None:
        """Return what rank 0 said about itself, if it ran here. Its files are hashed inside `runtime`."""

        def hash_files(paths: list[str]) -> list[str]:
            command = [
                "timeout",
                "--kill-after=5",
                "120",
                *self._node_script("inside", runtime, "sha256sum", *paths),
            ]
            done = subprocess.run(
                command, env=self.environment, cwd=self.scratch, stdin=subprocess.DEVNULL, capture_output=True
            )
            return os.fsdecode(done.stdout).splitlines()

        known = Path(self.environment["HPCC_STUDY_STORE"], hashes)
        return read_description(Path(path), known, hash_files, self.secrets.mask)

    def do_take_trace(self, folder: str, workdir: str) -> dict[str, object] | None:
        """Return what the tracer has recorded, if rank 0 ran here, and remove its logs."""
        if not Path(folder).is_dir():
            return None
        found = read_logs(Path(folder), workdir, self.secrets.hide)
        shutil.rmtree(folder, ignore_errors=True)
        return found

    def _clear_node(self) -> None:
        self.events.is_ending = True
        if not self.owns_scratch:
            return
        self.processes.end(self.events, patience=0)
        for number, helper in reversed(self.helpers.items()):
            self.do_close(number)
            if not self.events.wait(lambda: helper.poll() is not None, KILL_AFTER):  # noqa: B023
                self.events.end([helper])
        with suppress(OSError):
            self._run_cleanups("down")
        self.processes.end(self.events, patience=0)  # A tool may have started its lasting process anew.
        remove_scratch(self.scratch)
