import re

import pytest

from plan.desk import site, study, sweep

MEMORY = 64 << 30
GROWING = ["hpl", "stream", "ptrans", "randomaccess", "fft"]


def fullest(summary):
    return max(cell["memory_per_node_bytes"] for cell in summary["cells"])


@pytest.mark.parametrize("nodes", [1, 3, 40])
@pytest.mark.parametrize("benchmark", GROWING)
def test_a_share_of_memory_gives_the_largest_size_within_it(desk, benchmark, nodes):
    shape = {"benchmarks": [benchmark], "nodes": nodes, "ppn": [2, 8, 16]}
    summary = desk.summary(study(sweep(**shape, size=None, memory="70%")))
    (size,) = {cell["size"] for cell in summary["cells"]}
    larger = desk.summary(study(sweep(**shape, size=int(size * 1.011))), site(memory="1TiB"))
    assert fullest(summary) <= 0.7 * MEMORY < fullest(larger)


def test_hpl_is_close_to_the_rule_of_thumb(desk):
    (cell,) = desk.summary(study(sweep(nodes=4, size=None, memory="70%")))["cells"]
    assert 0.67 < 8 * cell["size"] ** 2 / (4 * MEMORY) < 0.7


def test_a_benchmark_that_does_not_grow_gets_a_small_size(desk):
    (cell,) = desk.summary(study(sweep(benchmarks=["beff"], size=None, memory="70%")))["cells"]
    assert cell["size"] == 1000


@pytest.mark.parametrize("benchmark", GROWING)
def test_the_size_that_a_refusal_names_fits_the_whole_sweep(desk, benchmark):
    shape = {"benchmarks": [benchmark], "nodes": [8, 2], "ppn": [2, 4, 16]}
    size = int(re.search(r"fits is (\d+)", desk.refusal(study(sweep(**shape, size=900_000))))[1])
    assert f"fits is {size}." in desk.refusal(study(sweep(**shape, size=size + 1)))
    assert fullest(desk.summary(study(sweep(**shape, size=size)))) <= MEMORY


@pytest.mark.parametrize(("benchmark", "derived"), [("fft", "length 2^30"), ("stream", "arrays of 2,1")])
def test_a_share_of_memory_stops_at_the_programs_limits(desk, benchmark, derived):
    summary = desk.summary(study(sweep(benchmarks=[benchmark], size=None, memory="70%")), site(memory="2TiB"))
    (warning,) = summary["warnings"]
    assert "fills less" in warning
    assert summary["cells"][0]["derived"].startswith(derived)


def test_no_size_fits(desk):
    assert "No size fits" in desk.refusal(study(sweep(ppn=32)), site(memory="512MiB"))


@pytest.mark.parametrize(
    ("keys", "site_keys", "expected"),
    [
        ({"size": 90_000}, {}, "over 90% of a node's memory"),
        ({}, {"memory": None}, "no size was checked"),
        ({"benchmarks": ["stream"]}, {}, "fit in cache"),
        ({"benchmarks": ["stream"], "size": 20_000}, {"cpu_cache": "1GiB"}, "fit in cache"),
        ({"benchmarks": ["fft"], "size": 140_000}, {"memory": "1TiB"}, "32-bit"),
    ],
)
def test_warnings(desk, keys, site_keys, expected):
    (warning,) = desk.summary(study(sweep(**keys)), site(**site_keys))["warnings"]
    assert expected in warning


def test_a_share_of_unknown_memory_is_refused(desk):
    assert "Set 'memory' in the site" in desk.refusal(
        study(sweep(size=None, memory="70%")), site(memory=None)
    )
