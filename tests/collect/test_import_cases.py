"""The outputs that people have. Those in cases/ and those written here are in the real formats, with made-up figures."""

import re
from pathlib import Path

import pytest

from collect.test_import_described import npb, osu
from hpcc_study.collect.importing import rebuild
from hpcc_study.model.cell import Cell
from hpcc_study.store.folder import Results
from hpcc_study.workloads.catalog import load_benchmark

CASES = {file.stem: file.read_text() for file in Path(__file__).with_name("cases").iterdir()}

IO500 = """IO500 version io500-sc24 (extended)
[RESULT]       ior-easy-write        3.000000 GiB/s : time 316.367 seconds
[RESULT]      ior-rnd4K-write        0.250000 GiB/s : time 17.404 seconds [INVALID]
[      ]            timestamp        0.000000 kIOPS : time 0.002 seconds
[RESULT]    mdtest-easy-write       48.000000 kIOPS : time 320.299 seconds
[SCORE ] Bandwidth 3.000000 GiB/s : IOPS 48.000000 kiops : TOTAL 12.000000
[SCOREX] Bandwidth 0.866025 GiB/s : IOPS 48.000000 kiops : TOTAL 6.447420 [INVALID]
"""
IO500_FULL = """[run]
procs           = 8
version         = io500-sc24
mode            = extended

[ior-easy-write]
exe             = ./ior -w
score           = 3.000000

[ior-rnd4K-write]
score           = 0.250000
; ERROR INVALID Runtime of phase is below stonewall time

[timestamp]
t_delta         = 0.0020

[mdtest-easy-write]
score           = 48.000000

[SCORE]
MD              = 48.000000
BW              = 3.000000
SCORE           = 12.000000
hash            = 00C0FFEE

[SCOREX]
MD              = 48.000000
BW              = 0.866025
SCORE           = 6.447420 [INVALID]
"""
IO500_VALUES = {
    "IO500_score": 12,
    "IO500_bandwidth_GiBs": 3,
    "IO500_metadata_kIOPS": 48,
    "IO500_ior_easy_write_GiBs": 3,
    "IO500_mdtest_easy_write_kIOPS": 48,
}
TEXTS = CASES | {"io500": IO500, "io500-full": IO500_FULL}


def values(folder, **where):
    return [float(value) for value in folder.rows("measurements", "value", **where)]


def everything(folder):
    return folder.rows("measurements", "benchmark", "ranks", "threads", "size", "metric", "value")


@pytest.mark.parametrize(
    ("case", "benchmark", "ranks", "size", "metric", "expected"),
    [
        ("hpcg-nvidia", "hpcg", 2, 128, "HPCG_Gflops", 812.47),
        ("hpcg-nvidia-2017", "hpcg", 2, 128, "HPCG_Gflops", 181.4),
        ("npb-mz-openmp", "npb-bt-mz-a", 1, 0, "NPB_Mops", 18012.40),
        ("osu-type-all", "osu-latency", 2, 4, "latency_us", 1.43),
        ("osu-type-all", "osu-latency+type.MPI_INT", 2, 4, "latency_us", 1.47),
        ("osu-type-all", "osu-latency+type.MPI_FLOAT", 2, 4, "latency_us", 1.53),
        ("osu-buffers-host", "osu-bw", 2, 1024, "bandwidth_MBs", 2104.31),
        ("osu-buffers-device", "osu-bw", 2, 1024, "bandwidth_MBs", 841.72),
        ("osu-time-stamps", "osu-latency", 2, 1, "latency_us", 1.31),
        ("osu-ci-log", "osu-latency", 2, 128, "latency_us", 1.69),
        ("osu-tag-ompi5", "osu-latency", 2, 128, "latency_us", 1.69),
        ("osu-bibw", "osu-bibw", 2, 131072, "bandwidth_MBs", 22013.84),
        ("osu-allreduce", "osu-allreduce", "", 512, "latency_us", 9.87),
        ("osu-mbw-mr", "osu-mbw-mr", 8, 1, "bandwidth_MBs", 12.40),
        ("osu-mbw-mr", "osu-mbw-mr", 8, 1, "message_rate", 12400000),
        ("hpl-intel", "xhpl", 2, 40000, "HPL_Gflops", 1586.2),
        ("hpl-intel", "xhpl", 2, 60000, "HPL_Gflops", 1690.2),
        ("imb-mpi1", "imb-pingpong", 2, 4, "latency_us", 1.25),
        ("imb-mpi1", "imb-allreduce", 2, 4, "latency_us", 1.61),
        ("imb-mpi1", "imb-allreduce", 4, 4, "latency_us", 2.94),
        ("ior", "ior", 8, 1 << 20, "IOR_write_MiBs", 1152),
        ("ior", "ior", 8, 1 << 20, "IOR_read_MiBs", 2304),
        ("mdtest", "mdtest", 8, 0, "mdtest_file_creation", 9010.5),
        ("mdtest", "mdtest", 8, 0, "mdtest_file_stat", 40220.25),
    ],
)
def test_a_case_gives_its_figure(folder, case, benchmark, ranks, size, metric, expected):
    assert folder.add(CASES[case]).exit_code == 0
    assert values(folder, benchmark=benchmark, ranks=str(ranks), size=str(size), metric=metric) == [expected]


