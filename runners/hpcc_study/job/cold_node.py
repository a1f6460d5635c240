"""A node's part in one cold start. It is a helper of the agent, and clears the node when its input ends.

An order is a line of JSON. The answer is `ok JSON`, or `failed REASON`.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpcc_study.job import page_cache
from hpcc_study.job.cold_registry import Registry
from hpcc_study.job.errors import JobError, Stopped
from hpcc_study.job.events import Events, exit_status, own_environment, write_log
from hpcc_study.job.placeholders import fill
from hpcc_study.job.plan import ColdStart

_CLEAR_SECONDS = 120


class ColdNode:
    """Each method whose name begins with `do_` is an order."""

    def __init__(self, runtime: str, folder: Path, shared: Path, plan: ColdStart) -> None:
        """It makes `folder` on the node, and on the first node `shared` too."""
        self._runtime, self._folder, self._shared, self._plan = runtime, folder, shared, plan
        self._events, self._environment = Events(), own_environment()
        self._is_first = self._environment["HPCC_STUDY_NODE_INDEX"] == "0"
        self._orders: deque[bytes] = deque()
        self._is_dismissed = False
        self._registry: Registry | None = None
        self._files: list[Path] = []
        self._values: dict[str, object] = {
            "tool": plan.tool,
            "source": plan.source,
            "local": folder / "local",
            "shared": shared,
            "tmp": self._environment["HPCC_STUDY_TMP"],
            "job": self._environment["HPCC_STUDY_JOB"],
            "step": self._environment["HPCC_STUDY_STEP"],
            "uid": os.getuid(),
            "digest": folder.name,
        }
        # node/rank.sh reads here which image this node has made ready.
        self._choice = Path(self._environment["HPCC_STUDY_TMP"], f"{runtime}.choice")
        self._usual_choice = self._choice.read_bytes() if self._choice.exists() else b""

    def serve(self) -> None:
        self._events.read_lines(sys.stdin.buffer, self._orders.append, self._dismiss)
        try:
            while self._events.wait(lambda: self._orders or self._is_dismissed) and not self._is_dismissed:
                write_log(1, self._answer(json.loads(self._orders.popleft())))
        except Stopped:
            pass
        finally:
            self._clear()

    def _dismiss(self) -> None:
        self._is_dismissed = True

    def _answer(self, order: dict[str, Any]) -> str:
        try:
            return f"ok {json.dumps(getattr(self, 'do_' + order.pop('verb'))(**order))}"
        except (JobError, OSError) as error:
            return f"failed on {os.uname().nodename}: {' '.join(str(error).split())}"

    def do_open(self, bytes_a_second: float) -> bool:
        """Return whether the page cache shows what this node holds of the source."""
        for name in ("local", "tmp", "started"):
            (self._folder / name).mkdir(parents=True)
        if self._is_first:
            self._shared.mkdir()
        plan = self._plan
        if plan.layer_bytes and self._runs("pull"):
            self._registry = Registry(Path(plan.source), plan.layer_bytes, bytes_a_second)
            self._values["source"] = self._registry.reference
        self._files = page_cache.files_in(Path(plan.source)) if plan.source else []
        # One node is enough. Several that share a kernel would not change the answer either.
        return not (self._is_first and self._files) or page_cache.uses_page_cache(self._files[0])

    def do_drop_pages(self) -> None:
        for file in self._files:
            page_cache.drop(file)

    def do_cached_bytes(self) -> int:
        return sum(map(page_cache.cached_bytes, self._files))

    def do_pulled_bytes(self) -> int:
        return self._registry.sent if self._registry else 0

    def _runs(self, step: str) -> bool:
        return self._is_first or step not in self._plan.on_first_node

    def do_step(self, name: str, limit_s: float) -> float:
        """Return the seconds after which the registry had sent the layer, or 0 if it has not done so in this step."""
        began = time.monotonic()
        if self._runs(name):
            self._run(name, self._plan.steps[name], limit_s)
        return max(0, self._registry.whole_at - began) if self._registry else 0

    def do_unpack(self, limit_s: float) -> None:
        """Unpack the image file as the job does for any launch on a node that cannot mount one."""
        self._values |= {"image": fill(self._plan.image, self._values), "folder": self._folder / "unpacked"}
        self._run("unpack", self._plan.unpack, limit_s)

    def do_use_image(self) -> str:
        """Have the node's ranks start the image that the steps have made, and return its name."""
        image = str(self._values.get("folder") or fill(self._plan.image, self._values))
        if image:
            line = f"image={shlex.quote(image)} tag=$image digest={self._folder.name}\n"
            self._choice.write_bytes(self._usual_choice + os.fsencode(line))
        return image

    def do_time_of_day(self) -> float:
        return time.time()

    def do_take_times(self) -> list[list[float]]:
        """Return the timer's note on each rank: when its program began and ended, and 1 if it saw the added files."""
        times = []
        for file in (self._folder / "started").iterdir():
            times.append([float(word) for word in file.read_text().split()])
            file.unlink()
        return [note for note in times if len(note) == 3]

    def _run(self, name: str, words: Sequence[str], limit_s: float) -> None:
        """Run one of the runtime's commands, with its tool's variables and modules."""
        script = f"{self._environment['HPCC_STUDY_SCRIPTS']}/node/outside.sh"
        variables = {"TMPDIR": str(self._folder / "tmp")}
        variables |= {key: fill(value, self._values) for key, value in self._plan.variables.items()}
        command = ["bash", script, self._runtime, *(f"{key}={value}" for key, value in variables.items())]
        command += [fill(word, self._values) for word in words]
        path = ":".join([self._environment["PATH"], *self._plan.tool_folders])
        with (log := self._folder / "step.log").open("wb") as output:
            child = subprocess.Popen(
                command,
                env=self._environment | {"PATH": path},
                cwd=self._folder / "local",
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            self._events.wait(lambda: child.poll() is not None or self._is_dismissed, limit_s)
        finally:
            if has_hung := child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()
        if has_hung:
            raise JobError(f"the step '{name}' had not ended after {limit_s} s. Raise 'timeout' in the study")
        if status := exit_status(child):
            said = os.fsdecode(log.read_bytes()[-400:]).splitlines()[-3:]
            raise JobError(f"the step '{name}' ended with status {status}: {' '.join(said)}")

    def _clear(self) -> None:
        self._events.is_ending, self._is_dismissed = True, False
        with suppress(OSError):
            self._choice.write_bytes(self._usual_choice)
        if self._plan.clear:
            with suppress(JobError, OSError):  # After a failed step there may be nothing to clear.
                self._run("clear", self._plan.clear, _CLEAR_SECONDS)
        if self._registry:
            self._registry.close()
        folders = [self._folder, self._shared] if self._is_first else [self._folder]
        # A tool may leave mount points that only its `cleanup` can remove. They go at the end of the job.
        for command in (["chmod", "-fR", "u+rwX"], ["rm", "-rf", "--one-file-system"]):
            subprocess.run([*command, "--", *folders], stdin=subprocess.DEVNULL, capture_output=True)
