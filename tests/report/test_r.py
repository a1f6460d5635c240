"""The R package in figures/, and the R code in report/."""

import re
import shutil
import subprocess

import pytest

from hpcc_study.resources import ROOT
from report.r_session import assert_package_is_clean, assert_testthat_passes, output, untested_topics
from report.synthetic import Synthetic, sweep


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


RELEASED_EXAMPLE = r"""
source("report/load.R", chdir = TRUE)
study <- read_study("results/quick")
figures <- study_figures(study_view(study, analyse(study)))
overview <- detect(figures, \(figure) figure$name == "overview")
ggsave("overview.pdf", overview$plot + theme(text = element_text(family = "serif")), device = cairo_pdf)
"""


def documented_example():
    page = (ROOT / "docs/reference/report.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```r\n(.*?)```", page, re.DOTALL)
    assert len(code.splitlines()) == 5
    return code


@pytest.fixture
def checkout(tmp_path):
    for folder in ("stats", "figures", "report"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    Synthetic(sweep(("hpl",), (1,), (1,)), {"native": 1, "box": 2}).write(tmp_path / "results/quick")
    return tmp_path


def draws_the_overview(code, folder, **variables):
    (folder / "example.R").write_text(code)
    printed = output("example.R", cwd=folder, **variables)
    assert "Extra time against native" in subprocess.check_output(
        ["pdftotext", folder / "overview.pdf", "-"], text=True
    )
    return printed


@pytest.mark.slow
def test_the_documented_five_lines_give_a_table_and_a_figure(checkout):
    assert re.search(
        r"A tibble: 1 .*hpl +HPL_Tflops +box", draws_the_overview(documented_example(), checkout), re.DOTALL
    )


@pytest.mark.slow
def test_the_example_of_release_1_still_works(checkout):
    draws_the_overview(RELEASED_EXAMPLE, checkout)


@pytest.mark.slow
def test_the_installed_packages_work_without_the_checkout(checkout):
    (library := checkout / "library").mkdir()
    output(
        "CMD", "INSTALL", "--no-byte-compile", "-l", library, "stats", "figures", program="R", cwd=checkout
    )
    for folder in ("stats", "figures", "report"):
        shutil.rmtree(checkout / folder)
    lines = [
        "library(hpccstats); library(hpccfigures); library(ggplot2)",
        *documented_example().splitlines()[1:],
    ]
    assert "HPL_Tflops" in draws_the_overview("\n".join(lines), checkout, R_LIBS=str(library))
