"""The R package in stats/, its scripts, and its installation in the cache."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from hpcc_study.resources import ROOT
from report.r_session import assert_package_is_clean, assert_testthat_passes, output, run, untested_topics
from report.synthetic import Synthetic, sweep

QUICK_INSTALL = {"R_COMPILE_PKGS": "0", "R_ENABLE_JIT": "0"}  # Compiling is most of an installation's time.


@pytest.fixture
def study(tmp_path):
    return Synthetic(sweep(("hpl",), (1,), (1,)), {"native": 1, "box": 2}).write(tmp_path / "study")


@pytest.mark.slow
def test_the_package_passes_r_cmd_check(tmp_path):
    assert_package_is_clean("stats", tmp_path)


def test_every_topic_has_a_test_file():
    assert untested_topics("stats") == set()


@pytest.mark.parametrize("name", ["metrics.csv", "benchmarks.csv"])
def test_the_package_links_to_the_shipped_definitions(name):
    assert (ROOT / "stats/inst/definitions" / name).samefile(ROOT / "definitions" / name)


@pytest.mark.slow
def test_simulated_verdicts_keep_their_error_rates():
    assert_testthat_passes("tests/bench")


@pytest.mark.slow
def test_the_cached_library_is_shared_repaired_and_follows_the_sources(tmp_path, study):
    suite, cache = tmp_path / "a suite's $copy", "a 100%d 'cache'"
    for folder in ("stats", "figures"):
        shutil.copytree(ROOT / folder, suite / folder)

    def compare(cache=cache):
        output(
            suite / "stats/scripts/compare.R", study, cwd=tmp_path, HPCC_STUDY_CACHE=cache, **QUICK_INSTALL
        )
        return set((tmp_path / cache).glob("r-library/*"))

    with ThreadPoolExecutor() as pool:
        list(pool.map(compare, [cache, cache]))
    first = set((tmp_path / cache).glob("r-library/*"))
    assert first
    assert compare() == first

    for library in first:
        (library / "hpccstats/R/hpccstats.rdb").unlink()
    repaired = compare()
    assert len(repaired - first) == 1
    assert ",slower," in (study / "summary.csv").read_text()

    metrics = suite / "stats/inst/definitions/metrics.csv"
    metrics.write_text(metrics.read_text().replace("Tflop/s,higher", "Tflop/s,lower"))
    assert len(compare() - repaired) == 1
    assert ",faster," in (study / "summary.csv").read_text()


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path, study):
    (tmp_path / "file").touch()
    output("stats/scripts/compare.R", study, HPCC_STUDY_CACHE=str(tmp_path / "file/cache"), **QUICK_INSTALL)
    assert ",slower," in (study / "summary.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "outputs"), [("stats/scripts/compare.R", ["tables"]), ("report/render.R", ["out", "tables"])]
)
def test_a_script_that_is_given_another_folder_leaves_the_study_alone(tmp_path, study, script, outputs):
    def state():
        return {path: path.stat().st_mtime_ns for path in (study, *study.rglob("*"))}

    before = state()
    output(script, study, *"----", *(tmp_path / name for name in outputs))
    assert state() == before
    assert {file.name for file in (tmp_path / "tables").iterdir()} == {"comparisons.csv", "summary.csv"}


@pytest.mark.slow
@pytest.mark.parametrize("script", ["stats/scripts/compare.R", "report/render.R"])
def test_bad_input_exits_2_and_a_failure_to_write_exits_3(tmp_path, study, script):
    def failure(out):
        done = run(script, study, *"----", out)
        return done.returncode, done.stderr.splitlines()[-1]

    (tmp_path / "a\nfile").touch()
    status, message = failure(tmp_path / "a\nfile/out")
    assert status == 3
    assert message.startswith(f"Cannot write {tmp_path}/a file/out")

    (study / "runs.csv").write_text("run_id,runtime,benchmark,status,block\na,b,c,ok,first\n")
    status, message = failure(tmp_path / "out")
    assert status == 2
    assert message == f"Bad input: {study}/runs.csv, row 2: block is 'first'. Write a whole number."
