"""Where the records of a user's MPI program go, when each node has a folder of its own for them."""

import subprocess

import pytest

from native.nodes import programs
from workloads import real_programs

pytestmark = pytest.mark.slow

PROGRAM = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }"


def test_the_timer_leaves_the_record_to_the_recorder_on_every_node(tmp_path):
    subprocess.run(["mpicc", "-xc", "-", "-o", tmp_path / "program"], input=PROGRAM, text=True, check=True)
    for name in ("work", "node0", "node1"):
        (tmp_path / name).mkdir()
    on_own_node = 'HPCC_STUDY_RANK=$PMIX_RANK HPCC_STUDY_RECORDS=$0$PMIX_RANK exec env "$@"'
    timed = [f"HPCC_STUDY_RECORDER={real_programs.programs()}", programs() / "timer", tmp_path / "program"]
    done = real_programs.run(tmp_path / "work", 2, "bash", "-c", on_own_node, tmp_path / "node", *timed)
    assert done.returncode == 0, done.stderr
    written = {str(file.relative_to(tmp_path)): file.read_text()[:8] for file in tmp_path.glob("*/*")}
    assert written == {"node0/record.txt": "world\t2\n", "node1/record.txt": ""}