def test_a_word_processors_dash_does_not_change_the_kernels_name(folder):
    assert folder.add(CASES["npb-mz-openmp"].replace(") - BT", ") \u2013 BT")).exit_code == 0
    assert values(folder, benchmark="npb-bt-mz-a", metric="NPB_Mops") == [18012.4]


@pytest.mark.parametrize(
    ("case", "layout"),
    [
        ("ior", ("2", "4", "")),
        ("mdtest", ("2", "4", "")),
        ("npb-mz-openmp", ("", "", "8")),
        ("hpcg-nvidia", ("", "", "8")),
    ],
)
def test_the_layout_is_read_where_it_is_printed(folder, case, layout):
    assert "warning" not in folder.add(CASES[case]).output
    assert folder.rows("runs", "nodes", "ppn", "threads") == [layout]


def test_each_result_of_hpl_is_a_run_and_two_block_sizes_are_no_repeats(folder):
    assert folder.add(CASES["hpl-netlib"]).exit_code == 1
    assert folder.rows("runs", "status") == ["ok", "ok", "ok", "invalid"]
    assert folder.rows("measurements", "benchmark", "size", "value") == [
        ("xhpl", "10000", "104.03"),
        ("xhpl+NB.192", "10000", "108.96"),
        ("xhpl", "20000", "117.75"),
    ]


def test_nvidias_hpl_gives_the_total_and_an_unchecked_run_is_warned_of(folder):
    opening = "HPL-NVIDIA 24.6.0  -- NVIDIA accelerated\n====\nHPLinpack 2.1  --  High-Performance Linpack\n"
    row = "WC0  90112  1024  2  2  4.10  1.190e+05 ( 2.975e+04)\n"
    closing = "Finished 2 tests\n 2 tests completed without checking,\nEnd of Tests.\n"
    assert (
        "check was turned off" in folder.add(opening + row + row.replace("190", "191") + closing + row).output
    )
    assert values(folder) == [119000, 119100]
    assert set(folder.rows("environment", "executable")) == {"HPL-NVIDIA 24.6.0"}


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (CASES["osu-type-char"], CASES["osu-type-float"], ["MPI_CHAR", "MPI_FLOAT"]),
        (CASES["osu-type-char"], CASES["osu-derived"], ["sending 50%"]),
        (CASES["hpcg-nvidia"], CASES["hpcg-nvidia"].replace("=384", "=256"), ["nz 128", "nz 192"]),
        (CASES["ior"], CASES["ior"].replace(" -w ", " -e -w "), ["-e on"]),
        (
            CASES["ior"],
            CASES["ior"].replace("file-per-process", "single-shared-file"),
            ["single-shared-file"],
        ),
        (CASES["mdtest"], CASES["mdtest"].replace("'-F'", "'-F' '-w' '3901'"), ["-w 3901"]),
        (npb(), npb(700).replace("Iterations = 75", "Iterations = 10"), ["iterations 10"]),
    ],
)
def test_other_work_is_kept_apart(folder, first, second, words):
    folder.add(first)
    said = folder.add(second, runtime="boxed")
    assert said.exit_code == 0
    assert all(word in " ".join(said.output.split()) for word in words)
    native, boxed = (
        {*folder.rows("measurements", "benchmark", runtime=name)} for name in ("native", "boxed")
    )
    assert native and boxed and not native & boxed


