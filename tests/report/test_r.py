"""Runs the R tests of figures/ and report/."""

import subprocess

import pytest

from hpcc_study.provision.tools import rscript
from hpcc_study.resources import ROOT


@pytest.mark.slow
def test_the_r_tests_pass():
    program, environment = rscript()
    tests = 'testthat::test_dir("tests/figures", reporter = "check", stop_on_warning = TRUE)'
    done = subprocess.run(
        [program, "-e", f"invisible(compiler::enableJIT(0)); {tests}"],
        cwd=ROOT,
        env=environment | {"LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "FAIL 0 | WARN 0 | SKIP 0" in done.stdout
