"""What the report says of studies with unusual contents."""

import csv
import html
import re
import subprocess

import pytest

from hpcc_study.analyse.options import Options
from hpcc_study.analyse.report import report
from hpcc_study.store.folder import Results
from report.r_session import output
from report.synthetic import Synthetic, sweep

pytestmark = pytest.mark.slow


def rows(file):
    with file.open(encoding="utf-8", newline="") as opened:
        return list(csv.DictReader(opened))


def rewrite(file, change):
    changed = [row | change(row) for row in rows(file)]
    with file.open("w", encoding="utf-8", newline="") as opened:
        writer = csv.DictWriter(opened, changed[0])
        writer.writeheader()
        writer.writerows(changed)


def test_the_apostrophe_that_guards_csv_text_shows_nowhere_else(tmp_path):
    Synthetic(
        sweep(("hpl",), (1,), (1,)),
        {"native": 1, "box": 2},
        metrics={"hpl": {"score": ("'@unit", 1, True)}},
        blas={"box": "'-lblas"},
        outcomes={0: ("failed", "'=reason")},
    ).write(tmp_path)
    rewrite(tmp_path / "runs.csv", lambda _: {"warnings": "'+warning"})
    (tmp_path / "metrics.csv").write_text("metric,label,unit,better\nscore,'=metric,'@unit,higher\n")
    (tmp_path / "benchmarks.csv").write_text("benchmark,label,headline,level\nhpl,'+bench,score,'-level\n")
    page = report(Results(tmp_path), Options())

    figures = [
        subprocess.check_output(["pdftotext", pdf, "-"], text=True) for pdf in tmp_path.glob("figures/*.pdf")
    ]
    latex = "".join(file.read_text(encoding="utf-8") for file in page.parent.glob("tables/*.tex"))
    everything = ["@unit", "-lblas", "=reason", "+warning", "=metric", "+bench", "-level"]
    for text, expected in (
        (html.unescape(page.read_text(encoding="utf-8")), everything),
        (latex.replace(r"\textquotesingle{}", "'"), everything),
        (
            page.with_name("summary.md").read_text(encoding="utf-8").replace("\\", ""),
            ["@unit", "-lblas", "+bench"],
        ),
        ("".join(figures).replace("\u2212", "-"), ["@unit", "=metric", "+bench", "-level"]),
    ):
        assert [word for word in expected if word not in text] == []
        assert re.findall(r"'[=+@-]\w+", text) == []

    written = [tmp_path / "comparisons.csv", tmp_path / "summary.csv", *page.parent.glob("tables/*.csv")]
    cells = {cell for file in written for row in rows(file) for cell in row.values()}
    guarded = {cell for cell in cells if re.match(r"'*[=+@-][a-z]", cell)}
    assert guarded == {f"'{word}" for word in everything if word != "-lblas"}


def test_untraced_launches_are_counted_first_and_listed_later(tmp_path):
    Synthetic(sweep(("hpl",), (1,), (1,)), {"native": 1, "box": 2}).write(tmp_path)
    purged = [f"synthetic-{number}" for number in range(2, 8)]
    rewrite(tmp_path / "runs.csv", lambda row: {"traced": str(row["run_id"] not in purged).lower()})
    page = report(Results(tmp_path), Options())

    first_screen, rest = page.read_text(encoding="utf-8").split("</header>")
    cautions = page.with_name("summary.md").read_text(encoding="utf-8").split("\n## ")[1]
    for text in (first_screen, cautions):
        assert "6 launches can no longer be traced to raw output" in text
    assert re.findall(r">(synthetic-\d+)</td>", rest) == purged
    assert re.findall(r"\| (synthetic-\d+) \|", cautions) == purged
    assert rows(tmp_path / "summary.csv")[0]["n"] == "5"


def test_33_runtimes_under_another_mpi_all_reach_the_report(tmp_path):
    boxes = {f"box-{number:02}": 1 + number / 50 for number in range(31)}
    manifest = {"software": {"MPICH": "4.2"}}
    runtimes = {"native": 1, "control": 1} | boxes
    Synthetic(sweep(("hpl",), (1,), (1,)), runtimes, blocks=2, manifest=manifest).write(tmp_path)
    output("report/render.R", tmp_path, *"----", tmp_path)
    page = tmp_path / "report/report.html"

    assert page.read_text(encoding="utf-8").count('class="sentence"') == 32
    assert {"Software": "MPICH", "Version": "4.2"} in rows(page.parent / "tables/software.csv")
    for name in ("overview", "overhead-by-cell", "memory-hierarchy", "hpl-ppn"):
        files = tmp_path.glob(f"figures/{name}*.pdf")
        drawn = "".join(subprocess.check_output(["pdftotext", file, "-"], text=True) for file in files)
        assert set(re.findall(r"box-\d+", drawn)) == set(boxes), name
