"""Run a launch from its start to its end, with no other launch beside it."""

from hpcc_study.job.events import exit_status
from hpcc_study.job.launch import Launch, TimedOut, TooMuchOutput
from hpcc_study.job.limits import TimeLimit
from hpcc_study.job.roles import run_roles

_TIMED_OUT = 124  # as `timeout` ends


def run_sequential(launch: Launch) -> tuple[int, float]:
    """Return its exit status, and its seconds with those of its fixtures."""
    events = launch.job.events
    words = [] if launch.spec.kind == "roles" else launch.launcher_command()
    limit, began = launch.time_limit(), events.now()
    try:
        status = _run(launch, words, limit) if words else run_roles(launch, limit)
    except TimedOut:
        events.end(launch.children)
        status = _TIMED_OUT
    except TooMuchOutput:
        launch.note(("too_much_output", launch.job.plan.max_output))
        events.end(launch.children)
        status = max(map(exit_status, launch.children)) or 1
    seconds = events.now() - began
    if limit.seconds != launch.cell.limit_s:
        launch.note(("limit_s", limit.seconds))
    launch.note_end(status)
    return status, seconds + launch.fixtures.seconds


def _run(launch: Launch, words: list[str], limit: TimeLimit) -> int:
    launcher = launch.start(words)
    launch.wait(lambda: launcher.poll() is not None, limit)
    return exit_status(launcher)
