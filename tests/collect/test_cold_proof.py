"""A cold start counts only with proof that it was cold."""

from types import SimpleNamespace

import pytest

from hpcc_study.collect.cold_start import why_not_cold
from hpcc_study.job.plan import ColdStart

FILE = ColdStart("/cache/image.sif", "", counts_run=False, image="{source}")
REGISTRY = FILE._replace(layer_bytes=1000)
ONCE = REGISTRY._replace(on_first_node=["pull"])
BARE = ColdStart("/cache/added", "/cache/added", counts_run=False)


def reason(plan, *counts, more=""):
    """Each node has its cached bytes before and after, and the bytes that it pulled."""
    spec = SimpleNamespace(start=SimpleNamespace(cold_start=plan._asdict()), cell=SimpleNamespace(nodes=2))
    rows = ("\t".join(map(str, ("cold", node, *row))) + "\n" for node, row in enumerate(counts, 1))
    return why_not_cold(spec, "".join(rows) + more)


@pytest.mark.parametrize(
    ("plan", "second"), [(FILE, (0, 1, 0)), (REGISTRY, (0, 1, 1000)), (ONCE, (0, 0, 0)), (BARE, (0, 0, 0))]
)
def test_nothing_was_cached_and_each_node_fetched_what_it_had_to(plan, second):
    assert reason(plan, (0, 4096, 1200), second) == ""


@pytest.mark.parametrize(
    ("plan", "second", "said"),
    [
        (FILE, (4096, 8192, 0), "node 2 still had 4,096 bytes"),
        (ONCE, (4096, 4096, 0), "node 2 still had 4,096 bytes"),
        (FILE, (0, 0, 0), "node 2 read nothing of /cache/image.sif"),
        (BARE._replace(counts_run=True), (0, 0, 0), "node 2 read nothing of /cache/added"),
        (REGISTRY, (0, 1, 999), "node 2 pulled only 999 of the image's 1,000 bytes"),
        (FILE, (0, "x", 0), "counts are missing"),
    ],
)
def test_one_node_that_was_not_cold_is_enough(plan, second, said):
    assert said in reason(plan, (0, 4096, 1200), second)


def test_a_file_system_with_a_cache_of_its_own_proves_nothing():
    assert "a cache of its own" in reason(FILE, (0, 1, 0), (0, 1, 0), more="cold_unseen\n")
