"""The same answer is on the terminal, in the brief, on the page and in the summary."""

import json
import re

import pytest

from as_user import hpcc_study
from report.browser import chromium
from report.pdf import one_a4_page, page_count
from report.r_session import output
from report.synthetic import crowded, usual

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = usual().write(tmp_path_factory.mktemp("usual"))
    return folder / "report", hpcc_study("report", folder)


def flat(text):
    return " ".join(text.split())


def test_every_output_has_the_same_sentences(reported):
    report, terminal = reported
    sentences = [each["text"] for each in json.loads((report / "answer.json").read_bytes())["sentences"]]
    assert re.match(
        r"box-bind costs under 3% on all six benchmarks, and .* s of start-up a launch\.", sentences[0]
    )
    said = " ".join(sentences)
    answer = flat(terminal.partition("Report:")[0])
    assert answer.endswith(said)
    assert flat(hpcc_study("compare", report.parent)).endswith(answer[answer.index("HPL STREAM") :])
    assert said in flat(one_a4_page(report / "brief.pdf"))
    summary = re.sub(r"(?m)^- |\*\*|\\", "", (report / "summary.md").read_text(encoding="utf-8"))
    assert said in flat(summary.partition("\n## ")[0])
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto((report / "report.html").as_uri())
        assert tab.locator("header .sentence").all_text_contents() == sentences


def test_the_brief_has_every_part_and_is_listed_with_the_other_outputs(reported):
    report, _ = reported
    text = one_a4_page(report / "brief.pdf")
    parts = [
        "What the runtimes cost",
        "What to choose",
        "RandomAccess",
        "95% intervals",
        "8.00 GiB",
        "shared one machine",
    ]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert text.count("equivalent") == 18
    assert "This page shows" not in text
    assert "report/brief.pdf" in (report / ".files").read_text().split()


def test_a_study_of_the_quick_shape_prints_on_at_most_15_pages(reported, tmp_path):
    with chromium() as browser:
        tab = browser.new_page()
        tab.goto((reported[0] / "report.html").as_uri())
        tab.pdf(path=tmp_path / "printed.pdf", format="A4")
        tab.emulate_media(media="print")
        assert tab.locator("img:visible").count() == len(list(reported[0].parent.glob("figures/*.png"))) - 1
        assert tab.locator("#table-hpl-t-tests-divided td").count() > 0
    assert page_count(tmp_path / "printed.pdf") <= 15


def test_the_brief_of_32_runtimes_and_25_benchmarks_keeps_the_worst_and_says_so(tmp_path):
    code = (
        'source("report/load.R", chdir = TRUE); study <- read_study(commandArgs(TRUE));'
        'write_brief(study_view(study, analyse(study)), file.path(study$dir, "brief.pdf"))'
    )
    output("-e", code, crowded(tmp_path))
    text = flat(one_a4_page(tmp_path / "brief.pdf"))
    assert re.search(r"shows \d of 32 runtimes and 8 of 25 benchmarks.* left out, \d+ are slower", text)
    assert "long-name-30 is slower on" in text and "long-name-00 " not in text.partition("Overhead is")[0]
    assert "control is native run again" in text
    assert "The study is not finished." in text and "The machine" in text
