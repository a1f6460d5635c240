"""Users' own programs, in Fortran, with an output file whose name is not known beforehand."""

import subprocess

import pytest

from as_user import LOCAL, hpcc_study, table, write_study

PROGRAM = """
program answer
  use {module}
  integer :: rank, status
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  if (rank == 0) then
    open(7, file='answer-today.txt')
    write(7, '(A)') 'rate = 42.5'
    close(7)
  end if
  call MPI_Finalize(status)
end program
"""

BENCHMARK = """
program = "./{module}"
output = "answer-*.txt"
size_unit = "N"
arguments = ["{{size}}"]
[metrics.rate]
pattern = 'rate = {{number}}'
label = "Rate"
unit = "{unit}"
better = "higher"
"""


def study_of(folder, **units):
    for module, unit in units.items():
        (folder / f"{module}.toml").write_text(BENCHMARK.format(module=module, unit=unit))
    return write_study(
        folder, ["native", "apptainer-bind"], benchmarks=[f"{module}.toml" for module in units]
    )


@pytest.mark.slow
def test_fortran_programs_are_recorded_and_read(tmp_path):
    for module in ("mpi", "mpi_f08"):
        (tmp_path / "answer.f90").write_text(PROGRAM.format(module=module))
        subprocess.run(["mpifort", "answer.f90", "-o", module], cwd=tmp_path, check=True)
    study = study_of(tmp_path, mpi="1/s", mpi_f08="1/s")
    hpcc_study("sweep", study, "--out", "out", "--no-check", "--no-report", *LOCAL, cwd=tmp_path)
    rows = table(tmp_path / "out/measurements.csv")
    assert [row["value"] for row in rows if row["metric"] == "rate"] == ["42.5"] * 4
    assert sum(row["metric"] == "elapsed_s" for row in rows) == 4


def test_one_metric_name_cannot_have_two_units(tmp_path):
    assert "different units" in hpcc_study(
        "plan", study_of(tmp_path, a="1/s", b="GB/s"), cwd=tmp_path, expect=2
    )


def test_memory_cannot_size_a_program_whose_needs_are_unknown(tmp_path):
    study = study_of(tmp_path, a="1/s")
    study.write_text(study.read_text().replace("size = 400", 'memory = "50%"'))
    assert "not sized by memory" in hpcc_study("plan", study, cwd=tmp_path, expect=2)


def test_doctor_finds_a_missing_program(tmp_path):
    assert "FAILED  benchmark a" in hpcc_study("doctor", study_of(tmp_path, a="1/s"), cwd=tmp_path, expect=1)


def test_near_misses_are_pointed_out(tmp_path):
    (tmp_path / "site.toml").write_text("sockets = 2")
    assert "--site" in hpcc_study("plan", "site.toml", cwd=tmp_path, expect=2)
    (tmp_path / "mine.toml").write_text('command = ["{program}"]')
    assert "write 'mine.toml'" in hpcc_study("plan", write_study(tmp_path, ["mine"]), cwd=tmp_path, expect=2)
