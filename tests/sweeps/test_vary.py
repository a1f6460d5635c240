"""[sweep.vary]"""

import pytest

from as_user import LOCAL, hpcc_study, table

BENCHMARK = """
mpi = false
program = "sh"
arguments = ["-c", 'echo "code {level}$DIGIT${{APART:-0}}"']
[parameters]
level = 1
[metrics.code]
pattern = '^code {number}'
unit = "1"
better = "higher"
"""


def write(folder, vary, benchmarks='"code.toml"', runtimes='["native", "apptainer-bind"]', more=""):
    (folder / "code.toml").write_text(BENCHMARK)
    sweep = f"[[sweep]]\nbenchmarks = {benchmarks}\nppn = 1\n{more}\n[sweep.vary]\n{vary}"
    (folder / "study.toml").write_text(f"runtimes = {runtimes}\nrepetitions = 1\n{sweep}")


@pytest.mark.slow
def test_variables_flags_and_parameters_are_crossed_and_are_columns(tmp_path):
    write(tmp_path, 'level = [2, 3]\nDIGIT = [4, 5]\nflags = ["", "--env APART=6"]')
    with (tmp_path / "study.toml").open("a") as study:
        study.write('\n[[sweep]]\nbenchmarks = "hpl"\nsize = 200\nppn = 2\nvary.OMPI_MCA_btl = "self,tcp"')
    hpcc_study("sweep", "study.toml", "--out", "out", "--no-check", *LOCAL, cwd=tmp_path)
    rows = [row for row in table(tmp_path / "out/measurements.csv") if row["metric"] == "code"]
    assert (
        len({(row["level"], row["DIGIT"], row["flags"], row["runtime"]) for row in rows}) == len(rows) == 16
    )
    for row in rows:
        last = 6 if row["flags"] and row["runtime"] != "native" else 0
        assert float(row["value"]) == int(f"{row['level']}{row['DIGIT']}{last}")
    summary = table(tmp_path / "out/summary.csv")
    assert [(row["metric"], row["OMPI_MCA_btl"]) for row in summary if not row["level"]] == [
        ("HPL_Tflops", "self,tcp")
    ]
    assert sum("btl=self,tcp" in row["mpi_settings"] for row in table(tmp_path / "out/environment.csv")) == 2
    assert "code (level=2, DIGIT=5, no flags)" in (tmp_path / "out/report/report.html").read_text()
    assert '"OMPI_MCA_btl": "self,tcp"' in hpcc_study("compare", "out", "--json", cwd=tmp_path)
    assert "To run: 0 launches" in hpcc_study("plan", "out/study.toml", "--out", "out", cwd=tmp_path)


def test_a_parameter_multiplies_only_the_benchmarks_that_have_it(tmp_path):
    write(tmp_path, "level = [2, 3, 3]", '["code.toml", "syscalls"]')
    hpcc_study("plan", "study.toml", "--out", "out", cwd=tmp_path)
    found = {(row["benchmark"], row["level"]) for row in table(tmp_path / "out/plan.csv")}
    assert found == {("code+level.2", "2"), ("code+level.3", "3"), ("syscalls", "")}


@pytest.mark.parametrize(
    ("vary", "runtimes", "message"),
    [
        ("levl = [1, 2]", '["native"]', "Did you mean 'level'"),
        ("A = []", '["native"]', "the list is empty"),
        ("A = [[1]]", '["native"]', "must be a number"),
        ("OMP_NUM_THREADS = [1, 2]", '["native"]', "'threads'"),
        ("VALUE = [1, 2]", '["native"]', "column 'value'"),
        (f"A = {list(range(20))}\nB = {list(range(20))}", '["native"]', "400 combinations"),
        ('flags = ["--ipc"]', '["native"]', "has {flags}"),
        ('flags = ["--bind", "/data"]', '["apptainer-bind"]', "is no flag"),
        ('flags = ["--ipc"]', '["apptainer-bind", "docker-bind"]', "the same flags"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, vary, runtimes, message):
    write(tmp_path, vary, runtimes=runtimes)
    said = hpcc_study("plan", "study.toml", cwd=tmp_path, expect=2)
    assert message in said and "study.toml, line" in said
