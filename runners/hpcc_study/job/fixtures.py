"""The fixtures of a job's runtimes, which are set up around each launch. That time counts in the launch's cost.

node/fixture_calls.sh calls their functions on the first node, and node/fixture_host.sh on every node.
"""

import os
import shutil
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from hpcc_study.job.agents import Helper, HelperError
from hpcc_study.job.context import Context
from hpcc_study.job.events import Child, start_with_pipes
from hpcc_study.job.notes import append

_SERVE_PATIENCE = 120
_UP_PATIENCE = 300
_DOWN_PATIENCE = 60


class Fixtures:
    """What the fixtures of all launches share."""

    def __init__(self, job: Context) -> None:
        self.job = job
        self.munge: list[str] = []  # the options that reach the cluster's MUNGE daemon
        self._served: dict[str, str] = {}
        self._servers: list[Child] = []

    def _command(self, *arguments: str) -> list[str]:
        return ["bash", str(self.job.node_scripts / "fixture_calls.sh"), *arguments]

    def start(self) -> None:
        job = self.job
        for runtime in job.runtimes.values():
            for number, fixture in enumerate(runtime.fixtures):
                if fixture not in self._served:  # Runtimes that name the same fixture share what it serves.
                    self._served[fixture] = self._serve(runtime.name, number)
        wants_secret = job.nodes.can_share_keys and any(
            runtime.wants_secret for runtime in job.runtimes.values()
        )
        if job.plan.nodes > 1 and (wants_secret or self._served):
            self.munge = job.events.run(self._command("find-munge"), job.environment, job.results)[1]
        if wants_secret:
            self._share_secret()

    def _serve(self, runtime: str, number: int) -> str:
        job, lines = self.job, list[bytes]()
        server = start_with_pipes(self._command("serve", runtime, str(number)), job.environment, job.results)
        self._servers.append(server)
        assert server.stdin and server.stdout
        server.stdin.close()
        job.events.read_lines(server.stdout, lines.append, lambda: lines.append(b""))
        job.events.wait(lambda: lines, _SERVE_PATIENCE)
        return os.fsdecode(lines[0]).strip() if lines else ""

    def _share_secret(self) -> None:
        """Give the libraries that runtimes preload a secret which only the job's nodes know."""
        try:
            sealed = self.seal(f"secret={b64encode(os.urandom(32)).decode()}")
        except HelperError:
            return  # Such a library then says what is missing.
        for agents in self.job.groups.values():
            agents.call("keep_secret", sealed="".join(f"{line}\n" for line in sealed), munge=self.munge)
        self.job.environment["HPCC_STUDY_SECRET_FILE"] = str(self.job.scratch / "secret")

    def _run(self, arguments: list[str], variables: Mapping[str, str], folder: Path, text: str) -> list[str]:
        environment = {**self.job.environment, **variables}
        status, lines = self.job.events.run(self._command(*arguments), environment, folder, text)
        if status:
            raise HelperError(" ".join(lines[-2:]).replace("\t", " "))
        return lines

    def seal(self, keys: str) -> list[str]:
        """Return a line for each node, which only this user can open."""
        return self._run(["seal", *self.munge], {}, self.job.results, f"{keys}\n")

    def call(
        self, runtime: str, functions: list[str], keys: str, variables: Mapping[str, str], folder: Path
    ) -> str:
        """Call these functions of each of the runtime's fixtures, and return the keys as they leave them."""
        served = "".join(f"{fixture} {line}\n" for fixture, line in self._served.items())
        return self._run(["call", runtime, *functions], variables, folder, f"{keys}\n{served}")[-1]

    def stop(self) -> None:
        self.job.events.end(self._servers, seconds=1)


class LaunchFixtures:
    """The fixtures of one launch. `seconds` adds up what counts in its cost."""

    def __init__(self, shared: Fixtures, runtime: str, step: int, folder: Path) -> None:
        self._shared, self._runtime, self._folder = shared, runtime, folder
        self._variables = {"HPCC_STUDY_STEP": str(step), "PWD": str(folder)}
        self._hosts: Helper | None = None
        self.seconds = 0.0

    def _note_step(self, name: str, seconds: float) -> None:
        append(self._folder / "extra.txt", ("metric", f"step_{name}_s", f"{seconds:.6f}"))

    def set_up(self) -> bool:
        """Return whether the launch can run."""
        if not self._shared.job.runtimes[self._runtime].fixtures:
            return True
        try:
            self._set_up()
        except HelperError as error:
            append(self._folder / "launch.txt", ("fixture_problem", error))
            self.take_down()
            return False
        return True

    def _set_up(self) -> None:
        shared, job = self._shared, self._shared.job
        where = self._variables, self._folder
        keys = shared.call(self._runtime, ["fixture_prepare", "fixture_submit"], "", *where)
        began = job.events.now()
        keys = shared.call(self._runtime, ["fixture_admit"], keys, *where)
        admitted = job.events.now()
        command = ["bash", str(job.node_scripts / "fixture_host.sh"), self._runtime, *shared.munge]
        self._hosts = job.agents(self._runtime).start_helper(command, self._folder, self._variables)
        self._hosts.tell(*shared.seal(keys))
        self._hosts.answers(_UP_PATIENCE)
        self.seconds += job.events.now() - began
        self._note_step("mount", job.events.now() - admitted)
        self._hosts.tell("prove")
        self._hosts.answers(_UP_PATIENCE)

    def take_down(self) -> None:
        job = self._shared.job
        if hosts := self._hosts:
            self._hosts, began = None, job.events.now()
            if hosts.stop(_DOWN_PATIENCE).count("unused") == job.plan.nodes:
                append(self._folder / "launch.txt", ("unused_volume", "data"))
            self.seconds += job.events.now() - began
            self._note_step("clear", job.events.now() - began)
        self.remove_volume()

    def remove_volume(self) -> None:
        """Remove the encrypted folder, which is no longer mounted."""
        volume, data = self._folder / "launch-volume", self._folder / "data"
        if not volume.exists():
            return
        is_untouched = data.exists() and data.stat().st_mtime == 0
        for folder in (volume, data):
            shutil.rmtree(folder, ignore_errors=True)
        if not is_untouched:
            problem = "the program wrote in the plain folder 'data': its runtime hides the mount there"
            append(self._folder / "launch.txt", ("fixture_problem", problem))
