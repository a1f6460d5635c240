"""An output gets the same status, values and warnings from a sweep as from `import`."""

import random
import re
from pathlib import Path

import pytest

from hpcc_study.model.cell import Cell
from hpcc_study.workloads.catalog import load_benchmark
from hpcc_study.workloads.formats.catalog import format_in, shipped_format
from hpcc_study.workloads.hpcc.judge import METRICS
from workloads.real_hpcc import BENCHMARKS, cell_of, fixture

CASES = Path(__file__).parent / "cases"
SAMPLES = Path(__file__).parents[3] / "shared/samples"
ODD_VALUES = ["0", "0.00", "-1", "-2.5", "nan", "inf", "1,5", "x", "", "7.25"]

# A shipped benchmark, an output of its program, and the size that is taken from it
OUTPUTS = [
    ("osu-latency", SAMPLES / "osu/osu-01.txt", 8),
    ("osu-bw", SAMPLES / "osu/osu-02.txt", 8),
    ("osu-alltoall", SAMPLES / "osu/osu-04.txt", 8),
    ("osu-mbw-mr", CASES / "osu-mbw-mr.txt", 8),
    ("imb-pingpong", CASES / "imb-mpi1.txt", 8),
    ("npb-ft-c", SAMPLES / "npb/npb-01.txt", 0),
    ("hpcg", SAMPLES / "hpcg/hpcg-01.txt", 0),
    ("io500", SAMPLES / "io500/io500-01.txt", 0),
    ("xhpl", CASES / "hpl-netlib.txt", 0),
    ("ior", CASES / "ior.txt", 0),
    ("mdtest", CASES / "mdtest.txt", 0),
    ("lammps", CASES / "lammps.txt", 0),
]


