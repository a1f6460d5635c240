import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.workloads.hpcc import sizes
from workloads.real_hpcc import BENCHMARKS, cell_of

GIB = 1 << 30
PUBLISHED = {
    "hpl": (25, 200_000, [2, 4, 8, 16]),
    "stream": (1, 60_000, range(2, 17, 2)),
    "ptrans": (40, 600_000, [2, 4, 6, 8, 16]),
    "randomaccess": (40, 600_000, range(2, 17, 2)),
    "fft": (40, 600_000, [2, 4, 6, 8, 16]),
    "beff": (40, 600_000, [2, 4, 6, 8, 16]),
}


def large(name, ppn):
    return Cell(name, 40, ppn, 1, "explicit", 600_000)


@pytest.mark.parametrize(("ranks", "grid"), [(1, (1, 1)), (7, (1, 7)), (50, (5, 10)), (240, (15, 16))])
def test_the_grid_is_as_square_as_possible(ranks, grid):
    assert BENCHMARKS["hpl"].grid(cell_of("hpl", ranks)) == grid


def test_published_sizes():
    for ppn in (2, 4, 8, 16):
        assert BENCHMARKS["ptrans"].derived(large("ptrans", ppn)) == "matrix of order 300,000"
        assert BENCHMARKS["randomaccess"].derived(large("randomaccess", ppn)) == "table of 2^38 words"
        assert BENCHMARKS["fft"].derived(large("fft", ppn)).startswith("length 2^35 ")
    assert BENCHMARKS["fft"].derived(large("fft", 6)) == "length 2^34 on 128 of 240 ranks"


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_cells_fit_in_64_gib(name):
    nodes, n, ppns = PUBLISHED[name]
    for cell in (Cell(name, nodes, ppn, 1, "explicit", n) for ppn in ppns):
        assert BENCHMARKS[name].memory_per_node(cell, Tuning(nb=1000)) < 57 * GIB
        assert BENCHMARKS[name].unsupported(cell) == ""
        assert 30 < BENCHMARKS[name].seconds(cell) < 24 * 3600


def test_hpl_does_not_fit_at_the_others_size():
    assert BENCHMARKS["hpl"].memory_per_node(large("hpl", 2), Tuning(nb=1000)) > 64 * GIB


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(list(BENCHMARKS)),
    st.integers(1, 700),
    st.integers(1, 2**31),
    st.integers(1, 10**5),
    st.integers(1, 1000),
)
def test_memory_never_falls_as_n_grows(name, ranks, n, more, nb):
    small, big = (
        BENCHMARKS[name].memory_per_node(cell_of(name, ranks, x), Tuning(nb)) for x in (n, n + more)
    )
    assert small <= big


@pytest.mark.parametrize("name", ["hpl", "stream", "ptrans", "randomaccess", "fft"])
def test_sizes_that_measure_nothing(name):
    assert "too small" in BENCHMARKS[name].unsupported(cell_of(name, 4, 20))
    assert BENCHMARKS[name].unsupported(cell_of(name, 4, 130)) == ""
    assert "no N above" in BENCHMARKS[name].unsupported(cell_of(name, 4, 2**31))


def test_beff_needs_two_ranks():
    assert "one rank" in BENCHMARKS["beff"].unsupported(cell_of("beff", 1))
    assert BENCHMARKS["beff"].unsupported(cell_of("beff", 2)) == ""


@pytest.mark.parametrize("nodes", [1, 3, 40])
def test_stream_in_cache_names_a_size_that_is_not(nodes):
    cell, stream = Cell("stream", nodes, 6, 1, "explicit", 1000), BENCHMARKS["stream"]
    (caution,) = stream.cautions(cell, 40 << 20)
    enough = int(re.search(r"at least ([\d,]+)", caution)[1].replace(",", ""))
    assert stream.cautions(cell._replace(size=enough), 40 << 20) == []
    assert stream.cautions(cell._replace(size=enough - 2), 40 << 20) != []
    assert stream.cautions(cell, 0) == []


def test_32_bit_lengths():
    assert sizes.stream_length(80_000, 1) == 2_133_333_333
    assert sizes.stream_length(81_000, 1) == 2**30
    assert "2^30" in BENCHMARKS["stream"].cautions(cell_of("stream", 1, 81_000), 0)[0]
    assert BENCHMARKS["fft"].cautions(cell_of("fft", 1, 92_681), 0) == []
    assert "32-bit" in BENCHMARKS["fft"].cautions(cell_of("fft", 1, 92_682), 0)[0]


def test_fft_on_a_subset():
    assert "16 of 24 ranks" in BENCHMARKS["fft"].cautions(cell_of("fft", 24, 9000), 0)[0]
