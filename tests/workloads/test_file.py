import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.errors import InputError
from hpcc_study.model.cell import Cell, Metric, Tuning
from hpcc_study.provision.site_programs import site_program
from hpcc_study.store.launch_folder import LaunchFolder
from hpcc_study.workloads.catalog import (
    check_metrics_agree,
    definition_of,
    known_benchmarks,
    load_benchmark,
    stored_benchmark,
)
from hpcc_study.workloads.described import Described
from hpcc_study.workloads.file_keys import BenchmarkFile
from hpcc_study.workloads.tables import shipped_benchmarks

CELL = Cell("mine", 2, 3, 4, "explicit", 64)
TIME = "[metrics.time]\npattern = 'time = {number}'\nunit = 's'\nbetter = 'lower'\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="mine"):
        (tmp_path / f"{name}.toml").write_text(text)
        return load_benchmark(f"{name}.toml", tmp_path)

    return load


def test_a_file_gives_arguments_inputs_and_metrics(load, tmp_path):
    mine = load(
        "program = 'bin/solver'\narguments = ['-n', '{size}', '{ranks}x{threads}', '{{a}}']\n"
        f"size_unit = 'N'\ninputs.'in.txt' = '{{nodes}} {{ppn}}'\n{TIME}label = 'Solve time'"
    )
    assert (mine.name, mine.headline, mine.program) == ("mine", "time", str(tmp_path / "bin/solver"))
    assert mine.arguments(CELL) == ["-n", "64", "6x4", "{a}"]
    assert mine.inputs(CELL, Tuning()) == {"in.txt": "2 3"}
    assert mine.metrics == (Metric("time", "Solve time", "s", "lower"),)


@pytest.mark.parametrize("name", known_benchmarks())
def test_a_shipped_benchmark_agrees_with_the_table_and_survives_storing(name):
    benchmark = load_benchmark(name)
    row = shipped_benchmarks()[name]
    assert {key: getattr(benchmark, key) for key in row} == row
    stored = json.loads(json.dumps({name: definition_of(benchmark)}))
    again = stored_benchmark(name, stored[name])
    assert (again.metrics, definition_of(again)) == (benchmark.metrics, stored[name])


def test_the_working_folder_hides_and_extends_a_shipped_file(tmp_path, monkeypatch):
    (tmp_path / "definitions/benchmarks").mkdir(parents=True)
    (tmp_path / "definitions/benchmarks/osu-bw.toml").write_text("extend = 'osu-bw'\nprogram = '/opt/bw'")
    monkeypatch.chdir(tmp_path)
    assert load_benchmark("osu-bw").program == "/opt/bw"
    assert load_benchmark("osu-bw").arguments(CELL) == ["-m", "64:64"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "'program'.*required"),
        ("program = 'x -n 4'", "line 1.*the rest in 'arguments'"),
        ("program = 'x'\narguments = ['{sise}']", "line 2.*Did you mean 'size'"),
        ("program = 'x'\narguments = ['{size}']", "size_unit.*required"),
        ("program = 'x'\nsize_unit = 'N'", "line 2.*never told the size"),
        ("program = 'x'\npassed = 'ok ('", "line 2.*no regular expression"),
        ("program = 'x'\npassed = 'ok|'", "line 2.*even an empty output"),
        ('program = "x"\nfailed = "\\bFAILED"', "line 2"),
        ("program = 'x'\noutput = '../out'", "line 2.*plain file name"),
        ("program = 'x'\ninputs.'record.txt' = ''", "writes record.txt itself"),
        ("program = 'x'\nranks = { min = 4, max = 2 }", "line 2.*below min"),
        ("extend = 'other/../mine.toml'", "line 1.*no benchmark file"),
        ("program = 'x'\n[inputs]\nfailed = 'BAD'", "line 3.*top of the file"),
        ("program = 'x'\n[metrics]\ntime = 't {number}'", "line 3.*not a table"),
        ("extend = './mine.toml'", "line 1.*leads back"),
        (f"program = 'x'\nheadline = 'tim'\n{TIME}", "line 2.*Did you mean 'time'"),
        (f"program = 'x'\n{TIME}failed = 'BAD'", "line 6.*top of the file"),
        (f"program = 'x'\n{TIME}{TIME.replace('.time', '.other')}", "which metric leads"),
        ("program = 'x'\n" + TIME.replace("{number}", "(.*)"), "line 3.*{number} once"),
        ("program = 'x'\n" + TIME.replace("better", "#"), "line 2.*better.*required"),
        ("program = 'x'\n" + TIME.replace("better", "beter"), "line 5.*Did you mean 'better'"),
        ("program = 'x'\n" + TIME.replace(".time", ".latency_us"), 'line 4.*unit = "us"'),
        ("program = 'x'\n" + TIME.replace(".time", ".elapsed_s"), "measures elapsed_s itself"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(load, text, said):
    with pytest.raises(InputError, match=f"mine.toml.*{said}"):
        load(text)


def test_one_name_cannot_be_two_metrics(load):
    seconds = load(f"program = 'x'\n{TIME}")
    check_metrics_agree([seconds, load(f"program = 'y'\n{TIME}", "same")])
    with pytest.raises(InputError, match="mine and other"):
        check_metrics_agree([seconds, load("program = 'x'\n" + TIME.replace("'s'", "'ms'"), "other")])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("OK\ntime = 1.5\n", 1.5),
        ("OK\r\n  time   =\t1.5D+02s\r\n", 150),
        ("OK\ntime = 2, and more\n", 2),
        ("OK\ntime = 1,5\n", "not a plain number"),
        ("OK\ntime = 1:05\n", "not a plain number"),
        ("OK\ntime = 1.5e\n", "not a plain number"),
        ("OK\ntime = 1.51.52\n", "not a plain number"),
        ("OK\ntime = -nan\n", "no measurement"),
        ("OK\ntime = 0.00\n", "no measurement"),
        ("OK\ntime = 1e999\n", "no measurement"),
        ("OK\ntime = 1\ntime = 2\n", "printed 2 times"),
        ("OK\n", "time is missing"),
        ("NOT OK\ntime = 1\n", "sound run is missing"),
        ("OK\ntime = 1\nrank 3: BAD sum\n", "verification failed: 'rank 3: BAD sum'"),
    ],
)
def test_reading_an_output(load, text, expected):
    outcome = load(f"program = 'x'\npassed = '^OK$'\nfailed = 'BAD'\n{TIME}").parse(text, CELL, {})
    if isinstance(expected, str):
        assert (outcome.status, outcome.values) == ("invalid", {})
        assert expected in outcome.reason
    else:
        assert (outcome.status, outcome.values) == ("ok", {"time": expected})


