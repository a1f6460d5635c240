"""Each distinct run is kept, with its true layout or none. The figures are made up, but for fio-two-groups."""

import shutil
from pathlib import Path

import pytest

from collect.test_import_cases import CASES
from hpcc_study.collect.importing import rebuild
from hpcc_study.errors import InputError
from hpcc_study.store.folder import Results

RELEASED = Path(__file__).with_name("released-import")
OWN_NCCL = RELEASED / "runs/import-0006/format.toml"
UNEVEN, PHASE = CASES["ior-uneven-nodes"], CASES["ior-io500-phase"]


def values(folder, **where):
    return [float(value) for value in folder.rows("measurements", "value", **where)]


def first_lines(text, count):
    return "".join(text.splitlines(keepends=True)[:count])


@pytest.mark.parametrize("same_name", [False, True])
def test_tables_that_start_alike_are_separate_runs(folder, same_name):
    for name, runtime in (("native-1", "native"), ("native-2", "native"), ("container", "boxed")):
        text, file = CASES[f"osu-steady-{name}"], "out.txt" if same_name else name
        assert "1 added" in folder.add(text, name=file, runtime=runtime).output
    assert values(folder, size="4194304") == [350.73, 357.72, 700.25]


def test_short_tables_of_a_steady_machine_are_separate_runs_even_if_equal(folder):
    whole = CASES["osu-steady-native-1"]
    folder.add(whole)
    for name, runtime in (("a", "native"), ("b", "native"), ("c", "boxed")):
        assert "1 added" in folder.add(first_lines(whole, 12), name=name, runtime=runtime).output


def test_a_long_table_is_known_again_under_any_name_and_when_it_has_grown(folder):
    whole = CASES["osu-steady-native-1"]
    folder.add(first_lines(whole, 23), name="early")
    assert "1 updated" in folder.add(whole, name="late").output
    assert "1 already there" in folder.add(first_lines(whole, 24), name="between").output
    with pytest.raises(InputError, match="already there as runtime 'native'"):
        folder.add(whole, runtime="boxed")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ("ok", "3", "")),
        (["--nodes", 3], ("ok", "3", "")),
        (["--nodes", 4], ("ok", "4", "")),
        (["--ppn", 4], ("ok", "3", "")),
        (["--nodes", 3, "--ppn", 4], ("ok", "3", "")),
        (["--nodes", 2], ("invalid", "2", "")),
        (["--nodes", 2, "--ppn", 5], ("invalid", "2", "")),
    ],
)
def test_ranks_that_fill_their_nodes_unevenly_have_no_ppn(folder, options, expected):
    folder.add(UNEVEN, *options)
    assert folder.rows("runs", "status", "nodes", "ppn", "ranks") == [(*expected, "10")]
    assert values(folder) == [800] * (expected[0] == "ok")


@pytest.mark.parametrize(
    ("text", "options", "layout"),
    [
        (CASES["ior"].replace("per node    : 4", "per node    : 6"), [], ("2", "", "8")),
        (CASES["mdtest"].replace("on 2 node", "on 3 node"), [], ("3", "", "8")),
        (CASES["lammps"], ["--nodes", 3], ("3", "", "8")),
        (CASES["stream"], ["--nodes", 2, "--ppn", 4], ("", "", "1")),
        (CASES["stream"], ["--nodes", 1], ("1", "1", "1")),
    ],
    ids=range(5),
)
def test_a_layout_is_true_or_empty(folder, text, options, layout):
    assert folder.add(text, *options).exit_code == 0
    assert folder.rows("runs", "nodes", "ppn", "ranks") == [layout]


def test_a_program_that_prints_no_figure_is_passed_over(folder, tmp_path):
    assert folder.add(CASES["osu-hello"]).exit_code == 0
    assert folder.rows("runs", "benchmark", "status") == [("osu-latency", "ok"), ("osu-init", "ok")]
    (hello := tmp_path / "hello").write_text(
        "# OSU MPI Hello World Test v7.5\nThis is a test with 2 processes\n"
    )
    assert "2 already there; 0 of 2" in folder.command(hello, tmp_path / "out.txt").output
    with pytest.raises(InputError, match="prints no figure"):
        folder.command(hello)


@pytest.mark.parametrize(
    ("text", "metrics"),
    [
        (PHASE, ["IOR_write_MiBs"]),
        (PHASE.replace(" -w ", " -r -R ").replace("\nwrite ", "\nread "), ["IOR_read_MiBs"]),
        (PHASE[: PHASE.index("320.00")], []),
        (PHASE.replace(" -w ", " -w -r "), []),
        (UNEVEN[: UNEVEN.index("Max Write")], []),
    ],
    ids=["write", "read", "cut", "one of two results", "not of IO500"],
)
def test_a_phase_of_io500_is_whole_without_a_closing_line(folder, text, metrics):
    folder.add(text)
    assert folder.rows("runs", "status") == ["ok" if metrics else "incomplete"]
    assert folder.rows("measurements", "metric", "value") == [(metric, "3072.0") for metric in metrics]


