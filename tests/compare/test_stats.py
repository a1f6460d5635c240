"""Runs the R tests of stats/."""

import subprocess

import pytest

from hpcc_study.provision.tools import rscript
from hpcc_study.resources import ROOT


@pytest.mark.slow
def test_the_r_tests_pass():
    program, environment = rscript()
    done = subprocess.run(
        [program, "-e", 'testthat::test_dir("tests/stats", reporter = "check", stop_on_warning = TRUE)'],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "FAIL 0 | WARN 0 | SKIP 0" in done.stdout


def test_every_topic_has_a_test_file():
    topics = {file.name for file in (ROOT / "stats").glob("*.R")} - {"load.R"}
    assert topics <= {file.name.removeprefix("test-") for file in (ROOT / "tests/stats").glob("test-*.R")}
