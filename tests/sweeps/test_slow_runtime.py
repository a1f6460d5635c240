"""A runtime that needs more than a launch's time limit is a result, as long as it makes progress."""

import pytest

from as_user import hpcc_study, table, write_study
from outside_slurm import toml

# The warm-up is not slowed, so that only the measured launch passes the shortest time limit, of 60 s.
SLOW = """#!/bin/bash
[[ $1 != --version ]] || exit 0
while [[ $PWD == *-b1-* ]] && ((SECONDS < 64)); do echo "still unpacking" >&2; sleep 0.5; done
exec "$@"
"""


@pytest.mark.slow
@pytest.mark.long
def test_a_launch_that_needs_a_little_more_than_its_limit_is_measured_at_once(tmp_path):
    (tool := tmp_path / "slow.sh").write_text(SLOW)
    tool.chmod(0o755)
    (tmp_path / "slow.toml").write_text(toml({"command": [str(tool), "{program}"]}))
    study = write_study(tmp_path, ["native", "slow.toml"], ppn=1)
    hpcc_study("sweep", study, "--out", "out", "--no-report", "--no-check", cwd=tmp_path)
    runs = {run["runtime"]: run for run in table(tmp_path / "out/runs.csv")}
    assert [(run["status"], run["attempt"]) for run in runs.values()] == [("ok", "1")] * 2
    assert "limit_s\t60\n" in (tmp_path / "out/runs" / runs["slow"]["run_id"] / "launch.txt").read_text()
    starts = [row for row in table(tmp_path / "out/measurements.csv") if row["metric"] == "launch_s"]
    assert [row["runtime"] for row in starts if float(row["value"]) > 60] == ["slow"]