@pytest.mark.parametrize(
    ("case", "ranks", "size", "metric", "expected"),
    [
        ("stream", 1, 20000000, "STREAM_triad_MBs", 24000),
        ("babelstream", 1, 0, "BabelStream_triad_MBs", 47370.963),
        ("nccl", 2, 2 << 20, "bus_bandwidth_GBs", 13.98),
        ("nccl", 2, 2 << 20, "bus_bandwidth_in_place_GBs", 13.11),
        ("lammps", 8, 32000, "loop_s", 12.5),
        ("linpack", 1, 10000, "LINPACK_Gflops", 100),
        ("fio", 1, 1 << 20, "write_MiBs", 500),
        ("fio-two-groups", 1, 1 << 20, "write_MiBs", 1000),
        ("fio-two-groups", 1, 1 << 16, "read_MiBs", 4000),
    ],
)
def test_another_program_gives_its_figure(folder, case, ranks, size, metric, expected):
    said = folder.add(CASES[case])
    assert said.exit_code == 0 and "warning" not in said.output
    assert values(folder, ranks=str(ranks), size=str(size), metric=metric) == [expected]


@pytest.mark.parametrize(
    ("case", "old", "new", "expected"),
    [
        ("fio", "bw=500MiB/s (524MB/s)", "bw=1.50GiB/s (1611MB/s)", 1536),
        ("fio", "bw=500MiB/s (524MB/s)", "bw=524kB/s (512KiB/s)", 0.5),
        ("babelstream", "MBytes", "MiBytes", 53687.091 * 1.048576),
    ],
)
def test_a_figure_is_brought_to_its_metrics_unit(folder, case, old, new, expected):
    folder.add(CASES[case].replace(old, new))
    assert values(folder)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("stream", "Solution Validates", "Failed Validation on array a[]"),
        ("babelstream", "Function", "Validation failed on a[]. Average error 1\nFunction"),
        ("nccl", "0 OK", "3 FAILED"),
        ("lammps", "Total wall time", "ERROR: Lost atoms"),
        ("linpack", "PASSED", "FAILED"),
        ("fio", "err= 0", "err=28"),
    ],
)
def test_a_failed_run_of_another_program_is_invalid(folder, case, old, new):
    folder.add(CASES[case].replace(old, new))
    assert folder.rows("runs", "status") == ["invalid"]


def test_lammps_counts_its_last_real_loop_and_its_log_is_the_same_run(folder):
    loop = "Loop time of {} on 8 procs for {} steps with 32000 atoms\n"
    times = (
        "99.0% CPU use with 4 MPI tasks x 2 OpenMP threads\nPair | 1.1 | 1.2 | 1.3\nComm | 0.1 | 0.2 | 0.3\n"
    )
    text = CASES["lammps"].replace("Loop", f"{loop.format(1.5, 7)}{times}Loop")
    text = text.replace("Total", f"{loop.format(1e-6, 0)}Total")
    folder.add(text)
    assert "1 already there" in folder.add(text.replace("Loop", "run 100\nLoop"), name="log.lammps").output
    assert folder.rows("measurements", "ranks", "threads", "value") == [("4", "2", "12.5")]


def test_collectives_of_nccl_that_print_no_name_are_kept_apart(folder):
    scatter = CASES["nccl"].replace("262144", "131072").replace("524288", "262144")
    folder.add(CASES["nccl"] + scatter + "# Collective test starting: all_gather_perf\n" + scatter)
    assert folder.rows("runs", "benchmark") == ["nccl", "nccl+bytes_per_count.8", "nccl-all-gather"]


@pytest.mark.parametrize(
    ("key", "expected"),
    [("", [("busbw_1", "13.98"), ("busbw_2", "13.11")]), ("nth = 2\n", [("busbw", "13.11")])],
)
def test_neither_of_two_columns_with_one_title_is_taken_silently(folder, tmp_path, key, expected):
    (own := tmp_path / "nccl.toml").write_text(OWN_NCCL.read_text() + key)
    # The shipped format's banner is that first line, and must not take the run from the user's.
    said = folder.add("# Collective test starting: all_reduce_perf\n" + CASES["nccl"], "--format", own)
    assert said.exit_code == 0 and ("2 columns are titled 'busbw'" in said.output) == (not key)
    assert folder.rows("measurements", "metric", "value", size="2097152") == expected


