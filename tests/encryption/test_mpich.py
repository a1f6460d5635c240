"""The library under MPICH, whose handles are numbers and whose Fortran bindings it does not wrap."""

import os
import subprocess

import pytest

from encryption.checks import MARKER, assert_stopped, loaded_by, symbols
from encryption.conftest import HERE, Run
from encryption.test_refusals import MOVES_DATA
from hpcc_study.resources import DEFINITIONS

pytestmark = pytest.mark.slow

PRELOAD = ("libaesgcm.so", "network.so")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aesgcm-mpich")
    build = ["bash", DEFINITIONS / "libraries/aesgcm/build.sh", folder]
    subprocess.run(build, env=os.environ | {"MPICC": "mpicc.mpich", "CFLAGS": "-O1"}, check=True)
    for name in ("messages", "collectives", "cases", "network.so"):
        kind = ["-shared", "-fPIC", "-lcrypto"] if name.endswith(".so") else []
        source = HERE / f"{name.removesuffix('.so')}.c"
        subprocess.run(["mpicc.mpich", "-w", "-o", folder / name, source, *kind, "-ldl"], check=True)
    return folder


@pytest.fixture(scope="module")
def mpirun(built, tmp_path_factory):
    def run(program, *arguments, ranks=2, preload=PRELOAD, **settings):
        folder = tmp_path_factory.mktemp("run")
        settings["LD_PRELOAD"] = ":".join(str(built / name) for name in preload)
        variables = [f"{name}={value}" for name, value in settings.items()]
        command = ["mpirun.mpich", "-n", str(ranks), "env", *variables, built / program, *arguments]
        env = os.environ | {"UCX_TLS": "self,sm", "MPIEXEC_TIMEOUT": "240"}
        env["MPIR_CVAR_DEVICE_COLLECTIVES"] = "none"  # In version 4.0, its own reduction in place crashes.
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        return Run(done.returncode, done.stdout + done.stderr, folder)

    return run


# MPICH's ranks spin while they wait, so more ranks than cores take long.
@pytest.mark.parametrize(
    ("program", "ranks"), [pytest.param("messages", 3, marks=pytest.mark.long), ("collectives", 2)]
)
def test_results_equal_plain_mpichs(mpirun, program, ranks):
    plain, run = mpirun(program, ranks=ranks, preload=()), mpirun(program, ranks=ranks)
    assert (plain.status, run.status) == (0, 0), plain.output + run.output
    assert [text.endswith(b"finished\n") for text in run.files("transcript")] == [True] * ranks
    for got, expected in zip(run.files("transcript"), plain.files("transcript"), strict=True):
        assert got.splitlines() == expected.splitlines()


def test_frames_are_unreadable_and_a_spoilt_one_aborts(mpirun):
    run = mpirun("cases", "traffic", WATCH=1)
    assert run.status == 0 and sum(map(len, run.files("frames"))) > 2 << 20, run.output
    assert [MARKER in frames for frames in run.files("frames")] == [False, False]
    spoilt = mpirun("cases", "traffic", DAMAGE="body")
    assert spoilt.status != 0 and "delivered" not in spoilt.output


def test_no_call_that_moves_data_reaches_mpich(built):
    library = built / "libaesgcm.so"
    moving = set(filter(MOVES_DATA.match, symbols(loaded_by(library, "libmpich"), "TW")))
    assert {"MPI_Send_c", "MPI_Isendrecv", "MPI_Bcast_init", "MPI_File_write_all"} < moving
    assert moving - symbols(library, "TW") == set()


def test_fortran_is_refused_before_it_starts(built, tmp_path):
    (tmp_path / "main.f90").write_text("use mpi\ncall mpi_init(i)\nprint *, 'finished'\nend\n")
    subprocess.run(["mpifort.mpich", "main.f90"], cwd=tmp_path, check=True)
    env = os.environ | {"LD_PRELOAD": str(built / "libaesgcm.so")}
    done = subprocess.run([tmp_path / "a.out"], env=env, capture_output=True, text=True)
    assert_stopped(
        Run(done.returncode, done.stdout + done.stderr, tmp_path), "Fortran is covered only with Open MPI"
    )
