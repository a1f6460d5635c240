"""Fortran programs get the same results, are recorded, and send nothing in the clear."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from encryption.checks import assert_stopped, loaded_by, symbols
from encryption.test_refusals import MOVES_DATA
from outside_slurm import Study, finish, outside_slurm, toml

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def compiled(built):
    def program(interface):
        if not (file := built / f"calls-{interface}").exists():
            flags = [f"-D{interface}", "-fallow-argument-mismatch", "-w"]  # mpif.h declares no interfaces
            subprocess.run(["mpifort", *flags, "-o", file, HERE / "calls.F90"], cwd=built, check=True)
        return file

    return program


@pytest.mark.parametrize("interface", [pytest.param("HEADER", marks=pytest.mark.long), "MODULE", "F08"])
def test_results_equal_plain_mpis(mpirun, compiled, interface):
    plain = mpirun(compiled(interface), ranks=3, preload=())
    run = mpirun(compiled(interface), ranks=3, WATCH=1)
    assert (plain.status, run.status) == (0, 0), plain.output + run.output
    assert [text.endswith(b"finished\n") for text in run.files("transcript")] == [True] * 3
    assert run.files("transcript") == plain.files("transcript")
    assert sum(map(len, run.files("frames"))) > 4 << 20  # the payload went through the library


def test_fortran_has_every_call_that_c_has_and_the_program_makes_it(built):
    in_c = {name.lower() for name in symbols(built / "libaesgcm.so", "T")}
    wrapped = symbols(built / "libaesgcm.so", "T", r"mpi_\w+")
    assert wrapped == {name + suffix for name in in_c for suffix in ("_", "_f08_")}
    assert in_c <= set(re.findall(r"call (mpi_\w+)", (HERE / "calls.F90").read_text().lower()))


def test_no_fortran_name_that_moves_data_reaches_mpi(built, compiled):
    bindings = [loaded_by(compiled("F08"), stem) for stem in ("libmpi_mpifh", "libmpi_usempif08")]
    names = {name for file in bindings for name in symbols(file, "TW", r"\w+")}
    moving = {name for name in names if MOVES_DATA.match(re.sub(r"^[Pp](?=mpi)|(_f08|_f)?_*$", "", name))}
    assert {"mpi_put_", "mpi_send_f08_", "pmpi_bcast_", "MPI_SEND", "mpi_win_allocate_cptr_"} < moving
    assert moving - symbols(built / "libaesgcm.so", "TW", r"\w+") == set()


@pytest.mark.parametrize(
    ("interface", "case", "reason"),
    [
        ("MODULE", "scan", "MPI_Scan is not covered by this library"),
        ("F08", "scan", "MPI_Scan is not covered by this library"),
        ("MODULE", "profiled", "MPI_Bcast is not covered under the Fortran name"),
    ],
)
def test_an_uncovered_call_ends_the_run(mpirun, compiled, interface, case, reason):
    assert_stopped(mpirun(compiled(interface), case), reason)


@pytest.mark.parametrize(("interface", "order"), [("MODULE", 1), ("F08", -1)])
def test_the_recorder_may_come_before_or_after(mpirun, compiled, interface, order):
    run = mpirun(compiled(interface), preload=(*("libaesgcm.so", "record.so")[::order], "network.so"))
    assert run.status == 0, run.output
    assert (run.folder / "record.txt").read_text().count("\nrank\t") == 2


def test_the_wire_between_two_nodes_shows_payloads_only_without_the_library(compiled, tmp_path):
    readable = {"native": True, "native-aesgcm": False}
    benchmark = {"program": str(compiled("MODULE")), "arguments": ["marked"], "passed": "^finished$"}
    (tmp_path / "calls.toml").write_text(toml(benchmark))
    with outside_slurm(2) as slurm:
        study = Study(slurm, tmp_path)
        study.keys |= {"runtimes": list(readable), "control": False, "repetitions": 1}
        study.cells = {"benchmarks": ["calls.toml"], "nodes": 2, "ppn": 1, "threads": 1}
        study.site["env.OMPI_MCA_mpi_yield_when_idle"] = "1"  # the nodes share their cores
        capture = slurm.start(sys.executable, HERE.parent / "networks/capture.py", stdin=subprocess.PIPE)
        assert capture.stdout.readline() == "ready\n"
        study.sweep()
        frames = json.loads(finish(capture).stdout)
    for row in study.assert_complete(2):
        launch = (study.results / "runs" / row["run_id"] / "launch.txt").read_text()
        began, lasted = (int(re.search(rf"{key}\t(\d+)", launch)[1]) for key in ("started_us", "wall_us"))
        seen = [(size, marked) for time, size, marked in frames if began <= time <= began + lasted]
        assert sum(size for size, _ in seen) > 400_000, "the capture missed the messages"
        assert any(marked for _, marked in seen) == readable[row["runtime"]], row["runtime"]