def test_a_released_folder_keeps_its_values_and_takes_further_runs(folder, tmp_path):
    shutil.copytree(RELEASED, folder.path)
    before = set(folder.rows("measurements", "run_id", "size", "value"))
    rebuild(Results(folder.path))
    assert set(folder.rows("measurements", "run_id", "size", "value")) > before
    for case in ("osu-hello", "ior-uneven-nodes", "ior-io500-phase"):
        assert "0 added, 0 updated" in folder.add(CASES[case], name=f"{case}.txt").output
    assert "1 added" in folder.add(CASES["osu-steady-container"], runtime="boxed").output
    assert folder.rows("runs", "status", "nodes", "ppn", benchmark="ior") == [
        ("ok", "3", ""),
        ("ok", "2", "4"),
    ]


def test_only_takes_one_benchmark_of_a_log_and_the_rest_can_follow(folder):
    log = CASES["stream"] + CASES["lammps"]
    folder.add(log, "--only", "lam*")
    assert folder.rows("runs", "benchmark") == ["lammps"]
    assert "1 added, 0 updated, 1 already there" in folder.add(log).output


def edited(case, *pairs):
    text = CASES[case]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


NCCL_TITLES = "time   algbw   busbw #wrong"


@pytest.mark.parametrize(
    "edits",
    [
        (
            NCCL_TITLES,
            f"{NCCL_TITLES} i_min i_max i_p99 i_cv%",
            "      0",
            "  0  99.00  170.00  165.00  2.50",
        ),
        ("#wrong\n", "#wrong  timestamp\n", "      0\n", "      0  2026-03-02 10:00:00\n"),
        ("   root", "", "      -1", "", "#wrong", "error", "      0", "  0e+00", "Group  0 ", ""),
    ],
    ids=["each iteration", "time stamps", "2019"],
)
def test_the_other_tables_of_nccl_give_the_same(folder, edits):
    folder.add(CASES["nccl"])
    assert "warning" not in folder.add(edited("nccl", "Pid    100", "Pid 7", *edits), name="b").output
    assert values(folder, run_id="import-0002") == values(folder, run_id="import-0001")
    assert folder.rows("runs", "benchmark", "ranks") == [("nccl", "2")] * 2


def test_a_row_that_a_message_of_nccl_splits_is_left_out(folder):
    said = folder.add(
        edited("nccl", "    100.0", "node1:100:100 [0] NCCL INFO Launch mode Parallel\n    100.0")
    )
    assert said.exit_code == 0 and "left out" in said.output
    assert folder.rows("measurements", "size", "value", metric="latency_us") == [("2097152", "150.0")]


def test_the_version_of_nccl_belongs_to_the_run_below_it(folder):
    opening = "# nccl-tests version 2.17.6 nccl-headers=22705 nccl-library={}\n# Collective test starting: reduce_perf\n"
    folder.add(
        opening.format(22803) + CASES["nccl"] + opening.format(22705) + edited("nccl", "100.0", "99.0")
    )
    assert folder.rows("environment", "executable") == ["NCCL 22803", "NCCL 22705"]


@pytest.mark.parametrize(
    ("case", "edits", "name"),
    [
        ("nccl", ("1 Group  0", "1 Group  1"), "nccl+groups.2"),
        ("nccl", ("graph: 0\n", "graph: 0\n# Blocking Enabled: wait\n"), "nccl+blocking.on"),
        ("nccl", ("Some GPU", "Other GPU"), "nccl+device.OtherGPU"),
        ("nccl", ("      -1", "       1"), "nccl+root.1"),
        ("babelstream", ("100 times", "100 times in  Isolated order"), "babelstream+order.Isolated"),
        ("babelstream", ("Function", "Memory: MANAGED\nFunction"), "babelstream+memory.MANAGED"),
        (
            "stream",
            ("Function", "Each kernel will be executed 99 times.\nFunction"),
            "stream-alone+trials.99",
        ),
    ],
)
def test_a_run_in_another_mode_is_no_repeat(folder, case, edits, name):
    folder.add(CASES[case])
    folder.add(edited(case, *edits).replace("47370", "47371"), name="other")
    assert folder.rows("runs", "benchmark")[1:] == [name]


@pytest.mark.parametrize(
    ("case", "edits", "metric", "expected"),
    [
        (
            "babelstream",
            ("BabelStream", "BabelStream Fortran", "268.4 MB (=0.3 GB)", "   268.4MB"),
            "BabelStream_triad_MBs",
            47370.963,
        ),
        ("babelstream", ("MBytes/sec", "MB/s", " (=0.3 GB)", ""), "BabelStream_triad_MBs", 47370.963),
        ("linpack", ("End of tests\n", ""), "LINPACK_Gflops", 100),
    ],
)
def test_another_edition_of_an_output_gives_its_figure(folder, case, edits, metric, expected):
    folder.add(edited(case, *edits))
    assert values(folder, metric=metric) == [expected]


def test_a_rate_that_fortran_printed_as_stars_is_not_lost_silently(folder):
    assert "too wide" in folder.add(edited("stream", "24000.0", "**********")).output
    assert values(folder) == [20000, 16000, 19200]
