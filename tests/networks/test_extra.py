"""extra.txt: added metrics, and the counters that show which way MPI's traffic went."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.collect.extra import add_metrics, off_network
from hpcc_study.model.cell import Cell
from hpcc_study.model.outcome import Outcome
from hpcc_study.workloads.catalog import load_benchmark

PINGPONG_CELL = Cell("pingpong", 2, 1, 1, "explicit", 65536)


@pytest.fixture(scope="module")
def pingpong():
    return load_benchmark("pingpong")


def counters(*moved, packets=0):
    return "".join(
        f"counters\tbefore\t{node}\t70\t90\t3\ncounters\tafter\t{node}\t{70 + into}\t{90 + out}\t{3 + packets}\n"
        for node, (into, out) in enumerate(moved, 1)
    )


def test_known_metrics_are_added(pingpong):
    outcome = Outcome(values={"latency_us": 3})
    add_metrics(outcome, "metric\tcipher_GBs\t2.5\nother\tline\nmetric\tnetwork_setup_s\t1e-1\n", pingpong)
    assert outcome == Outcome(values={"latency_us": 3, "cipher_GBs": 2.5, "network_setup_s": 0.1})


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        (["mine\t1"], "'mine' is in no metric table"),
        (["latency_us\t1"], "is measured by the launch itself"),
        (["cipher_GBs\t1", "cipher_GBs\t2"], "has several values"),
        *(
            ([f"cipher_GBs{rest}"], "no positive number")
            for rest in ("", "\t", "\tnan", "\tinf", "\t-1", "\t1,5")
        ),
    ],
)
def test_what_cannot_be_taken_is_a_warning(pingpong, lines, warning):
    outcome = Outcome(values={"latency_us": 3})
    add_metrics(outcome, "".join(f"metric\t{line}\n" for line in lines), pingpong)
    assert (outcome.status, outcome.values, len(outcome.warnings)) == ("ok", {"latency_us": 3}, 1)
    assert warning in outcome.warnings[0]


def test_a_line_that_was_cut_short_is_no_measurement(pingpong):
    add_metrics(outcome := Outcome(), "metric\tcipher_GBs\t2", pingpong)
    assert not outcome.values


@pytest.mark.parametrize(
    ("text", "status", "reason"),
    [
        (counters((0, 0), (0, 0)), "invalid", "2 of 2 nodes exchanged no messages"),
        # Only the closing packets of an earlier launch, however many.
        (counters((52, 52), (52, 52), packets=2), "invalid", "2 of 2 nodes exchanged no messages"),
        (counters((52000, 52000), (52000, 52000), packets=2000), "invalid", "2 of 2 nodes"),
        (counters((0, 0), (99999, 99999)), "invalid", "1 of 2 nodes exchanged no messages"),
        (counters((3000, 3000), (3000, 3000)), "invalid", "6000 bytes, less than one message"),
        (counters((99999, 99999)), "incomplete", "counters of the network vxlan are missing"),
        (counters((-5, 99999), (99999, 99999)), "incomplete", "are missing"),
        ("", "incomplete", "are missing"),
    ],
)
def test_a_launch_counts_only_if_the_counters_show_its_traffic(pingpong, text, status, reason):
    outcome = off_network(text, "vxlan", pingpong, PINGPONG_CELL)
    assert outcome.status == status and reason in outcome.reason


def test_traffic_on_the_network_passes_and_one_node_needs_none(pingpong):
    assert off_network(counters((70000, 70000), (70000, 70000)), "vxlan", pingpong, PINGPONG_CELL) is None
    assert off_network(counters((0, 0)), "vxlan", pingpong, PINGPONG_CELL._replace(nodes=1, ppn=2)) is None


WORDS = st.sampled_from(
    ["metric", "counters", "before", "after", "cipher_GBs", "1", "2", "²", "9" * 5000, ""]
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(WORDS | st.text(max_size=4), max_size=6), max_size=8))
def test_no_text_crashes_or_makes_an_impossible_value(pingpong, rows):
    text, outcome = "".join("\t".join(row) + "\n" for row in rows), Outcome()
    add_metrics(outcome, text, pingpong)
    assert all(0 < value < float("inf") for value in outcome.values.values())
    assert off_network(text, "vxlan", pingpong, PINGPONG_CELL).status in ("invalid", "incomplete")
