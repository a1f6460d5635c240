"""Follow the guide's pages in order, as a new user would.

A block of code whose first line is `# NAME.SUFFIX` is saved as that file. Every other `sh` block is run.
"""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from as_user import hpcc_study, table
from hpcc_study.resources import ROOT
from manual.markdown import tokens


def follow(folder, *, with_long):
    """Return what the commands printed."""
    env = os.environ | {"PATH": f"{folder / '.venv/bin'}:{os.environ['PATH']}"}
    printed = ""
    for page in sorted((ROOT / "docs/guide").glob("*.md")):
        for block in (token for token in tokens(page) if token.type == "fence"):
            if named := re.match(r"# (\S+\.\w+|Dockerfile)\n", block.content):
                (folder / named[1]).write_text(block.content)
            elif block.info == "sh" or (block.info == "sh long" and with_long):
                done = subprocess.run(
                    ["bash", "-ec", block.content], cwd=folder, env=env, capture_output=True, text=True
                )
                assert done.returncode == 0, f"{page.name}:\n{block.content}{done.stdout}{done.stderr}"
                printed += done.stdout
    return printed


@pytest.mark.slow
def test_the_short_commands_work(tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    printed = follow(tmp_path, with_long=False)
    assert {row["benchmark"] for row in table(tmp_path / "results/mine/plan.csv")} == {"hpl", "fft"}
    assert "converged with 1000 cells" in printed
    assert [row["value"] for row in table(tmp_path / "results/old/measurements.csv")] == ["12.5"]


@pytest.mark.long
@pytest.mark.alone
def test_the_whole_guide_works_in_a_fresh_checkout(tmp_path):
    local = [".git", ".venv", "results"]
    checkout = shutil.copytree(
        ROOT, tmp_path / "checkout", symlinks=True, ignore=lambda at, _: local if at == str(ROOT) else []
    )
    follow(checkout, with_long=True)

    results = checkout / "results"
    assert (results / "quick/report/brief.pdf").exists() and (checkout / "mine.pack").exists()
    assert {row["runtime"] for row in table(results / "today/changes.csv")} == {"native", "bubblewrap"}
    explained, _ = json.JSONDecoder().raw_decode(hpcc_study("explain", results / "solve-study", "--json"))
    confirmed = [cause for each in explained["runtimes"] for cause in each["benchmarks"][0]["confirmed"]]
    assert "PYTHONTRACEMALLOC" in [cause["name"] for cause in confirmed]
    memo = subprocess.check_output(["pdftotext", results / "solve-study/report/brief.pdf", "-"], text=True)
    assert "PYTHONTRACEMALLOC" in memo