def test_other_tuning_is_flagged_until_one_runtime_has_both(folder):
    folder.add(CASES["osu-buffers-host"])
    assert "buffers D to D" in folder.add(CASES["osu-buffers-device"], runtime="boxed").output
    assert folder.rows("runs", "benchmark") == ["osu-bw", "osu-bw"]
    assert folder.rows("environment", "tuning") == ["buffers=H to H", "buffers=D to D"]
    folder.add(CASES["osu-buffers-device"].replace("841", "851"))
    assert folder.rows("runs", "benchmark") == ["osu-bw", *2 * ["osu-bw+buffers.DtoD"]]


@pytest.mark.parametrize(
    ("title", "table", "benchmark", "expected"),
    [
        ("MPI Barrier Latency", "# Avg Latency(us)\n 1.41\n", "osu-barrier", {"latency_us": 1.41}),
        (
            "MPI Non-blocking Barrier Latency",
            " Overall(us) Compute(us) Pure Comm.(us) Overlap(%)\n 9.50 5.25 4.50 0.00\n",
            "osu-ibarrier",
            {"overall_us": 9.5, "pure_us": 4.5},
        ),
        (
            "MPI-ROCM All-to-Allv Personalized Exchange Latency",
            "# Size Avg Latency(us) Min Latency(us) Max Latency(us) Iterations Validation P99 Tail Lat(us)\n"
            "8 2.50 1.00 3.00 1000 Pass 7.25\n",
            "osu-alltoallv",
            {"latency_us": 2.5, "latency_p99_us": 7.25},
        ),
        (
            "MPI Bandwidth",
            "# Size Bandwidth (MB/s) P50 Tail BW(MB/s)\n# Datatype: MPI_CHAR.\n8 60.25 61.50\n",
            "osu-bw",
            {"bandwidth_MBs": 60.25, "bandwidth_p50_MBs": 61.5},
        ),
        (
            "MPI_Fetch_and_op latency",
            "# Size Latency (us)\n8 0.45\n",
            "osu-fop-latency",
            {"latency_us": 0.45},
        ),
        ("MPI Multi Latency", "# Size Latency (us)\n8 0.45\n", "osu-multi-lat", {"latency_us": 0.45}),
        (
            "MPI Multiple Bandwidth / Message Rate",
            "# [ pairs: 1 ] [ window size: varied ]\n# Uni-directional Bandwidth (MB/sec)\n# 1 2\n8 4.00 6.00\n"
            "# Message Rate Profile\n# 1 2\n8 500000.00 750000.00\n",
            "osu-mbw-mr",
            {"bandwidth_window_1_MBs": 4, "bandwidth_window_2_MBs": 6}
            | {"message_rate_window_1": 5e5, "message_rate_window_2": 7.5e5},
        ),
        (
            "OpenSHMEM Atomic Operation Rate",
            "# Operation Million ops/s Latency (us)\nshmem_int_fadd 0.50 2.00\nshmem_int_inc 0.25 4.00\n",
            "osu-oshm-atomic-operation-rate",
            {"shmem_int_fadd_us": 2, "shmem_int_inc_us": 4},
        ),
        ("MPI Init", "nprocs: 4, min: 20 ms, max: 30 ms, avg: 25 ms\n", "osu-init", {"init_ms": 25}),
    ],
)
def test_the_shapes_of_osus_tables(folder, title, table, benchmark, expected):
    assert folder.add(f"# OSU {title} Test v7.5\n{table}").exit_code == 0
    assert folder.rows("runs", "benchmark") == [benchmark]
    assert {name: float(value) for name, value in folder.rows("measurements", "metric", "value")} == expected


def test_imb_keeps_the_rows_before_a_time_out_and_knows_its_waiting_ranks(folder):
    text = CASES["imb-mpi1"].replace("16         1000         1.33        12.03", "16 time-out.; Time limit")
    said = folder.add(text, "--nodes", 2)
    assert said.exit_code == 0 and "ends at size 16 with time-out" in said.output
    assert folder.rows("runs", "nodes", "ppn", "ranks") == [("2", "2", "2"), ("2", "2", "2"), ("2", "2", "4")]
    assert values(folder, benchmark="imb-pingpong", metric="latency_us") == [1.21, 1.25, 1.28]