@pytest.mark.parametrize("pattern", ["^   BAD  sum", r"^\s+BAD", r"sum\t3", "^BAD sum 3$"])
def test_a_failure_is_seen_however_its_spaces_are_written(load, pattern):
    assert (
        load(f"program = 'x'\nfailed = '{pattern}'").parse("   BAD  sum\t3\n", CELL, {}).status == "invalid"
    )


def reader(pattern, **keys):
    spec = BenchmarkFile.model_validate({"metrics": {"x": {"pattern": pattern, **keys}}})
    return lambda text: Described.of("mine", spec).parse(text, CELL, {}).values


def test_a_size_and_a_pick_choose_the_row():
    assert reader("{size} {number}")("164 1.0\n64 2.0\n640 3.0\n") == {"x": 2}
    assert reader("t {number}", pick="last")("t 1\nt 2\n") == {"x": 2}


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-30, 1e30), st.sampled_from([".17g", ".16e", ".16E"]))
def test_a_greedy_pattern_never_gets_part_of_a_number(value, form):
    assert reader("rate.*{number}")(f"rate of 2 ranks: {value:{form}} GB/s\n") == {"x": value}


def test_ranks_and_sizes_that_a_program_cannot_use():
    def usable(name, size=64):
        benchmark = load_benchmark(name)
        return [n for n in range(1, 10) if not benchmark.unsupported(Cell(name, n, 1, 1, "", size))]

    assert usable("osu-latency") == [2]
    assert usable("multipair") == [2, 4, 6, 8]
    assert usable("npb-bt-c") == [1, 4, 9]
    assert usable("npb-cg-c") == [1, 2, 4, 8]
    assert usable("hpcg", 100) == []


def test_a_program_is_found_behind_its_link(load, tmp_path):
    real = tmp_path / "real"
    real.touch(0o755)
    (tmp_path / "solver").symlink_to(real)
    assert site_program(load("program = 'solver'"), str(tmp_path)) == real
    with pytest.raises(InputError, match="not an executable file"):
        site_program(load("program = './mine.toml'"), str(tmp_path))


def test_an_output_named_by_its_date_is_found_only_if_alone(tmp_path):
    hpcg, first = load_benchmark("hpcg"), tmp_path / "HPCG-Benchmark_3.1_a.txt"
    first.write_text("first")
    assert LaunchFolder(str(tmp_path)).raw(hpcg.output).output == "first"
    (tmp_path / "HPCG-Benchmark_3.1_b.txt").touch()
    assert LaunchFolder(str(tmp_path)).raw(hpcg.output).output == ""


@pytest.mark.parametrize(
    ("pattern", "line", "value"),
    [
        ("{number} s$", "took 1,234.5 s", None),
        ("{number} s$", "took 12:30 s", None),
        ("{number} s$", "took \u22125 s", None),
        ("took .*{number} s", "took 1'234.5 s", None),
        ("took {number}.* s", "took 1,234.5 s", None),
        ("{number} s$", "rank 1, 234.5 s", 234.5),
        ("^{size},{number},", "64,234.5,7", 234.5),
        ("^(?:rank) 0:{number}", "rank 0:1.5", 1.5),
    ],
)
def test_a_part_of_a_number_is_no_figure(load, pattern, line, value):
    mine = load("program = 'x'\n" + TIME.replace("time = {number}", pattern))
    assert mine.parse(line, CELL, {}).values.get("time") == value


def test_memory_and_time_grow_with_the_messages():
    cell = Cell("alltoall", 16, 128, 1, "explicit", 4 << 20)
    assert load_benchmark("alltoall").memory_per_node(cell, Tuning()) == 2 << 40
    assert load_benchmark("alltoall").seconds(cell) > 3 * (1 << 40) / 125e6
