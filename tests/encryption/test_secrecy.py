"""What leaves a rank, and what happens when it is spoilt on the way."""

import pytest

from encryption.checks import MARKER

pytestmark = pytest.mark.slow

FAILED = "aesgcm: a chunk from rank 0 failed authentication"


def encryptions(run):
    return [tuple(line.split()) for file in run.files("nonces") for line in file.decode().splitlines()]


@pytest.mark.parametrize(
    ("settings", "readable"),
    [({}, False), ({"ONE_NODE": 1}, True), ({"ONE_NODE": 1, "AESGCM_WITHIN_NODE": "encrypt"}, False)],
    ids=str,
)
def test_only_frames_within_a_node_are_readable(mpirun, settings, readable):
    run = mpirun("cases", "traffic", WATCH=1, **settings)
    assert run.status == 0, run.output
    assert sum(map(len, run.files("frames"))) > 2 << 20  # all the payload went this way
    assert [MARKER in frames for frames in run.files("frames")] == [readable, readable]


@pytest.mark.parametrize(("bits", "threads"), [("128", 0), ("256", 3)])
def test_no_nonce_repeats_under_a_key(mpirun, bits, threads):
    run = mpirun(
        "messages", ranks=3, WATCH=1, AESGCM_BITS=bits, AESGCM_THREADS=threads, AESGCM_WITHIN_NODE="encrypt"
    )
    assert run.status == 0, run.output
    used = encryptions(run)
    assert len({(key, nonce) for _, key, nonce, _ in used}) == len(used) > 1000
    assert any(thread == "helper" for *_, thread in used) == (threads > 1)
    assert {size for size, *_ in used} == {bits}
    assert len({key for _, key, *_ in used}) == 3 * 3  # one for each sender and receiver


def test_each_launch_has_its_own_keys(mpirun):
    first, second = (
        {key for _, key, *_ in encryptions(mpirun("cases", "traffic", WATCH=1))} for _ in range(2)
    )
    assert len(first) == len(second) == 2
    assert first.isdisjoint(second)


@pytest.mark.parametrize(
    "damage", ["header", "body", "tag", "forged", "cut", "stub", "repeated", "dropped", "swapped"]
)
def test_a_spoilt_chunk_aborts_before_delivery(mpirun, damage):
    run = mpirun("cases", "traffic", DAMAGE=damage, AESGCM_BITS=128 if len(damage) % 2 else 256)
    assert run.status == 1
    assert FAILED in run.output
    assert "delivered" not in run.output


@pytest.mark.parametrize("damage", ["body", pytest.param("swapped", marks=pytest.mark.long)])
def test_helper_threads_let_no_spoilt_chunk_through(mpirun, damage):
    run = mpirun("cases", "traffic", DAMAGE=damage, AESGCM_THREADS=4)
    assert (run.status, FAILED in run.output, "delivered" in run.output) == (1, True, False)


def test_the_same_run_unspoilt_is_delivered(mpirun):
    run = mpirun("cases", "traffic", DAMAGE="none")
    assert (run.status, "delivered" in run.output) == (0, True)


def test_a_chunk_cannot_pass_for_one_from_the_same_node(mpirun):
    run = mpirun("cases", "traffic", DAMAGE="forged", ONE_NODE=1)
    assert (run.status, FAILED in run.output) == (1, True)
