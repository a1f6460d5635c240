"""What the library cannot encrypt, it stops, and says why."""

import os
import re
import subprocess

import pytest

from encryption.checks import assert_stopped, loaded_by, symbols

pytestmark = pytest.mark.slow

# Told from MPI's own declarations, and not from the library's list: these move data or make handles that do.
MOVES_DATA = re.compile(
    r"MPIX?_(I?[bsr]?send|I?m?recv|I?m?probe|I?barrier|I?bcast|I?(neighbor_)?all(gather|toall|reduce)|I?gather"
    r"|I?scatter|I?reduce(?!_local)|I?(ex)?scan|Start|R?put$|R?get(_accumulate)?$|R?accumulate|Fetch_and_op"
    r"|Compare_and_swap|Win_(create(_dynamic)?$|allocate)|File_(open|i?read|i?write)|Intercomm_"
    r"|Comm_(spawn|accept|connect|join|i?dup|split|create(_group)?$)|(Cart|Graph|Dist_graph)_create|Publish)",
    re.IGNORECASE,
)


def test_every_call_that_moves_data_is_covered_or_aborts_by_name(built):
    library = built / "libaesgcm.so"
    libmpi = loaded_by(library, "libmpi")
    moving = set(filter(MOVES_DATA.match, symbols(libmpi, "TW")))
    uncovered = sorted(moving - symbols(library, "T"))
    assert {"MPI_Put", "MPI_Neighbor_alltoallw", "MPI_Mrecv", "MPI_File_write_all"} < set(uncovered)

    env = os.environ | {"LD_PRELOAD": str(library)}
    done = subprocess.run([built / "cases", "call-each", *uncovered], env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == [f"{name} {1 << 8}" for name in uncovered]
    assert re.findall(r"aesgcm: (\w+) is not covered", done.stderr) == uncovered


@pytest.mark.parametrize(
    "call", ["Scan", "Ibcast", "Send_init", "Win_create", "File_open", "Improbe", "Comm_spawn"]
)
def test_an_uncovered_call_ends_the_run(mpirun, call):
    assert_stopped(mpirun("cases", f"MPI_{call}"), f"MPI_{call} is not covered")


@pytest.mark.parametrize(
    ("program", "case", "reason"),
    [
        ("cases", "late-shmem", "OpenSHMEM would send data in the clear"),
        ("cases", "own-init", "MPI was started without this library's MPI_Init"),
        ("cases", "own-communicator", "a communicator was made without this library"),
        ("cases", "truncate", "MPI_ERR_TRUNCATE"),
        ("cases", "no-such-rank", "a send to rank 2, in a communicator of 2"),
    ],
)
def test_bypasses_and_errors_end_the_run(mpirun, program, case, reason):
    assert_stopped(mpirun(program, case), reason)


def test_a_library_that_wraps_sends_first_is_refused(mpirun, built, tmp_path):
    other = tmp_path / "other.so"
    other.write_bytes((built / "libaesgcm.so").read_bytes())
    assert_stopped(mpirun("cases", "traffic", preload=(other, "libaesgcm.so")), "MPI_Send would send data")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AESGCM_BITS", "192"),
        ("AESGCM_WITHIN_NODE", "yes"),
        ("AESGCM_CHUNK_BYTES", "64k"),
        ("AESGCM_CHUNK_BYTES", "0"),
        ("AESGCM_THREADS", "65"),
        ("AESGCM_LIBRARY", "wolfssl"),
    ],
)
def test_a_bad_setting_is_named(mpirun, name, value):
    assert_stopped(mpirun("cases", "traffic", **{name: value}), f"{name} is '{value}'. Set it to")
