"""A whole report of a made-up study, with hostile text throughout, as files and in a browser."""

import csv
import subprocess

import pytest

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.report import report
from hpcc_study.store.folder import Results
from report.browser import chromium
from report.pdf import one_a4_page
from report.synthetic import HOSTILE, messages_and_steps

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = messages_and_steps(tmp_path_factory.mktemp("report") / "a 100%d $(b) 'c' é")
    return report(Results(folder), Options())


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def tab(browser):
    with browser.new_page(viewport={"width": 1440, "height": 900}) as opened:
        yield opened


def rows(file):
    with file.open(encoding="utf-8", newline="") as opened:
        return list(csv.DictReader(opened))


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def test_each_figure_and_table_is_written_twice(page):
    figures, tables = page.parent.parent / "figures", page.parent / "tables"
    names = {file.stem for file in figures.glob("*.png")}
    assert names >= {
        "answer",
        "overview",
        "isolation",
        "pingpong-size",
        "pingpong-size-overhead",
        "step-steps",
    }
    assert names == {file.stem for file in figures.glob("*.pdf")}
    assert {file.stem for file in tables.glob("*.csv")} == {file.stem for file in tables.glob("*.tex")}
    drawn = subprocess.check_output(["pdftotext", figures / "overview.pdf", "-"], text=True)
    assert "Extra time against native (lower is better)" in drawn


def test_tables_hold_the_analysis_and_no_formula(page):
    assert rows(page.parent / "tables/pooled.csv") == rows(page.parent.parent / "summary.csv")
    assert rows(page.parent / "tables/unavailable.csv") == [{"Runtime": "whale", "Reason": f"'={HOSTILE}"}]
    totals = {row["runtime"]: float(row["ratio"]) for row in rows(page.parent / "tables/totals.csv")}
    assert totals == pytest.approx({"box": 2, "box-ipc": 3, "NA": 2, "control": 1.2}, rel=0.02)


def test_no_markup_of_the_users_reaches_markdown_or_latex(page):
    summary = (page.parent / "summary.md").read_text(encoding="utf-8")
    assert r"\<script\>" in summary
    assert "<script>" not in summary
    latex = (page.parent / "tables/left-out-launches.tex").read_text(encoding="utf-8")
    assert r"\$a\_b\$ 5\% \textbar{} \& \textbackslash{}input\{x\}" in latex


def test_the_first_screen_warns_of_everything(page, tab):
    tab.goto(page.as_uri())
    assert texts(tab, ".cautions strong") == [
        "The study is not finished.",
        "1 launch gave no valid result",
        "Could not run here:",
        "The control itself differs.",
        "The nodes shared one machine,",
        "Some verdicts are confounded (*).",
    ]
    for part in (".sentences", "#table-answer", ".cautions"):
        assert tab.evaluate(f"document.querySelector('{part}').getBoundingClientRect().bottom") < 900


def test_users_text_stays_text(page, tab):
    tab.goto(page.as_uri())
    assert tab.locator("script, main a, header a").count() == 0
    assert tab.title().endswith(HOSTILE)
    for place in ("h3", "nav a", ".notes li", "#table-left-out-launches td", "#table-runtimes td"):
        assert HOSTILE in texts(tab, place)
    assert "R (this report)" in texts(tab, "#table-software td")


@pytest.mark.parametrize("width", [360, 1000, 1440])
def test_the_page_is_whole_fits_and_fetches_nothing(page, tab, width):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.set_viewport_size({"width": width, "height": 900})
    tab.goto(page.as_uri())
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    assert complaints == []
    images = tab.evaluate("[...document.images].map(image => [image.naturalWidth, image.alt.length])")
    # The overview would repeat the answer's figure.
    assert len(images) == len(list((page.parent.parent / "figures").glob("*.png"))) - 1
    assert tab.locator("#figure-answer").count() == 1 and tab.locator("#figure-overview").count() == 0
    assert all(pixels > 800 and words > 40 for pixels, words in images)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    targets = tab.evaluate(
        "[...document.querySelectorAll('nav a')].map(a => !!document.querySelector(a.hash))"
    )
    assert len(targets) > 10
    assert all(targets)


@pytest.mark.parametrize("media", ["screen", "print"])
def test_no_table_is_cut_off_at_any_width(page, tab, media):
    tab.goto(page.as_uri())
    tab.emulate_media(media=media)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    cut = "all => all.filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.parentElement.id)"
    # An A4 page has 695 pixels between its margins.
    for width in (320, 390, 480, 661, 768, 900, 1024, 1200, 1280, 1440) if media == "screen" else (695,):
        tab.set_viewport_size({"width": width, "height": 900})
        assert tab.locator(".scroll:has(table), #figure-answer .scroll").evaluate_all(cut) == [], width
    assert (
        tab.locator("#table-pooled thead").is_visible() and tab.locator("#table-pooled .remark").count() > 0
    )


def test_the_contents_overflow_at_no_width(page, tab):
    tab.goto(page.as_uri())
    for width in (360, 480, 661, 768, 861, 1024, 1199, 1200, 1440, 1920):
        tab.set_viewport_size({"width": width, "height": 900})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.locator("nav").evaluate("nav => nav.scrollWidth <= nav.clientWidth"), width
        edges = tab.locator("nav a").evaluate_all("all => all.map(a => a.getBoundingClientRect().right)")
        assert 0 < max(edges) <= width


def test_hostile_text_leaves_the_brief_one_page_of_text(page):
    assert HOSTILE in " ".join(one_a4_page(page.with_name("brief.pdf")).split())