def damaged(text, lines, count=30):
    """The text, and copies that are cut, lack a line, or have an odd value on one of `lines`."""
    chance, every = random.Random(22), text.splitlines(keepends=True)
    yield text
    for _ in range(count // 3):
        yield "".join(every[: chance.randrange(len(every))])
        yield text.replace(chance.choice(every), "", 1)
        line = chance.choice(lines)
        number = chance.choice(list(re.finditer(r"[0-9]+\.[0-9]+(?:e[-+][0-9]+)?", line)))
        yield text.replace(line, line[: number.start()] + chance.choice(ODD_VALUES) + line[number.end() :])


def lines_with(text, values):
    def holds_one(line):
        numbers = re.findall(r"[0-9]+\.[0-9]+(?:e[-+][0-9]+)?", line)
        return any(float(number) in values for number in numbers)

    return list(filter(holds_one, text.splitlines(keepends=True)))


@pytest.mark.parametrize(("name", "path", "size"), OUTPUTS, ids=[each[0] for each in OUTPUTS])
def test_a_shipped_benchmark_and_its_format(name, path, size):
    benchmark = load_benchmark(name)
    format = shipped_format(benchmark.spec.format)
    text = format.split(path.read_text(), "")[0].text
    whole = format.read(text)
    cell = Cell(name, 1, whole.ranks or 2, 1, "explicit", size or whole.size or 0)
    sound = benchmark.parse(text, cell, {})
    assert (sound.status, set(sound.values)) == ("ok", set(benchmark.spec.metrics)), sound.reason

    # `passed` compares a launch with its plan, which an imported run does not have.
    unplanned = benchmark.of(name, benchmark.spec.model_copy(update={"passed": []}))
    for each in damaged(text, lines_with(text, sound.values.values())):
        swept = unplanned.parse(each, cell, {})
        readings = [format.read(piece.text) for piece in format.split(each, "")]
        status = readings[0].status if readings else "invalid"
        results = readings[0].results if status == "ok" else []
        values = next((result.values for result in results if not size or result.size == size), {})
        if status == "ok" and benchmark.headline not in values:  # The import holds nothing for this cell.
            status, values = "invalid", {}
        assert swept.status == status
        assert swept.values == {key: values[key] for key in benchmark.spec.metrics if key in values}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_hpcc(name):
    text, benchmark = fixture(name), BENCHMARKS[name]
    lines = [line for line in text.splitlines(keepends=True) if line.startswith(METRICS[name])]
    statuses = set()
    for each in damaged(text, lines, 60):
        swept, imported = benchmark.parse(each, cell_of(name), {}), shipped_format("hpcc").read(each)
        values = imported.results[0].values if imported.status == "ok" else {}
        assert (swept.status, swept.values) == (imported.status, values)
        assert swept.status != "ok" or swept.warned == imported.warnings
        statuses.add(swept.status)
    assert statuses == {"ok", "invalid", "incomplete"}


METRIC = 'pattern = \'^{0} {{number}}\'\nunit = "s"\nbetter = "lower"\n'
CHECKS = "passed = '^checked'\nfailed = '^wrong'\nheadline = 'solve'\n"


@pytest.mark.parametrize("metric", ["solve", "setup"])
@pytest.mark.parametrize("printed", [*ODD_VALUES, "2\nwrong", "2\nsolve 3"])
def test_a_users_benchmark_file_and_format_file(tmp_path, metric, printed):
    own, format = tmp_path / "own.toml", tmp_path / "mine.toml"
    names = ("setup", "solve")
    own.write_text(f"program = 'x'\n{CHECKS}" + "".join(f"[metrics.{n}]\n{METRIC.format(n)}" for n in names))
    format.write_text(
        f"description = 'x'\nbanner = '^mine'\nend = '^done'\nbenchmark = 'mine'\n{CHECKS}"
        + "".join(f"[[metric]]\nname = '{n}'\n{METRIC.format(n)}" for n in names)
    )
    text = "mine\nsetup 2\nsolve 2\nchecked\ndone\n".replace(f"{metric} 2", f"{metric} {printed}")
    swept = load_benchmark(str(own)).parse(text, Cell("own", 1, 1, 1, "explicit", 0), {})
    imported = format_in(format).read(text)
    values = imported.results[0].values if imported.results else {}
    assert (swept.status, swept.reason, swept.values) == (imported.status, imported.reason, values)
    assert swept.warned == imported.warnings


def test_a_benchmarks_size_and_names_may_differ_from_its_formats():
    text = shipped_format("ior").split((CASES / "ior.txt").read_text(), "")[0].text
    imported = shipped_format("ior").read(text)
    cell = Cell("ior-easy", 1, imported.ranks, 1, "explicit", 128 * imported.size)
    write, read = (imported.results[0].values[f"IOR_{way}_MiBs"] for way in ("write", "read"))
    values = load_benchmark("ior-easy").parse(text, cell, {}).values
    assert values == {"IOR_write_MiBs": write, "IOR_cached_read_MiBs": read}


def test_a_table_of_another_size_gives_no_value():
    cell = Cell("osu-latency", 1, 2, 1, "explicit", 64)
    outcome = load_benchmark("osu-latency").parse(
        "# OSU MPI Latency Test v7.0\n# Size Latency (us)\n0 1.15\n", cell, {}
    )
    assert (outcome.status, outcome.reason) == ("invalid", "it has no result for the size 64")


def test_a_file_that_extends_a_shipped_one_may_read_several_runs_itself(tmp_path):
    (own := tmp_path / "own.toml").write_text(
        "extend = 'lammps'\n[metrics.first_s]\npattern = '^Loop time of {number}'\npick = 'first'\n"
        "unit = 's'\nbetter = 'lower'\n"
    )
    text = (CASES / "lammps.txt").read_text()
    cell = Cell("own", 1, shipped_format("lammps").read(text).ranks, 1, "explicit", 0)
    assert load_benchmark(str(own)).parse(text * 2, cell, {}).status == "ok"
    assert load_benchmark(str(own)).parse(text + "ERROR: lost atoms\n", cell, {}).status == "invalid"
    assert "2 runs" in load_benchmark("lammps").parse(text * 2, cell, {}).reason
    assert 'format = ""' in load_benchmark(str(own)).parse("Loop time of 3\n", cell, {}).reason
