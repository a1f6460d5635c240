"""What became of a launch, whether a sweep ran it or it was imported."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.warnings import LaunchWarning, WarningCode

Status = Literal["ok", "invalid", "failed", "timeout", "incomplete", "pending"]


class Cause(StrEnum):
    """Why a launch is not ok. Code and users' scripts read this; the `reason` beside it is for people."""

    OUTPUT = "output"  # the program's own output shows a failed check or the wrong problem
    MISSING_LINE = "missing-line"
    REPEATED_LINE = "repeated-line"
    CUT_OFF = "cut-off"
    CUT_FIGURE = "cut-figure"
    UNREADABLE = "unreadable"
    NOT_ENDED = "not-ended"
    NOT_COUNTED = "not-counted"
    TIME_LIMIT = "time-limit"
    TOO_MUCH_OUTPUT = "too-much-output"
    EXIT_STATUS = "exit-status"
    OUT_OF_MEMORY = "out-of-memory"
    NO_WORLD = "no-world"
    NO_INPUT = "no-input"
    NO_OUTPUT = "no-output"
    NO_RECORD = "no-record"
    PLACEMENT = "placement"
    CLOCK = "clock"
    SINGLE_COPY = "single-copy"
    NOT_PRELOADED = "not-preloaded"
    NO_NETWORK = "no-network"
    NETWORK_BYPASSED = "network-bypassed"
    STRAY_PROCESS = "stray-process"
    CHANGED_INPUT = "changed-input"
    ROLE = "role"  # One of several roles failed, or never got ready.
    FIXTURE = "fixture"  # One of its runtime's fixtures could not be set up, or failed its proof.
    COLD_START = "cold-start"  # A step that brings its image to the nodes failed, or its warm start did.
    NOT_COLD = "not-cold"  # Nothing proves that its cold start found the caches empty.
    OTHER_SETUP = "other-setup"
    NO_TURNS = "no-turns"  # The block's launches could not take turns, and ran again whole.
    OUTSIDE_IMAGE = "outside-image"  # Nothing proves that it ran in its runtime's image.
    BUDGET = "budget"  # Its job's part of the budget ended before it did.
    CRASH = "crash"  # It ended badly while it took turns.
    STAGE = "stage"  # A command in its shell line crashed, or ended otherwise than the baseline's.
    BACKGROUND = "background"  # Its program ended while its work went on.
    OTHER_WORK = "other-work"  # Its runtime printed or wrote something else than the baseline.


class Round(NamedTuple):
    started: float
    values: dict[str, float]
    # The seconds that the hypervisor and other processes took from it. Older results do not say.
    steal_s: float | None = None
    other_s: float | None = None
    is_disturbed: bool = False  # This launch's turn is why the round was repeated.
    is_repeated: bool = False  # All launches of the block ran the round again, and this one does not count.


class Slices(NamedTuple):
    """How a launch ran in time slices."""

    turns: int
    stop_skew_s: float  # the longest time between the first and the last of its ranks being stopped


@dataclass(slots=True)
class Outcome:
    """The judgement on one launch."""

    status: Status = "ok"
    reason: str = ""
    cause: Cause = Cause.OUTPUT  # It has no meaning while the status is ok or pending.
    values: dict[str, float] = field(default_factory=dict)
    warned: list[LaunchWarning] = field(default_factory=list)
    work: str = ""  # how much work was done, where the program may cut it short
    rounds: Sequence[Round] = field(default_factory=list)  # It is empty unless the launch took turns.
    sustained: Sequence[Round] = field(default_factory=list)  # the rounds that it ran without sleeping
    sustained_s: float = 0  # what those cost the job
    slices: Slices | None = None
    checks_slices: bool = False  # It ran whole in a cell that was to be sliced.

    @property
    def interleaving(self) -> Literal["slices", "rounds", "whole"]:
        if self.slices:
            return "slices"
        return "rounds" if self.rounds else "whole"

    @property
    def warnings(self) -> list[str]:
        return [warning.text for warning in self.warned]

    @property
    def warning_codes(self) -> list[WarningCode]:
        """One for each of `warnings`."""
        return [warning.code for warning in self.warned]


class Measurement(NamedTuple):
    """One value. It names its benchmark and size, since an imported run can hold several of each."""

    benchmark: str
    size: int | None
    metric: str
    value: float
    unit: str


class Shape(NamedTuple):
    """A cell as the tables give it. An imported run may not say what its nodes, ranks and threads were."""

    benchmark: str
    nodes: int | None
    ppn: int | None
    threads: int | None
    threading: str
    size: int | None
    ranks: int | None


class BadStatus(NamedTuple):
    """The exit status of a command in a shell line."""

    command: str
    status: int


class Ending(NamedTuple):
    """What a launch of a user's program shows beside its own exit status, for comparing it with the baseline's."""

    statuses: frozenset[BadStatus] = frozenset()
    last_words: str = ""  # It is empty unless there is a bad status.
    background: str = ""  # "busy" or "idle", if the program left a process that did not soon end
    background_seconds: float = 0  # for which those that did end outlasted it
    hosts: frozenset[str] = frozenset()  # the names of its nodes, as the job and as the processes know them


@dataclass(slots=True)
class Launch:
    """A judged launch, which is all that the collected tables say about it."""

    run_id: str
    runtime: str
    shape: Shape
    outcome: Outcome
    block: int | None = None
    attempt: int = 1
    job_id: str = ""
    nodelist: str = ""
    started: float | None = None
    wall: float | None = None
    measurements: list[Measurement] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)  # by the column of the environment table
    usage: dict[str, float] = field(default_factory=dict)  # by the column of the table of resources
    described_in: str = ""  # its folder, if that holds the facts of its first process
    spec: LaunchSpec | None = None  # None if the launch has no stored spec
    identity: str = ""
    ending: Ending = Ending()  # noqa: RUF009
    raw_bytes: int | None = None  # the size of the files that it was judged by
    raw_is_cut: bool = False  # One of those files is missing, unreadable or ends inside a line.
    is_cut_off: bool = False  # The budget ended during its block.
    traced: bool = True  # The raw output still shows what was collected from it.

    @property
    def ok(self) -> bool:
        return self.outcome.status == "ok"

    @property
    def did_other_work(self) -> bool:
        return not self.ok and self.outcome.cause is Cause.OTHER_WORK

    @property
    def is_measured(self) -> bool:
        """Whether it need not run again. One that did other work counts as soon as the user accepts that."""
        return self.ok or self.did_other_work
