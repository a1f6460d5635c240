"""Figures and tables in a paper of two columns, set by a real LaTeX."""

import re
import subprocess

import pytest

from as_user import hpcc_study
from hpcc_study import __version__
from hpcc_study.commands.paper import Wishes
from hpcc_study.commands.titles import keep_titles
from hpcc_study.errors import InputError
from hpcc_study.resources import ROOT
from hpcc_study.store.folder import Results
from plan.desk import Desk, study
from report.pdf import misplaced_words, page_count
from report.synthetic import Synthetic, messages_and_steps, quick, sweep

LABELS = ("--label", "native=Bare metal", "--label", "box-bind=Box & 100% bind")


def typeset(folder, body):
    """Return the text of the paper, which must have no error, no overfull box and no float that is too large."""
    (folder / "paper.tex").write_text(
        "\\documentclass[a4paper,twocolumn]{article}\\usepackage{graphicx}\n"
        f"\\begin{{document}}\n{body}\n\\end{{document}}\n"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-3000:]
    assert re.findall(r"Overfull.*|Float too large.*", done.stdout) == []
    return " ".join(subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=folder, text=True).split())


def floating(file):
    star = "*" if "2col" in file else ""
    kind, content = "table", f"\\input{{{file}}}"
    if file.endswith(".pdf"):
        kind, content = "figure", f"\\includegraphics[width=\\linewidth]{{{file}}}"
    return f"\\begin{{{kind}{star}}}\\centering{content}\\caption{{Ours.}}\\end{{{kind}{star}}}\n"


@pytest.mark.slow
def test_a_paper_with_three_tables_and_three_figures_has_no_overfull_box(tmp_path):
    folder = quick().write(tmp_path / "study")
    hpcc_study("paper", folder, "answer", "overview", "pooled", "--grey", *LABELS)
    hpcc_study("paper", folder, "hpl-ppn", "hpl-comparisons", "totals", "--columns", 2)
    paper = folder / "paper"
    files = ["answer-1col.tex", "pooled-1col.tex", "totals-2col.tex"]
    files += ["answer-1col-grey.pdf", "overview-1col-grey.pdf", "hpl-ppn-2col.pdf"]
    text = typeset(paper, "\\input{methods}\n" + "".join(map(floating, files)))
    assert page_count(paper / "paper.pdf") <= 4
    assert "We used hpcc-study to compare Box & 100% bind and box-hybrid with Bare metal." in text
    assert "box-bind" not in text and "native" not in text
    for name in ("overview-1col-grey.pdf", "hpl-ppn-2col.pdf"):
        assert misplaced_words(paper / name) == []
    assert "237 x" in subprocess.check_output(["pdfinfo", paper / files[3]], text=True)
    pixels = subprocess.check_output(["pdftoppm", "-r", "40", paper / files[3]]).split(b"\n", 3)[3]
    assert pixels[0::3] == pixels[1::3] == pixels[2::3]


@pytest.mark.long
@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("make", [quick().write, messages_and_steps], ids=["quick", "hostile"])
def test_every_figure_and_table_fits(tmp_path, make, columns):
    paper = make(tmp_path / "study") / "paper"
    hpcc_study("paper", paper.parent, "--columns", columns)
    # The boxes of the answer's slanted names overlap where their letters do not.
    figures = [file for file in paper.glob("*.pdf") if file.name != "answer-1col.pdf"]
    assert len(figures) > 5
    assert {file.name: found for file in figures if (found := misplaced_words(file))} == {}
    # A long table is taller than a page, so each is set in a box that is then left unused.
    width = "\\columnwidth" if columns == 1 else "\\textwidth"
    boxes = [f"\\setbox0\\vbox{{\\hsize{width}\\input{{{file.name}}}}}\n" for file in paper.glob("*.tex")]
    assert len(boxes) > 15
    typeset(paper, "Tables.\n\n" + "".join(boxes))


@pytest.mark.parametrize(("given", "inches"), [("85mm", 3.346), (" 3.5 in", 3.5), ("241pt", 3.335)])
def test_a_width_has_a_unit(given, inches):
    assert Wishes.parse([], None, given, grey=False).width == pytest.approx(inches, abs=0.001)


@pytest.mark.parametrize(
    ("columns", "width", "message"),
    [
        (3, None, "1 or 2"),
        (0, None, "1 or 2"),
        (1, "3in", "Give one"),
        (None, "85", "85mm"),
        (None, "1cm", "range"),
    ],
)
def test_a_wrong_width_is_refused(columns, width, message):
    with pytest.raises(InputError, match=message):
        Wishes.parse([], columns, width, grey=False)


def test_the_folder_keeps_a_title_authors_and_labels_until_they_are_emptied(tmp_path):
    results = Results(Synthetic(sweep(("hpl",)), {"native": 1, "box": 2}).write(tmp_path))
    keep_titles(results, "Ours", ["A", "B"], ["box=x=y"])
    keep_titles(results, labels=["native=Metal"])
    kept = results.manifest()
    assert (kept.title, kept.authors, kept.labels) == ("Ours", ["A", "B"], {"box": "x=y", "native": "Metal"})
    keep_titles(results, "", [""])
    assert (results.manifest().title, results.manifest().authors) == ("", [])
    for label, message in (("box", "NAME=TEXT"), ("boxx=B", "no runtime 'boxx'.*box")):
        with pytest.raises(InputError, match=message):
            keep_titles(results, labels=[label])


def test_the_citation_names_this_release():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_a_studys_title_and_labels_reach_the_manifest(tmp_path):
    desk = Desk(tmp_path)
    desk.write("mine.toml", 'extend = "native"\nlabel = "Mine"\n')
    keys = {"runtimes": ["mine.toml"], "control": True}
    assert desk.plan('title = "T"\nauthors = "A"\nlabels.mine-control = "C"\n' + study(**keys)).status == 0
    kept = Results(desk.out).manifest()
    assert (kept.title, kept.authors, kept.labels) == ("T", ["A"], {"mine-control": "C"})
    assert [runtime.label for runtime in kept.runtimes] == ["Mine", ""]
    assert "no runtime 'mien'" in desk.refusal('labels.mien = "M"\n' + study(**keys))
