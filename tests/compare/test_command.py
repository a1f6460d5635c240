"""The compare command and its functions, with real R."""

import json
import re

import pytest

from compare.fake_study import HEADLINES, folder, read, rows, run
from hpcc_study.analyse.options import Options
from hpcc_study.analyse.rscript import run_r
from hpcc_study.analyse.shown import show_number
from hpcc_study.errors import InputError, StudyError
from hpcc_study.store.files import write_table

pytestmark = pytest.mark.slow


def test_a_slower_runtime_fails_the_gate_with_its_confounder_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    path = tmp_path / "it's a\n$(folder) \xe9"
    table = rows({"native": 1, "again": 1, "box": 1.3}, benchmarks=HEADLINES)
    folder(path, table, control="again")
    libraries = {row[0]: "[bold]r\xe9f" if row[2] == "box" else "OpenBLAS" for row in table}
    write_table(path / "environment.csv", ["run_id", "blas"], libraries.items())
    done = run(path, "--fail-on", "slower")
    assert done.exit_code == 1
    assert "box is slower on hpl HPL_Tflops, pooled: +" in done.stderr
    assert "confounded by BLAS: [bold]r\xe9f vs OpenBLAS" in done.stdout
    assert "1x2x1 2000" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert {(row["runtime"], row["verdict"]) for row in read(path / "comparisons.csv")} == {
        ("again", "equivalent"),
        ("box", "slower"),
    }
    detail, _, answer = done.stdout.partition("Single comparisons, of all metrics")
    assert "again against native (the control" in detail
    assert show_number(float(read(path / "summary.csv")[0]["baseline_mean"])) in detail
    assert "The slower ones are of " in answer and "The faster" not in answer
    assert re.search(r"\nbox +\+\d\d\.\d% +\+\d\d\.\d%\n +slower\* +slower\*\n", answer)
    assert re.search(
        r"box is slower on .* It also differs from native in BLAS \(\*\), which may be the cause\. .* "
        r"again is native run again: the machine's noise is up to 0\.\d% \(on \w+\)\.$",
        " ".join(answer.split()),
    )


def test_options_reach_r_and_names_stay_text(tmp_path):
    folder(tmp_path, rows({"NA": 1, "1e3": 1.3}))
    done = run(
        tmp_path, "--baseline", "NA", "--margin", "50%", "--alpha", "0.01", "--json", "--fail-on", "slower"
    )
    document = json.loads(done.stdout)
    (row,) = document["summary"]
    assert (row["runtime"], row["baseline"], row["verdict"]) == ("1e3", "NA", "equivalent")
    assert (row["alpha"], row["margin"], row["blocks_needed"]) == (0.01, 0.5, None)
    assert row["overhead_pct"] == pytest.approx(30, abs=1)
    assert (done.exit_code, document["gate"]["passed"]) == (0, True)
    (sentence,) = document["answer"]["sentences"]
    assert sentence["text"].startswith(f"1e3 costs under {int(row['bound_pct']) + 1}% on HPL. ")


def test_inconclusive_fails_only_the_stricter_gate(tmp_path):
    folder(tmp_path, rows({"native": 1, "box": 1}, noise=0.3))
    lenient = run(tmp_path, "--fail-on", "slower")
    assert (lenient.exit_code, run(tmp_path, "--fail-on", "inconclusive").exit_code) == (0, 1)
    assert "4 of 4 single comparisons are inconclusive" in lenient.stderr
    assert "more blocks a cell" in lenient.stdout


@pytest.mark.parametrize(
    "table",
    [
        [],
        rows({"native": 1, "again": 1}),
        rows({"native": 1, "box": 1}, blocks=1),
        rows({"native": 1, "box": 1}) + rows({"native": 1}, benchmarks=["randomaccess"]),
        rows({"native": 1, "box": 1}) + rows({"native": 1}, ppns=[4]),
        rows({"native": 1, "box": 1}) + rows({"native": 1, "box": 3}, ppns=[4], blocks=1),
    ],
    ids=["no rows", "only the control", "one block", "a benchmark missing", "a cell missing", "a thin cell"],
)
def test_the_gate_fails_when_nothing_could_be_compared(tmp_path, table):
    folder(tmp_path, table, control="again")
    done = run(tmp_path, "--fail-on", "slower")
    assert done.exit_code == 1
    assert "nothing could be compared" in done.stderr


