import csv
import re
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from hpcc_study.cli.importing import import_
from hpcc_study.collect.imported import is_imported
from hpcc_study.collect.importing import rebuild
from hpcc_study.errors import InputError
from hpcc_study.store.folder import Results
from workloads.real_hpcc import fixture

SAMPLES = Path(__file__).parents[3] / "shared/samples"
WHOLE, AGAIN = fixture("whole"), fixture("whole-again")
CUT = WHOLE[: WHOLE.index("End of PTRANS")]


class Folder:
    def __init__(self, root):
        self.root, self.path = root, root / "results"

    def command(self, *words, runtime="native"):
        app = typer.Typer()
        app.command()(import_)
        words = [*map(str, words), "--runtime", runtime, "--out", str(self.path)]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    def add(self, text, *options, name="out.txt", runtime="native"):
        (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.command(self.root / name, *options, runtime=runtime)

    def rows(self, table, *columns, **where):
        with (self.path / f"{table}.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if where.items() <= row.items()]
        return [tuple(row[c] for c in columns) if len(columns) > 1 else row[columns[0]] for row in rows]

    def files(self):
        return {path.relative_to(self.path): path.read_bytes() for path in self.path.rglob("*.*")}


def printed(text, key):
    return re.search(rf"(?m)^{key}=(.*)$", text)[1]


def test_a_whole_run_gives_six_benchmarks(folder):
    result = folder.add(WHOLE, "--nodes", 2)
    assert result.exit_code == 0
    assert "ok (N=400, 2 rank(s), added)" in result.output
    columns = ("benchmark", "block", "nodes", "ppn", "threads", "size", "ranks", "status")
    assert folder.rows("runs", *columns) == [("hpcc", "", "2", "1", "1", "400", "2", "ok")]
    assert len(set(folder.rows("measurements", "benchmark"))) == 6
    values = folder.rows("measurements", "metric", "value")
    assert len(values) == 10
    assert all(float(value) == float(printed(WHOLE, metric)) for metric, value in values)
    assert folder.rows("environment", "work") == [printed(WHOLE, "MPIRandomAccess_ExeUpdates")]


def test_runs_keep_their_order_and_borrow_nothing(folder):
    text = "job 7 FAILED earlier\n" + CUT + AGAIN + fixture("hpl-failed") + "Success=1\n"
    assert folder.add(text).exit_code == 1
    assert folder.rows("runs", "status", "reason") == [
        ("incomplete", "the output is cut off in the PTRANS section"),
        ("ok", ""),
        ("invalid", "HPL's residual check failed (Success=0)"),
    ]
    assert set(folder.rows("measurements", "run_id")) == {"import-0002"}


@pytest.mark.parametrize(
    "copy",
    [
        WHOLE,
        WHOLE * 2,
        CUT,
        WHOLE.replace("\n", "\r\n"),
        WHOLE.encode("utf-16"),
        WHOLE.replace("\n", " \n\n    "),
        WHOLE.replace(" ", "\xa0"),
        f"job starts\n{WHOLE}job ends\n",
    ],
    ids=range(8),
)
def test_a_copy_adds_nothing(folder, copy):
    folder.add(WHOLE)
    before = folder.files()
    assert "0 added, 0 updated" in folder.add(copy, name="renamed.log").output
    assert folder.files() == before


def test_a_file_that_grew(folder):
    folder.add(CUT)
    assert "1 added, 1 updated" in folder.add(WHOLE + AGAIN).output
    assert folder.rows("runs", "run_id", "status") == [("import-0001", "ok"), ("import-0002", "ok")]


def test_equal_stubs_are_separate_runs_once(folder):
    for _ in range(2):
        folder.add(CUT * 3)
        assert folder.rows("runs", "status") == ["incomplete"] * 3


def test_one_run_cannot_be_two_runtimes(folder):
    folder.add(WHOLE)
    before = folder.files()
    with pytest.raises(InputError, match=r"Run 2 of out\.txt is already there as runtime 'native'"):
        folder.add(AGAIN + WHOLE, runtime="boxed")
    assert folder.files() == before
    shutil.rmtree(folder.path / "runs/import-0001")
    folder.add(WHOLE, runtime="boxed")
    assert folder.rows("runs", "runtime") == ["boxed"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--nodes", 2, "--ppn", 4], "--nodes and --ppn give 8 ranks and the run saw 2"),
        (["--ppn", 3], "do not divide by --ppn 3"),
        (["--threads", 4], "--threads is 4 and the run saw 1"),
    ],
)
def test_options_that_contradict_the_file_can_be_corrected(folder, options, reason):
    assert folder.add(WHOLE, *options).exit_code == 1
    assert reason in folder.rows("runs", "reason")[0]
    assert folder.add(WHOLE, "--nodes", 1, "--threads", 1).exit_code == 0
    folder.add(WHOLE)
    assert folder.rows("runs", "status", "nodes", "ppn") == [("ok", "1", "2")]


def test_what_was_not_measured_is_no_measurement(folder):
    folder.add(re.sub("PTRANS_GBs=.*", "PTRANS_GBs=inf", fixture("whole-one-rank")))
    assert set(folder.rows("measurements", "benchmark")) == {"hpl", "stream", "randomaccess", "fft"}
    assert folder.rows("runs", "warnings") == ["PTRANS_GBs is inf, which is no measurement"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (WHOLE.replace("HPL_Tflops=0.", "HPL_Tflops=0,"), "HPL_Tflops is '0,"),
        (WHOLE.replace("HPL_time", "HPL_Tflops"), "HPL_Tflops is missing or repeated"),
        (WHOLE.replace("Success=1", ""), "no readable Success"),
        (CUT + AGAIN[AGAIN.index("Produced by") :], "several runs are mixed"),
    ],
    ids=range(4),
)
def test_damaged_text_is_invalid(folder, text, reason):
    assert folder.add(text).exit_code == 1
    assert reason in folder.rows("runs", "reason", status="invalid")[0]
    assert folder.rows("measurements", "value") == []


