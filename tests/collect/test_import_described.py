"""The figures in the outputs that are written here are made up, to test the readers."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from collect.test_importing import SAMPLES, Folder
from hpcc_study.collect.importing import rebuild
from hpcc_study.errors import InputError
from hpcc_study.provision.tools import rscript
from hpcc_study.store.folder import Results

outside = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the outside samples are not here")


def npb(rate=800.25):
    return (
        " NAS Parallel Benchmarks 3.4 -- CG Benchmark\n\n CG Benchmark Completed.\n Class = B\n Size = 75000\n"
        f" Iterations = 75\n Time in seconds = 68.36\n Total processes = 4\n Mop/s total = {rate}\n"
        " Verification = SUCCESSFUL\n Version = 3.4.2\n"
    )


def osu(rows=10):
    table = "".join(f"{2**n:<10}{n + 1.25:>12.2f}\n" for n in range(rows))
    return f"# OSU MPI Latency Test v7.0\n# Size   Latency (us)\n{table}"


HPCG = (
    "HPCG-Benchmark\nversion=3.1\nRelease date=March 28, 2019\nMachine Summary=\n"
    "Machine Summary::Distributed Processes=8\nMachine Summary::Threads per processes=2\n"
    + "".join(f"Local Domain Dimensions::n{axis}=32\n" for axis in "xyz")
    + "Setup Information::Setup Time=0.5\nReproducibility Information::Result=PASSED\n"
    "Final Summary::HPCG result is VALID with a GFLOP/s rating of=7.5\n"
    "Final Summary::HPCG 2.4 rating for historical reasons is=7.75\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: "job 7\n" + "".join(f"  0: {line}\n\n" for line in text.splitlines()) + "3 jobs left\n",
    ],
)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (npb(), [("npb-cg-b", "4", "0", "800.25"), ("npb-cg-b", "4", "0", "68.36")]),
        (osu(2), [("osu-latency", "2", "1", "1.25"), ("osu-latency", "2", "2", "2.25")]),
        (HPCG, [("hpcg", "8", "32", "7.5")]),
    ],
)
def test_a_run_is_read_once_however_it_was_saved(folder, text, expected, saved):
    assert folder.add(saved(text)).exit_code == 0
    assert "1 already there" in folder.add(text).output
    assert folder.rows("measurements", "benchmark", "ranks", "size", "value") == expected
    before = folder.files()
    rebuild(Results(folder.path))
    assert folder.files() == before


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        (npb().replace("SUCCESSFUL", "UNSUCCESSFUL"), "invalid", "verification failed"),
        (npb().replace("SUCCESSFUL", "NOT PERFORMED"), "invalid", "sound run is missing"),
        (npb().replace("processes", "threads"), "invalid", "give the ranks are missing"),
        (npb("800,25"), "invalid", "NPB_Mops is missing"),
        (npb() + npb(2).partition("\n")[2], "invalid", "printed 2 times"),
        (npb()[:-40], "incomplete", "ends before"),
        (osu().replace("3.25", "3.25 Fail"), "invalid", "verification failed"),
        (osu().replace("3.25", "3,25"), "invalid", "not a plain number"),
        (osu().replace("3.25", "-nan"), "invalid", "no measurement"),
        (osu().replace("(us)", "(ms)"), "invalid", "known unit"),
        (osu().replace("4.25", "4 025.00"), "invalid", "3 figures under 2 titles"),
        (osu() + "1 1.50\n", "invalid", "tables are mixed"),
        (osu(0), "incomplete", "first row"),
        (HPCG.replace("PASSED", "FAILED"), "invalid", "verification failed"),
        (HPCG.replace("is VALID with a GFLOP/s rating of=7.5", "is=INVALID."), "invalid", "INVALID"),
        (HPCG[: HPCG.index("7.5") + 1], "incomplete", "ends before"),
    ],
)
def test_an_unsound_run_gives_no_figures(folder, text, status, said):
    assert folder.add(text).exit_code == 1
    [(found, reason)] = folder.rows("runs", "status", "reason")
    assert found == status
    assert said in reason
    assert folder.rows("measurements", "value") == []


@pytest.mark.parametrize("rows", [3, 10])
def test_a_table_cut_inside_a_figure_loses_that_row_until_it_grows(folder, rows):
    assert "cut off" in folder.add(osu(rows)[:-2]).output
    assert len(folder.rows("measurements", "value")) == rows - 1
    assert "1 updated" in folder.add(osu(12)).output
    assert folder.rows("measurements", "value") == [str(n + 1.25) for n in range(12)]


def test_separate_runs_that_print_the_same_all_count(folder):
    assert "prints the same as import-0001" in folder.add(npb(1) + npb(2) + npb(1)).output
    folder.add(npb(2), name="more.txt")
    folder.add(npb(1) + npb(5), runtime="boxed")
    assert folder.rows("measurements", "value", metric="NPB_Mops") == [
        "1.0",
        "2.0",
        "1.0",
        "2.0",
        "1.0",
        "5.0",
    ]


def test_equal_files_of_one_name_in_two_folders_are_two_runs(folder, tmp_path):
    files = [tmp_path / job / "out.txt" for job in "ab"]
    for file in files:
        file.parent.mkdir()
        file.write_text(osu(1))
    assert "2 added, 0 updated, 1 already there" in folder.command(*files, files[0]).output
    assert "2 already there" in folder.command(*files).output


def test_a_copy_of_a_file_of_several_runs_is_known(folder):
    text = npb(1) + npb(2) + npb(3)
    folder.add(text)
    assert "1 added, 0 updated, 3 already there" in folder.add(text + npb(4), name="copy.txt").output
    with pytest.raises(InputError, match="already there as runtime 'native'"):
        folder.add(text, runtime="boxed")


def test_a_class_that_is_not_shipped_is_described(folder):
    folder.add(npb())
    assert folder.rows("benchmarks", "benchmark", "label", "headline") == [
        ("npb-cg-b", "NPB CG, class B", "NPB_Mops")
    ]


def test_the_sizes_of_one_run_are_not_pooled(folder):
    folder.add(osu())
    assert folder.rows("benchmarks", "benchmark", "headline") == [("osu-latency", "")]


@outside
@pytest.mark.parametrize("kind", ["osu", "npb", "hpcg", "io500"])
def test_other_peoples_outputs(tmp_path, kind):
    with (SAMPLES / "expected.tsv").open() as file:
        expected = list(csv.DictReader(file, delimiter="\t"))
    metrics = {"Time in seconds": "NPB_time_s", "Mop/s total": "NPB_Mops", "GFLOP/s rating": "HPCG_Gflops"}
    for key, name in {"TOTAL": "score", "Bandwidth": "bandwidth_GiBs", "IOPS": "metadata_kIOPS"}.items():
        metrics |= {key: f"IO500_{name}", f"SCOREX {key}": f"IO500_extended_{name}"}
    for path in (SAMPLES / kind).iterdir():
        folder, checked = Folder(tmp_path / path.stem), 0
        assert folder.command(path).exit_code == 0
        for row in (row for row in expected if row["file"] == f"{kind}/{path.name}"):
            key, run = row["key"], {"run_id": f"import-{int(row['run_index']):04}"}
            if key in metrics:
                found = folder.rows("measurements", "value", metric=metrics[key], **run)
            elif key.startswith("size_"):
                found = folder.rows("measurements", "value", size=key.removeprefix("size_"), **run)
            elif key.lower().endswith(" processes"):
                found = folder.rows("runs", "ranks", **run)
            else:
                continue
            assert list(map(float, found)) == [float(row["value"])], row
            checked += 1
        assert checked >= 2


T_TEST = """
files <- commandArgs(TRUE)
for (key in c("Time in seconds", "Mop/s total")) {
  read <- function(file) as.numeric(sub(".*=", "", grep(key, readLines(file), value = TRUE)))
  bare <- read(files[1])
  boxed <- read(files[2])
  pair <- if (key == "Mop/s total") list(bare, boxed) else list(boxed, bare)
  worse <- function(f) t.test(f(pair[[1]]), f(pair[[2]]), alternative = "greater")$p.value
  interval <- 100 * expm1(t.test(log(pair[[1]]), log(pair[[2]]))$conf.int)
  cat(sprintf("%.15g", c(length(boxed), mean(bare), mean(boxed), worse(identity), worse(log), interval)), "\n")
}
"""


@outside
@pytest.mark.slow
def test_thirty_real_runs_each_give_the_t_test_of_r(folder):
    files = {"native": SAMPLES / "npb/npb-02.txt", "docker": SAMPLES / "npb/npb-03.txt"}
    for runtime, file in files.items():
        assert "30 added" in folder.command(file, runtime=runtime).output
    subprocess.run([Path(sys.executable).with_name("hpcc-study"), "report", folder.path], check=True)
    path, env = rscript()
    (script := folder.root / "test.R").write_text(T_TEST)
    said = subprocess.run(
        [path, script, *files.values()], env=env, capture_output=True, text=True, check=True
    )
    columns = ("n", "baseline_mean", "runtime_mean", "p_worse_welch", "p_worse", "ci_low_pct", "ci_high_pct")
    for metric, line in zip(("NPB_time_s", "NPB_Mops"), said.stdout.splitlines(), strict=True):
        [ours] = folder.rows("comparisons", *columns, metric=metric)
        assert list(map(float, ours)) == pytest.approx(list(map(float, line.split())), rel=1e-9)
    assert folder.rows("summary", "benchmark", "verdict") == [("npb-is-d", "equivalent")]
    assert "NPB IS, class D" in (folder.path / "report/report.html").read_text()
