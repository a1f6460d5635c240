"""The job's secret keeps out someone who sits between the ranks from the start."""

import os

import pytest

from encryption.checks import MARKER, assert_stopped

pytestmark = pytest.mark.slow

WARNING = "aesgcm: warning: the key agreement is not authenticated"
REFUSED = "failed authentication: their secret files differ, or someone between them replaced a public key"
INTERCEPTED = ("libaesgcm.so", "middle.so", "network.so")


@pytest.fixture
def secret(tmp_path):
    (file := tmp_path / "secret").write_bytes(b"\0\n" + os.urandom(30))
    return file


def test_without_a_secret_a_man_in_the_middle_reads_all_and_rank_0_warns(mpirun):
    run = mpirun("cases", "traffic", preload=INTERCEPTED)
    assert (run.status, run.output.count(WARNING), run.output.count("finished")) == (0, 1, 2), run.output
    assert [stolen.count(MARKER) > 30000 for stolen in run.files("stolen")] == [True, True]


def test_with_a_secret_he_is_stopped_before_any_message(mpirun, secret):
    run = mpirun("cases", "traffic", preload=INTERCEPTED, HPCC_STUDY_SECRET_FILE=secret, WATCH=1)
    assert_stopped(run, "the key agreement of ranks")
    assert REFUSED in run.output
    assert run.files("stolen") == run.files("frames") == []


def test_the_librarys_own_variable_comes_first_and_silences_the_warning(mpirun, secret):
    run = mpirun("cases", "traffic", AESGCM_SECRET_FILE=secret, HPCC_STUDY_SECRET_FILE="missing")
    assert (run.status, "delivered" in run.output, WARNING in run.output) == (0, True, False), run.output


def test_secrets_that_differ_in_a_late_byte_abort(mpirun, secret):
    (longer := secret.with_name("longer")).write_bytes(secret.read_bytes() + b"x")
    run = mpirun("cases", "traffic", AESGCM_SECRET_FILE=secret, last={"AESGCM_SECRET_FILE": longer})
    assert (run.status, REFUSED in run.output, "delivered" in run.output) == (1, True, False)


def test_a_rank_without_the_secret_is_not_let_in(mpirun, secret):
    assert_stopped(mpirun("cases", "traffic", last={"AESGCM_SECRET_FILE": secret}), "only one of ranks")


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("short", "holds 31 bytes. A secret needs at least 32."),
        ("missing", "cannot be read: No such file"),
        pytest.param(".", "cannot be read: Is a directory", marks=pytest.mark.long),
    ],
)
def test_a_bad_file_is_named(mpirun, tmp_path, name, problem):
    (tmp_path / "short").write_bytes(os.urandom(31))
    run = mpirun("cases", "traffic", HPCC_STUDY_SECRET_FILE=tmp_path / name)
    assert_stopped(run, f"HPCC_STUDY_SECRET_FILE names '{tmp_path / name}', which {problem}")


@pytest.mark.parametrize(("last", "readable"), [({}, True), ({"OTHER_KERNEL": 1}, False)], ids=str)
def test_a_false_claim_to_share_a_node_leaves_nothing_plain(mpirun, secret, last, readable):
    run = mpirun("cases", "traffic", AESGCM_SECRET_FILE=secret, ONE_NODE=1, WATCH=1, last=last)
    assert run.status == 0, run.output
    assert [MARKER in frames for frames in run.files("frames")] == [readable, readable]


def test_a_split_whose_ranks_were_reordered_on_the_way_aborts(mpirun, secret):
    run = mpirun("cases", "split", AESGCM_SECRET_FILE=secret, REORDER=1)
    assert_stopped(run, "a new communicator's ranks are not those that the program asked for")