def test_one_n_on_another_grid_is_another_problem(folder):
    folder.add(WHOLE)
    folder.add(fixture("whole-small-grid"), runtime="boxed")
    assert set(folder.rows("measurements", "benchmark", runtime="boxed")) == {"beff"}
    (warnings,) = folder.rows("runs", "warnings", runtime="boxed")
    assert "HPL's grid used 1 of 2 ranks" in warnings
    assert "stream is left out: arrays of 53333, but arrays of 26666 in import-0001" in warnings


def test_several_sizes_keep_the_size_of_each_figure(folder):
    text = fixture("whole-two-sizes")
    folder.add(text)
    sizes = dict(folder.rows("measurements", "benchmark", "size"))
    assert sizes["hpl"] == printed(text, "HPL_N")
    assert int(sizes["ptrans"]) == 2 * int(printed(text, "PTRANS_n"))
    assert sizes["stream"] == "400"
    assert "best of several" in folder.rows("runs", "warnings")[0]


@pytest.mark.parametrize("name", ["measurements.csv", "runs.csv", "plan.csv"])
def test_someone_elses_folder_is_left_alone(folder, name):
    folder.path.mkdir()
    (folder.path / name).write_text("mine\n")
    with pytest.raises(InputError, match=name):
        folder.add(WHOLE)
    assert folder.files() == {Path(name): b"mine\n"}


def test_an_edited_table_is_not_overwritten(folder):
    folder.add(WHOLE)
    with (folder.path / "measurements.csv").open("a") as file:
        file.write("mine\n")
    for attempt in (lambda: folder.add(AGAIN), lambda: rebuild(Results(folder.path))):
        with pytest.raises(InputError, match="edited"):
            attempt()


def test_a_locked_folder_is_refused(folder):
    with Results(folder.path).locked(), pytest.raises(InputError, match="already working"):
        folder.add(WHOLE)


def test_bad_input_writes_nothing(folder):
    (folder.root / "good").write_text(WHOLE)
    for text in (b"", b"\x1f\x8b\x08\0binary", b"HPL_Tflops=1\n"):
        with pytest.raises(InputError, match=r"out\.txt holds no run"):
            folder.add(text, folder.root / "good")
    with pytest.raises(InputError, match="Cannot read"):
        folder.command(folder.root / "absent")
    with pytest.raises(InputError, match="--runtime"):
        folder.add(WHOLE, runtime="../up")
    assert not folder.path.exists()


def test_the_tables_follow_from_the_folder_alone(folder):
    folder.add(WHOLE + AGAIN[:3000], "--ppn", 2)
    before = folder.files()
    (folder.root / "out.txt").unlink()
    folder.path = folder.path.rename(folder.root / "moved")
    for table in folder.path.glob("*.csv"):
        table.unlink()
    assert is_imported(Results(folder.path))
    with pytest.raises(InputError, match="no runs to collect"):
        rebuild(Results(folder.root))
    rebuild(Results(folder.path))
    assert folder.files() == before
    (folder.path / "runs/import-0001/import.json").write_text("[]")
    for table in folder.path.glob("*.csv"):
        table.unlink()
    with pytest.raises(InputError, match=r"import\.json is damaged"):
        rebuild(Results(folder.path))


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the outside samples are not here")
def test_other_peoples_outputs(tmp_path):
    with (SAMPLES / "expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith("hpcc/")]
    failed = {"13": "HPL's residual", "15": "FFT's error", "18": "FFT's error", "19": "threshold"}
    checked = 0
    for path in (SAMPLES / "hpcc").iterdir():
        folder = Folder(tmp_path / path.stem)
        folder.command(path)
        runs = folder.rows("runs", "run_id", "status", "reason", "ranks")
        assert len(runs) == path.read_text().count("DARPA/DOE")
        for index, (run_id, status, reason, ranks) in enumerate(runs, 1):
            here = (f"hpcc/{path.name}", str(index))
            expected = {row["key"]: row["value"] for row in rows if (row["file"], row["run_index"]) == here}
            checked += len(expected)
            success = expected.pop("Success", None)
            assert status == {"1": "ok", "0": "invalid", None: "incomplete"}[success]
            assert failed.get(path.stem[-2:], "") in reason
            assert ranks == expected.pop("CommWorldProcs", "")
            if status == "ok":
                values = dict(folder.rows("measurements", "metric", "value", run_id=run_id))
                (values["HPL_N"],) = folder.rows("measurements", "size", run_id=run_id, benchmark="hpl")
                assert {key: values.get(key, "-1") for key in expected} == expected
    assert checked == len(rows)


def test_a_layout_given_for_only_one_run_is_pointed_out(folder):
    folder.add(WHOLE, "--nodes", 1)
    said = folder.add(AGAIN, runtime="boxed").stdout
    assert "not compared with import-0001" in said and "again with --nodes" in said
    assert "not compared" not in folder.add(AGAIN, "--nodes", 1, runtime="boxed").stdout
    assert "not compared" not in folder.add(AGAIN, "--nodes", 2, runtime="boxed").stdout


def test_a_runtime_in_another_spelling_is_refused(folder):
    folder.add(WHOLE)
    before = folder.files()
    with pytest.raises(InputError, match="'Native' is 'native' in"):
        folder.add(AGAIN, runtime="Native")
    assert folder.files() == before


def test_the_decks_tuning_is_recorded(folder):
    folder.add(WHOLE)
    assert folder.rows("environment", "tuning") == ["NB=32, P=1, Q=2"]
