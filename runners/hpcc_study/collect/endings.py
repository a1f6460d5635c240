"""Judge how a user's program ended: by a crash, with a failed command in its shell line, or before its work."""

import re
import signal
from collections.abc import Iterable, Sequence, Set

from hpcc_study.collect.messages import last_words
from hpcc_study.collect.record import Record
from hpcc_study.collect.rounds import last_round
from hpcc_study.model.launch import LaunchSpec
from hpcc_study.model.outcome import BadStatus, Cause, Ending, Launch, Outcome
from hpcc_study.store.launch_folder import LaunchFolder
from hpcc_study.workloads.shell_line import bad_statuses

_CANNOT_START = 126  # A shell gives this and 127 for a program that it cannot run, and more for a signal.
_BROKEN_PIPE = re.compile(r"(?i)broken ?pipe")
_BACKGROUND = re.compile(r"^background\t(\w+)\t([\d.]+)$", re.MULTILINE)


def status_words(status: int) -> str:
    try:
        return f"exit status {status} ({signal.Signals(status - 128).name})"
    except ValueError:
        return f"exit status {status}"


def crash_in_turns(status: int, outputs: Sequence[str], log: str) -> Outcome:
    """`outputs` are the texts that hold the launch's rounds."""
    last = [last_round(output) for output in outputs]
    number = max((number for number, _ in last), default=0)
    where = f"in round {number}" if number else "before its first round"
    said = last_words("".join(text for _, text in last), 3) or last_words(log, 3)
    return Outcome(
        "failed", f"it crashed {where}, with {status_words(status)}: {said or 'no output'}", Cause.CRASH
    )


def _complaint(statuses: Iterable[BadStatus], output: str) -> str:
    """The first line in which a failed program is named before a colon, or else the output's last words."""
    if not (bad := min(statuses, default=None)):
        return ""
    program = re.escape(bad.command.split()[0].rpartition("/")[2])
    named = re.search(rf"(?m)^.{{0,80}}\b{program}: .{{1,200}}", output)
    return named[0] if named else last_words(output, 3)


def read_ending(
    folder: LaunchFolder, spec: LaunchSpec, record: Record, texts: Sequence[str], output: str
) -> Ending:
    """`texts` are the processes' records, and `output` is what they printed."""
    notes = folder.statuses()
    statuses = {
        each for role in spec.roles[-1:] for each in bad_statuses(role.program, role.arguments, notes)
    }
    if _BROKEN_PIPE.search(output):  # Some programs catch SIGPIPE, and end with a status of their own.
        statuses = {each for each in statuses if each.status >= _CANNOT_START}
    found = [match for text in texts if (match := _BACKGROUND.search(text))]
    states = {match[1] for match in found}
    return Ending(
        frozenset(statuses),
        _complaint(statuses, output),
        "busy" if "busy" in states else "idle" if "idle" in states else "",
        max((float(match[2]) for match in found), default=0),
        frozenset(name for rank in record.ranks for name in (rank.node, rank.host) if len(name) > 1),
    )


def _failed_command(bad: BadStatus, ending: Ending, comparison: str = "") -> Outcome:
    reason = f"'{bad.command[:100]}' ended with {status_words(bad.status)}{comparison}"
    return Outcome("failed", reason + (f": {ending.last_words}" if ending.last_words else ""), Cause.STAGE)


def bad_ending(ending: Ending, run_seconds: float) -> Outcome | None:
    """What is wrong whatever the baseline did. `run_seconds` is the time of all its rounds."""
    for bad in sorted(ending.statuses):
        if bad.status >= _CANNOT_START:
            return _failed_command(bad, ending)
    after = ending.background_seconds
    # A helper, such as that of Python's multiprocessing, takes a moment to follow its parent.
    if ending.background == "busy" or after > max(0.002, run_seconds) or after > max(0.1, run_seconds / 4):
        reason = (
            "its program ended while its work went on in the background, so the run time would leave that out. "
            "Have it stay in the foreground, or end the line with 'wait'"
        )
        return Outcome("invalid", reason, Cause.BACKGROUND)
    return None


def compare_statuses(launches: Iterable[Launch], baselines: Set[str]) -> None:
    """Fail each of a cell's valid launches in whose shell line a command ended as in none of the baseline's."""
    launches = list(launches)
    base = [launch.ending.statuses for launch in launches if launch.runtime in baselines]
    if not base:
        return
    seen = frozenset.union(*base)
    always_bad = set.intersection(*({bad.command for bad in statuses} for statuses in base))
    for launch in (launch for launch in launches if launch.runtime not in baselines):
        own = launch.ending.statuses
        ended_well = always_bad - {bad.command for bad in own}
        if bad := min([*(own - seen), *(BadStatus(command, 0) for command in ended_well)], default=None):
            usual = min((each.status for each in seen if each.command == bad.command), default=0)
            launch.outcome = _failed_command(bad, launch.ending, f", and the baseline's with {usual}")
