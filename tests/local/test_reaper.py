"""The process that runs a job on the site `local`, and leaves nothing of it behind."""

import subprocess
import sys
from pathlib import Path

from hpcc_study.executors.local import reaper

# The daemon leaves the job's session, ignores SIGTERM, and has a child of its own.
DAEMON = """setsid -f env -i sh -c 'trap "" TERM; sleep 600 & echo $$ $!; wait'"""


def start(script, **env):
    command = [sys.executable, "-I", "-S", reaper.__file__, "/bin/bash", "-c", script]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env or None
    )


def alive(line):
    assert len(line.split()) == 2
    return [pid for pid in line.split() if Path("/proc", pid).exists()]


def test_a_daemon_ends_with_its_job():
    with start(f"read -r pids < <({DAEMON}); echo $pids") as process:
        pids = process.stdout.readline()
        process.wait()
    assert not alive(pids)


def test_a_job_cleans_up_once_its_sweep_is_gone():
    with start(f"trap 'echo cleaned; exit' TERM; {DAEMON}; sleep 600 & wait") as process:
        assert len(alive(pids := process.stdout.readline())) == 2
        assert process.communicate()[0] == "cleaned\n"
    assert not alive(pids)


def test_the_helper_of_a_job_that_was_killed_may_clean_up():
    with start("(sleep 0.2; echo cleaned) & kill -KILL $$") as process:
        assert process.stdout.read() == "cleaned\n"


def test_the_job_keeps_the_users_locale():
    with start('echo "${LC_CTYPE-unset}"', LANG="C") as process:
        assert process.stdout.read() == "unset\n"