def test_with_no_valid_launch_it_exits_1_without_a_gate(tmp_path):
    folder(tmp_path, [])
    done = run(tmp_path)
    assert done.exit_code == 1 and "No launch has given a valid result" in done.stdout


def test_a_control_that_differs_warns_and_fails_only_as_an_ordinary_runtime(tmp_path):
    folder(tmp_path, rows({"native": 1, "again": 1.3, "box": 1}), control="again")
    done = run(tmp_path, "--fail-on", "slower")
    assert done.exit_code == 0
    assert "so distrust differences of that size" in " ".join(done.stdout.split())
    assert run(tmp_path, "--fail-on", "slower", "--baseline", "box").exit_code == 1


def test_a_missing_default_baseline_is_an_outcome_and_an_unknown_one_bad_input(tmp_path):
    folder(tmp_path, rows({"host": 1, "box": 1}))
    done = run(tmp_path)
    assert done.exit_code == 0
    assert done.stdout == "Nothing is compared: the baseline, native, has no valid launch. See --baseline.\n"
    assert not {"NA", "NaN"} & {cell for row in read(tmp_path / "summary.csv") for cell in row.values()}
    with pytest.raises(InputError, match="Did you mean 'host'"):
        run(tmp_path, "--baseline", "hots")


def test_bad_input_leaves_the_last_results(tmp_path):
    with pytest.raises(InputError, match=r"has no measurements\.csv"):
        run(tmp_path)
    folder(tmp_path, rows({"native": 1, "box": 1}))
    (tmp_path / "comparisons.csv").write_text("earlier")
    with pytest.raises(InputError, match="could mean 5% or 500%"):
        run(tmp_path, "--margin", "5")
    (tmp_path / "metrics.csv").write_text("metric,better\nx,up\n")
    with pytest.raises(InputError, match=r"metrics\.csv: better is 'up' for x\. Write higher or lower\.$"):
        run(tmp_path)
    assert (tmp_path / "comparisons.csv").read_text() == "earlier"


def test_failures_in_r_are_told_plainly(tmp_path):
    results = folder(tmp_path, rows({"native": 1, "box": 1}))
    script = tmp_path / "script.R"
    script.write_text('stop("no ", commandArgs(TRUE)[6])')
    with pytest.raises(StudyError, match=r"R failed in script\.R:\nError: no luck"):
        run_r(script, results, Options(), "luck")
    (tmp_path / "comparisons.csv").mkdir()
    with pytest.raises(StudyError, match=r"^Cannot write .*comparisons\.csv"):
        run(tmp_path)


def test_each_table_says_which_means_it_shows(tmp_path):
    folder(tmp_path, rows({"native": 1, "box": 1}, noise=0.3))
    single, pooled = run(tmp_path, "--alpha", "1%").stdout.split("box against native")
    legend = "\nBaseline is {} mean; runtime is that with the overhead applied.\n"
    assert single.count(legend.format("an arithmetic")) == single.count("\nbox: ") > 0
    assert legend.format("a geometric") in pooled
    assert "Single and pooled counts of more blocks differ" in pooled
    assert read(tmp_path / "summary.csv")[0]["alpha"] == "0.01"


def test_it_says_when_the_report_is_left_behind(tmp_path):
    folder(tmp_path, rows({"native": 1, "box": 1}))
    assert "report" not in run(tmp_path).stderr
    (tmp_path / "report").mkdir()
    (tmp_path / "report/report.html").touch()
    assert "report" not in run(tmp_path).stderr
    assert "the report has not" in run(tmp_path, "--baseline", "box").stderr