@pytest.mark.parametrize("text", [IO500, IO500_FULL])
def test_io500_leaves_out_what_it_marks_invalid(folder, text):
    assert folder.add(text).exit_code == 0
    assert {
        name: float(value) for name, value in folder.rows("measurements", "metric", "value")
    } == IO500_VALUES
    assert "1 already there" in folder.add(IO500 if text is IO500_FULL else IO500_FULL, name="other").output


def test_iors_tests_are_runs_of_their_own(folder):
    text = CASES["ior"]
    test = text[text.index("TestID") : text.index("Summary of all")]
    summary = re.search(r"^write .*POSIX.*\n", text, re.MULTILINE)[0]
    other = test.replace("TestID              : 0", "TestID : 1").replace("1 MiB", "4 KiB")
    more = summary.replace("1152.00", "77.25").replace("NA     0", "NA     1")
    assert folder.add(text.replace(test, test + other).replace("Finished", more + "Finished")).exit_code == 0
    assert folder.rows("measurements", "size", "value", metric="IOR_write_MiBs") == [
        ("1048576", "1152.0"),
        ("4096", "77.25"),
    ]


def test_mdtests_table_of_times_is_not_taken_for_rates(folder):
    times = "SUMMARY time (in ops/sec): (of 3 iterations)\n File creation  1.0 1.0 1.0 0.0\n-- finished"
    folder.add(CASES["mdtest"].replace("-- finished", times))
    assert values(folder, metric="mdtest_file_creation") == [9010.5]
    assert values(folder, metric="mdtest_file_read") == []


@pytest.mark.parametrize(
    "text",
    [
        IO500.replace("TOTAL 12.000000", "TOTAL 12.000000 [INVALID]"),
        IO500_FULL.replace("= 12.000000", "= 12.000000 [INVALID]"),
        IO500.replace("[SCORE ]", "Not valid for IO-500 submission.\n[SCORE-valid]"),
        CASES["ior"].replace("Summary", "WARNING: Incorrect data on read (3 errors found).\nSummary"),
        CASES["mdtest"].replace("-- fin", "ERROR: verifying the data read!\n-- fin"),
        CASES["hpl-intel"].replace("3.10452871e-03 ...... PASSED", "nan ...... FAILED"),
        CASES["imb-mpi1"].replace("# All", "PingPong : FAILED !!\nAllreduce : FAILED !!\n# All"),
    ],
)
def test_what_the_program_calls_invalid_gives_no_figure(folder, text):
    assert folder.add(text).exit_code == 1
    assert set(folder.rows("runs", "status")) == {"invalid"}
    assert values(folder) == []


def test_tables_that_the_first_release_stored_as_one_invalid_run_still_open(folder):
    folder.add(osu())
    (folder.path / "runs/import-0001/output.txt").write_text(CASES["osu-type-all"] + "# padding\n" * 20)
    rebuild(Results(folder.path))
    assert folder.rows("runs", "status", "reason") == [
        ("invalid", "it holds 3 runs: import its file again to get them")
    ]


@pytest.mark.parametrize(
    ("name", "text", "ranks", "size", "expected"),
    [
        ("xhpl", CASES["hpl-intel"].partition("PASSED")[0] + "PASSED\n", 2, 40000, [1586.2]),
        ("osu-bibw", CASES["osu-bibw"], 2, 1024, [3310.42]),
        ("osu-allreduce", CASES["osu-allreduce"], 4, 4, [4.12]),
        ("osu-reduce", CASES["osu-allreduce"], 4, 4, [4.12]),
        ("osu-bcast", CASES["osu-allreduce"].replace("Allreduce", "Broadcast"), 4, 4, [4.12]),
        ("osu-mbw-mr", CASES["osu-mbw-mr"], 8, 1, [12.4, 12.4e6]),
        ("hpcg-nvidia", CASES["hpcg-nvidia"], 2, 128, [812.47]),
        ("npb-omp-cg-c", CASES["npb-mz-openmp"], 1, 0, [18012.4, 8.12]),
        ("ior", CASES["ior"], 8, 1 << 20, [1152, 2304]),
        ("mdtest", CASES["mdtest"], 8, 1000, [9010.5, 40220.25, 7305.75]),
        ("io500", IO500, 8, 0, [12, 3, 48]),
    ],
)
def test_a_sweep_reads_the_same_figures(name, text, ranks, size, expected):
    outcome = load_benchmark(name).parse(text, Cell(name, 1, ranks, 8, "explicit", size), {})
    assert list(outcome.values.values()) == expected, outcome.reason
