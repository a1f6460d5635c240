"""What a record must show to prove that its launch ran in the image."""

import pytest

from hpcc_study.collect.inside import why_outside
from hpcc_study.collect.record import parse_record
from hpcc_study.model.inside import Inside

IMAGE = Inside(witnesses={"/usr/b": "2:bb", "/opt/a": "1:aa"})
GOOD = "8:2\t40:1\t1:aa\t2:bb"


def record(*roots):
    """That of a program without MPI, with a process for each root line."""
    start = "status\t0\nelapsed_s\t1\nrank\tn\tn\t0\t0\t1\t0\n"
    return parse_record([start + (root and f"root\t{root}\n") + "mpi\t\nend\n" for root in roots], None)


@pytest.mark.parametrize(
    ("expected", "root"),
    [
        (IMAGE, GOOD),
        (IMAGE, "8:2\t40:1\t-+\t2:bb"),  # The site mounts its own /opt.
        (IMAGE, "8:2\t40:1\t1:aa+\t2:bb+"),  # The tool makes the root of mounts.
        (Inside(), "8:2\t40:1"),
        (Inside(False, IMAGE.witnesses), "40:1\t40:1\t1:aa\t2:bb"),  # a pod
        (None, ""),
    ],
)
def test_proofs(expected, root):
    assert why_outside(expected, record(root)) == ""


@pytest.mark.parametrize(
    ("root", "reason"),
    [
        ("8:2\t8:2\t1:aa\t2:bb", "rank 1 ran on bare metal"),
        ("8:2\t40:1\t-\t2:bb", "rank 1 ran in another image than its own: the image's /opt/a is missing"),
        ("8:2\t40:1\t1:aa\t2:bc", "/usr/b has other contents"),
        ("8:2\t40:1\t-+\t3:cc+", "another image"),
        ("?\t40:1", "must pass on the variables"),
        ("", "Build the image again"),
    ],
)
def test_one_rank_without_proof_is_enough(root, reason):
    assert reason in why_outside(IMAGE, record(GOOD, root))
