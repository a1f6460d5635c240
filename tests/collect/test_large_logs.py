"""A large log is read as a stream, and gives the values that its runs give by themselves."""

import os
import subprocess
from pathlib import Path

import pytest

from as_user import COMMAND, hpcc_study, table
from collect.test_format_files import documented_format
from collect.test_import_cases import everything
from collect.test_importing import Folder
from hpcc_study import text as reading
from hpcc_study.workloads.formats import stream
from workloads.real_hpcc import fixture

CASES = Path(__file__).with_name("cases")
CHATTER = "the coupler wrote field 17 of the ocean model to its restart file\n"


def values(folder, text, *options):
    folder.mkdir()
    (imported := Folder(folder)).add(text, *options)
    return everything(imported)


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a log of some hundred KiB go the way of a large one."""
    monkeypatch.setattr(reading, "_BLOCK_CHARACTERS", 5000)
    monkeypatch.setattr(stream, "_WHOLE_CHARACTERS", 10_000)


@pytest.mark.parametrize(
    "name", ["lammps", "hpl-netlib", "osu-allreduce", "imb-mpi1", "ior", "fio", "hpcg-nvidia", "gromacs"]
)
def test_other_lines_around_a_run_and_inside_it_change_no_value(tmp_path, small_blocks, name):
    text = (CASES / f"{name}.txt").read_text()
    expected, noise = values(tmp_path / "alone", text), CHATTER * 3000
    start, gap, rest = text.strip().rpartition("\n\n")
    inside = f"{start}\n{noise}\n{rest}\n" if gap else text
    assert expected and values(tmp_path / "among", f"{noise}{inside}{noise}") == expected
    assert max(file.stat().st_size for file in tmp_path.glob("among/*/runs/*/output.txt")) < len(noise)


def test_every_run_of_a_log_is_found_across_the_blocks(tmp_path, monkeypatch):
    texts = [
        fixture("whole"),
        fixture("whole-again"),
        *(file.read_text() for file in sorted(CASES.glob("osu-s*"))),
    ]
    log = (CHATTER * 400).join(texts)
    expected = values(tmp_path / "whole", log)
    monkeypatch.setattr(reading, "_BLOCK_CHARACTERS", 777)
    monkeypatch.setattr(stream, "_WHOLE_CHARACTERS", 5000)
    assert len(expected) > 40 and values(tmp_path / "streamed", log) == expected


def test_a_users_format_finds_its_figure_after_a_long_run(tmp_path, small_blocks):
    definition, output = documented_format()
    (file := tmp_path / "solver.toml").write_text(
        definition.replace('description = "', 'description = "A\u00a0')
    )
    banner, _, rest = output.partition("\n")
    found = values(tmp_path / "out", f"{banner}\n{CHATTER * 2000}{rest}", "--format", file)
    assert found == [("solver", "16", "", "4000", "solve_s", "12.5")]


def test_a_label_may_hold_a_no_break_space(tmp_path):
    (tmp_path / "solver.toml").write_text('label = "10\u00a0km mesh"\nprogram = "true"\nmpi = false')
    (tmp_path / "study.toml").write_text(
        'runtimes = ["native"]\n[[sweep]]\nbenchmarks = ["solver.toml"]\nppn = 1'
    )
    hpcc_study("plan", "study.toml", "--out", "out", cwd=tmp_path)
    assert [row["label"].split() for row in table(tmp_path / "out/benchmarks.csv")] == [["10", "km", "mesh"]]


def one_long_run(size):
    banner, _, rest = (CASES / "lammps.txt").read_text().partition("Loop time")
    yield banner
    for step in range(size // 60_000):
        yield "".join(f"{step * 1000 + row:9} {row / 7:24.9f} {-row / 3:24.9f}\n" for row in range(1000))
    yield f"Loop time{rest}"


def many_runs(size):
    whole = fixture("whole")
    for number in range(size // (len(whole) + 20)):
        yield whole.replace("Current time (", f"Current time ({number}").replace(
            "HPL_time=", f"HPL_time={number}"
        )


@pytest.mark.long
@pytest.mark.parametrize("texts", [one_long_run, many_runs])
def test_a_log_of_255_mib_needs_under_500_mb(tmp_path, texts):
    with (log := tmp_path / "job.log").open("w") as file:
        file.writelines(texts(255 << 20))
    assert log.stat().st_size > 254 << 20
    command = [*COMMAND, "import", log, "--runtime", "native", "--out", tmp_path / "out"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    print(f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB, {usage.ru_utime:.0f} s")
    assert status == 0 and usage.ru_maxrss * 1024 < 500e6
    assert {row["status"] for row in table(tmp_path / "out/runs.csv")} == {"ok"}
