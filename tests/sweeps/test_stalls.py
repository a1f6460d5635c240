"""Rare stalls and one slow cell, through real Slurm and R. The program sleeps, so the truth is known."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from as_user import hpcc_study, table

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.alone]


@pytest.fixture
def case(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("stalls"), tmp_path / "stalls")
    subprocess.run(["cc", "-O2", "work.c", "-o", "work", "-lm"], cwd=folder, check=True)
    return folder


def sweep(case, study, runtime):
    """Run the study, and return the runtime's pooled row and the answer that `compare` prints."""
    hpcc_study("sweep", study, "--out", "out", "--no-report", cwd=case)
    said = " ".join(hpcc_study("compare", case / "out").split())
    (row,) = (row for row in table(case / "out/summary.csv") if row["runtime"] == runtime)
    print(row)
    return row, said


def test_a_stall_in_one_round_of_50_is_not_equivalent(case):
    row, said = sweep(case, "rare-study.toml", "rare")
    assert row["verdict"] != "equivalent" and "rare costs under" not in said
    assert float(row["ci_high_pct"]) > 5
    # Where a cell's sustained runs have met more stalls than its turns, they decide.
    assert row["sustained"] == "decides" or abs(float(row["typical_pct"])) < 2


def test_the_same_study_without_stalls_is_equivalent(case):
    (case / "rare.toml").write_text((case / "rare.toml").read_text().replace('"0.02"', '"0"'))
    row, _ = sweep(case, "rare-study.toml", "rare")
    assert row["verdict"] == "equivalent" and float(row["bound_pct"]) < 5


def test_one_slow_cell_of_eight_is_found_and_named(case):
    row, said = sweep(case, "one-cell-study.toml", "one-cell")
    assert row["verdict"] != "equivalent"
    assert (row["worst_size"], row["worst_verdict"]) == ("8", "slower")
    assert 12 < float(row["worst_pct"]) < 18
    assert re.search(r"slower in a cell of work \(\+1[2-7][^)]* N = 8", said)
