"""A program gets from the library just what it gets from plain MPI."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from hpcc_study.workloads.tables import shipped_metrics

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def plain(mpirun):
    @cache
    def transcripts(program, ranks):
        run = mpirun(program, ranks=ranks, preload=())
        assert run.status == 0, run.output
        return run.files("transcript")

    return transcripts


@pytest.mark.parametrize(
    ("program", "ranks", "settings"),
    [
        ("messages", 3, {"btl": "tcp"}),
        ("messages", 3, {"AESGCM_BITS": 128, "AESGCM_CHUNK_BYTES": 1024}),
        ("messages", 3, {"AESGCM_WITHIN_NODE": "encrypt", "AESGCM_CHUNK_BYTES": 300000}),
        ("messages", 3, {"btl": "tcp", "AESGCM_THREADS": 2}),
        pytest.param(
            "messages", 3, {"AESGCM_THREADS": 5, "AESGCM_CHUNK_BYTES": 1024}, marks=pytest.mark.long
        ),
        pytest.param("collectives", 4, {"AESGCM_THREADS": 3}, marks=pytest.mark.long),
        ("collectives", 2, {"btl": "tcp"}),
        ("collectives", 4, {"AESGCM_BITS": 128}),
        ("collectives", 7, {}),
    ],
    ids=str,
)
def test_results_equal_plain_mpis(mpirun, plain, program, ranks, settings):
    run = mpirun(program, ranks=ranks, **settings)
    assert run.status == 0, run.output
    assert len(run.files("transcript")) == ranks
    for got, expected in zip(run.files("transcript"), plain(program, ranks), strict=True):
        assert got.endswith(b"finished\n")
        assert got.splitlines() == expected.splitlines()


def test_the_programs_make_every_covered_call(built):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", built / "libaesgcm.so"], text=True)
    sources = "".join(file.read_text() for file in Path(__file__).parent.glob("*.[ch]"))
    covered = set(re.findall(r" T (MPI_\w+)", symbols))
    assert "MPI_Send" in covered
    assert covered <= set(re.findall(r"\bMPI_\w+", sources))


@pytest.mark.parametrize("preload", [(), ("libaesgcm.so", "network.so")], ids=["plain", "encrypted"])
def test_a_send_below_the_eager_limit_needs_no_receive(mpirun, preload):
    assert mpirun("cases", "both-send-first", btl="tcp", preload=preload).status == 0


def test_concurrent_threads_are_not_offered(mpirun):
    assert mpirun("cases", "threads").output.count("serialized 1") == 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_recorder_may_come_before_or_after(mpirun, order):
    run = mpirun("cases", "traffic", preload=(*("libaesgcm.so", "record.so")[::order], "network.so"))
    assert run.status == 0, run.output
    assert (run.folder / "record.txt").read_text().count("\nrank\t") == 2


def test_the_ciphers_speed_is_written_only_within_a_study(mpirun):
    assert not list(mpirun("cases", "traffic").folder.iterdir())
    run = mpirun("cases", "traffic", HPCC_STUDY_TMP="set")
    assert [file.name for file in run.folder.iterdir()] == ["extra.txt"]
    rows = [line.split("\t") for line in (run.folder / "extra.txt").read_text().splitlines()]
    rates = {name: float(value) for kind, name, value in rows if kind == "metric"}
    assert list(rates) == [name for name in shipped_metrics() if name.startswith("cipher_GBs")]
    assert 0 < rates["cipher_GBs_4B"] < rates["cipher_GBs_16384B"] and rates["cipher_GBs"] > 0
