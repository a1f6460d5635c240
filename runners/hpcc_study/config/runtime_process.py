"""The table [process] of a runtime file. native/timer/adjust.c reads its keys by these names."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from hpcc_study.config.source import Model
from hpcc_study.config.values import one_of

# Each resource by its name in prlimit(1), with its name in /proc/PID/limits.
LIMITS = {
    "as": "Max address space",
    "cpu": "Max cpu time",
    "data": "Max data size",
    "fsize": "Max file size",
    "memlock": "Max locked memory",
    "msgqueue": "Max msgqueue size",
    "nice": "Max nice priority",
    "nofile": "Max open files",
    "nproc": "Max processes",
    "rss": "Max resident set",
    "rtprio": "Max realtime priority",
    "rttime": "Max realtime timeout",
    "sigpending": "Max pending signals",
    "stack": "Max stack size",
}
NAMESPACES = ("user", "mnt", "ipc", "uts", "net", "pid", "cgroup", "time")


def _like(pattern: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} is not valid here. Write it like {example}.")
        return text

    return AfterValidator(check)


_Limit = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    _like(r"(\d{1,19}|unlimited)(:(\d{1,19}|unlimited))?", '1024, "unlimited" or "1024:4096"'),
    WithJsonSchema({"type": ["string", "integer"]}),
]


class Process(Model):
    """Settings of the program's process, made inside the runtime. A launch fails if the kernel refuses one."""

    limits: dict[Annotated[str, one_of(*LIMITS)], _Limit] = {}
    """Resource limits, by the names and in the units of `prlimit`: a soft limit, or "SOFT:HARD"."""
    nice: Annotated[int, Field(ge=-20, le=19)] | None = None
    """Its nice value."""
    scheduler: Annotated[str, one_of("other", "batch", "idle")] | None = None
    """Its scheduling policy: "other", "batch" or "idle"."""
    io_priority: Annotated[str, _like("none|idle|best-effort:[0-7]", '"idle" or "best-effort:4"')] | None = (
        None
    )
    """One of "none", "idle", and "best-effort:0" to "best-effort:7"."""
    timer_slack: Annotated[int, Field(ge=1, le=2**62)] | None = None
    """The nanoseconds by which a sleep may last longer."""
    cpus: Annotated[str, _like(r"\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?)*", '"0-3,8"')] | None = None
    """The CPUs of every rank, in place of those that the study plans."""
    memory_policy: Annotated[str, one_of("default", "local", "interleave")] | None = None
    """Its NUMA policy: "default", "local", or "interleave" over all nodes."""
    huge_pages: bool | None = None
    """Whether it may have transparent huge pages."""
    personality: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """As in personality(2). `0x40000` turns the randomisation of addresses off."""
    umask: Annotated[str, _like("0?[0-7]{3}", '"022"')] | None = None
    """In octal, such as "022"."""
    oom_score: Annotated[int, Field(ge=-1000, le=1000)] | None = None
    """Its `oom_score_adj`."""
    store_bypass_mitigation: bool | None = None
    """Whether speculative store bypass is disabled."""
    indirect_branch_mitigation: bool | None = None
    """Whether indirect branch speculation is disabled."""
    seccomp: bool | None = None
    """Add a seccomp filter that allows every call, and turns on no mitigation."""
    own_ids: bool | None = None
    """Where the tool maps the user to root, give the program the user's own ids back, in a further user namespace.
    PMIx refuses a rank with other ids. The tool must leave it `CAP_SETFCAP`."""
    namespaces: list[Annotated[str, one_of(*NAMESPACES)]] = []
    """New namespaces for each rank: "user", "mnt", "ipc", "uts", "net", "pid", "cgroup" or "time". Without
    privilege, any of them brings "user" with it."""
    shm_size: Annotated[int, Field(ge=1, le=2**62)] | None = None
    """Give each rank an empty `/dev/shm` of so many bytes, in a new "mnt" namespace."""
