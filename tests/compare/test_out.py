"""With --out, compare and report leave the results folder as it is."""

import os
import subprocess

import pytest

from as_user import COMMAND, hpcc_study, table
from compare.fake_study import folder, rows

pytestmark = pytest.mark.slow


def on_read_only(results, *arguments):
    """Root ignores mode bits, so the folder is mounted read-only in a private namespace."""
    unshare = ["unshare", "--mount", *["--map-root-user"] * bool(os.geteuid())]
    script = 'mount -n --bind -o ro "$0" "$0" && exec "$@"'
    command = [*unshare, "sh", "-c", script, results, *COMMAND, *arguments, results]
    return subprocess.run(command, cwd=results.parent, capture_output=True, text=True)


@pytest.mark.parametrize(("command", "more"), [("compare", set()), ("report", {"figures", "report"})])
def test_a_read_only_folder(tmp_path, command, more):
    results = folder(tmp_path / "results", rows({"native": 1, "box": 1.3})).path
    refused = on_read_only(results, command)
    assert (refused.returncode, "Use --out" in refused.stderr) == (2, True)
    done = on_read_only(results, command, "--out", "new/out")
    assert done.returncode == 0, done.stderr
    assert {file.name for file in (tmp_path / "new/out").iterdir()} == {
        "comparisons.csv",
        "summary.csv",
        *more,
    }
    assert table(tmp_path / "new/out/summary.csv")[0]["verdict"] == "slower"


def test_a_writable_folder_is_left_alone(tmp_path):
    results = folder(tmp_path / "results", rows({"native": 1, "box": 1.3})).path
    hpcc_study("compare", results, "--out", tmp_path / "out")
    assert [file.name for file in results.iterdir()] == ["measurements.csv"]
    assert "--out: cannot create" in hpcc_study(
        "compare", results, "--out", tmp_path / "out/summary.csv", expect=2
    )
