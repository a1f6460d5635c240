"""The R package in figures/, and the R code in report/."""

import re

import pytest

from hpcc_study.resources import ROOT
from report.r_session import assert_package_is_clean, assert_testthat_passes, untested_topics


@pytest.mark.slow
def test_the_package_passes_r_cmd_check(tmp_path):
    assert_package_is_clean("figures", tmp_path)


def test_every_topic_has_a_test_file():
    assert untested_topics("figures") == set()


@pytest.mark.slow
def test_the_r_tests_of_the_page_pass():
    assert_testthat_passes("tests/report")


def test_no_r_code_names_an_mpi():
    files = [file for folder in ("stats/R", "figures/R", "report") for file in (ROOT / folder).glob("*.R*")]
    named = re.compile(r"open ?mpi|\bompi|mpich|intel mpi", re.IGNORECASE)
    assert len(files) > 30
    assert [file.name for file in files if named.search(file.read_text(encoding="utf-8"))] == []
