"""The job's side of its agents, of which each node has one.

An order is one line of JSON, which goes to all agents. A message back is JSON too, cut into lines so short that srun
does not mix those of two nodes: `NODE + PART` while more follows, and then `NODE . PART`.
"""

import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any

from hpcc_study.job.errors import JobError
from hpcc_study.job.events import Events, start_with_pipes, write_log

_PART = 900


def message_lines(node: int, message: Mapping[str, object]) -> Iterator[bytes]:
    text = json.dumps(message, separators=(",", ":"))
    for start in range(0, len(text), _PART):
        more = "+" if start + _PART < len(text) else "."
        yield f"{node} {more} {text[start : start + _PART]}\n".encode()


class HelperError(Exception):
    """A helper has failed on some node. The job goes on without it."""


class Agents:
    def __init__(
        self,
        events: Events,
        commands: Sequence[Sequence[str]],
        count: int,
        environment: Mapping[str, str],
        folder: Path,
        on_loss: Callable[[], None],
    ) -> None:
        """`on_loss` may raise an error that says better why an agent is gone."""
        self.events, self.count, self._on_loss = events, count, on_loss
        self.is_lost = False
        self.overflowing: set[str] = set()  # the folders of records in which a log has grown too large
        self._serial = 0
        self._parts: dict[int, list[bytes]] = {}
        self._answers: dict[int, dict[str, Any]] = {}
        self._helpers: dict[int, Helper] = {}
        self._children = [start_with_pipes(command, environment, folder) for command in commands]
        for child in self._children:
            assert child.stdout
            events.read_lines(child.stdout, self._receive, self._note_loss)

    def _note_loss(self) -> None:
        self.is_lost = True

    def _receive(self, line: bytes) -> None:
        node_text, _, rest = line.partition(b" ")
        if not node_text.isdigit() or rest[:2] not in (b"+ ", b". "):  # A site's task prolog may print.
            write_log(2, line.decode(errors="replace"))
            return
        node = int(node_text)
        self._parts.setdefault(node, []).append(rest[2:])
        if rest.startswith(b"+"):
            return
        message = json.loads(b"".join(self._parts.pop(node)))
        if "overflow" in message:
            self.overflowing.add(message["overflow"])
        elif "helper" in message:
            if helper := self._helpers.get(message["helper"]):
                helper.receive(node, message["line"])
        elif message["answers"] == self._serial:
            self._answers[node] = message

    def send(self, verb: str, **arguments: object) -> None:
        line = json.dumps({"verb": verb, **arguments}).encode() + b"\n"
        for child in self._children:
            assert child.stdin
            self.events.write(child.stdin, line)

    def wait(self, condition: Callable[[], object], seconds: float = inf) -> bool:
        """Wait as `Events.wait` does. The job cannot go on if an agent is lost."""
        holds = self.events.wait(lambda: self.is_lost or condition(), seconds)
        if self.is_lost:
            self._on_loss()
            raise JobError("the agent of a node has ended")
        return holds

    def call(self, verb: str, **arguments: object) -> list[Any]:
        """Have each agent carry out an order, and return their results in the order of the nodes."""
        self._serial += 1
        self._answers = {}
        self.send(verb, serial=self._serial, **arguments)
        self.wait(lambda: len(self._answers) == self.count)
        answers = [self._answers[node] for node in range(self.count)]
        for answer in answers:
            if "error" in answer:
                raise JobError(answer["error"])
        return [answer["result"] for answer in answers]

    def start_helper(
        self, command: Sequence[str], folder: Path, variables: Mapping[str, str] = {}
    ) -> "Helper":
        self._serial += 1
        helper = self._helpers[self._serial] = Helper(self, self._serial)
        self.send(
            "start_helper", number=helper.number, command=command, folder=str(folder), variables=variables
        )
        return helper

    def forget(self, helper: "Helper") -> None:
        self._helpers.pop(helper.number, None)

    def await_end(self, seconds: float) -> None:
        """After the order `quit`, each agent clears its node and ends."""
        if not self.events.wait(lambda: all(child.poll() is not None for child in self._children), seconds):
            self.events.end(self._children, seconds=1)


class Helper:
    """A process on each node that takes lines on standard input, and answers in lines. It ends with its input."""

    def __init__(self, agents: Agents, number: int) -> None:
        self.agents, self.number = agents, number
        self.lines: deque[tuple[int, str]] = deque()  # with the number of the node that sent each
        self.ended: set[int] = set()

    def receive(self, node: int, line: str | None) -> None:
        if line is None:
            self.ended.add(node)
        else:
            self.lines.append((node, line))

    def tell(self, *lines: str) -> None:
        self.agents.send("tell", number=self.number, lines=lines)

    def answers(self, seconds: float) -> list[str]:
        """Return the TEXT of each node's `ok TEXT`. The answer `failed REASON` raises HelperError."""
        found: dict[int, str] = {}

        def is_complete() -> bool:
            while self.lines:
                node, line = self.lines.popleft()
                kind, _, text = line.partition(" ")
                if kind == "failed":
                    raise HelperError(text.replace("\t", " "))
                if kind == "ok":
                    found[node] = text
            return len(found) == self.agents.count or bool(self.ended - found.keys())

        self.agents.wait(is_complete, seconds)
        if len(found) < self.agents.count:
            raise HelperError("as its script ended or gave no answer; see the job's log")
        return [found[node] for node in range(self.agents.count)]

    def stop(self, seconds: float) -> list[str]:
        """End its input, wait until it has ended, and return its last lines."""
        self.agents.send("close", number=self.number)
        if not self.agents.wait(lambda: len(self.ended) == self.agents.count, seconds):
            self.agents.send("terminate", number=self.number)
        self.agents.forget(self)
        return [line for _, line in self.lines]
