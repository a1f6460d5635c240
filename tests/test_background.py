"""The tests that send SIGINT also work after `make test &` in a script."""

import signal
import subprocess
import sys


def test_a_child_can_be_interrupted():
    assert subprocess.run(["sh", "-c", "kill -INT $$"]).returncode == -signal.SIGINT


def test_also_when_pytest_runs_in_the_background():
    pytest = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_a_child_can_be_interrupted"]
    subprocess.run(["sh", "-c", '"$@" & wait $!', "sh", *pytest], check=True)
