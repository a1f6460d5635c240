"""Beyond a limit, the input is refused before anything that large is made."""

import tracemalloc

import pytest

from hpcc_study import limits
from hpcc_study.resources import ROOT
from plan.desk import site, study, sweep

WIDE = {"nodes": "1-10000", "ppn": "1-10000", "size": "1-10000"}
BEYOND = {
    "file": (study() + "#" * (1 << 20), None, "over 1 MiB"),
    "range": (study(sweep(size="1-999999999999999999")), None, "more than 10,000 values"),
    "ranges": (study(sweep(size=["1-10000"] * 20_000)), None, "more than 10,000 values"),
    "repetitions": (study(repetitions=10**15), None, "line 2: key 'repetitions'"),
    "precision": (study(precision="1%", max_repetitions=10**9), None, "line 4: key 'max_repetitions'"),
    "cells": (study(*[sweep(**WIDE)] * 900), None, "limit is 1,000,000"),
    "sum": (study(*[sweep(nodes="1-40", size="1-10000")] * 2), None, "1,000,000"),
    "sweeps": (study(*[sweep()] * 1001), None, "limit is 1000"),
    "runtimes": (study(runtimes=["native"] * 33), None, "limit is 32"),
    "threads": (study(sweep(threads=4097)), None, "limit is 4096"),
    "nodes": (study(sweep(nodes=100_001)), site(max_nodes=None), "nearest valid value is 100000"),
    "node": (study(sweep(ppn="auto")), site(sockets=4000, cores_per_socket=4000), "limit is 4,096"),
}


@pytest.mark.parametrize("case", BEYOND)
def test_refused_without_being_expanded(desk, case):
    study_text, site_text, expected = BEYOND[case]
    desk.refusal("")  # imports everything
    tracemalloc.start()
    try:
        assert expected in desk.refusal(study_text, site_text)
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/reference/limits.md").read_text()
    stated = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    for name, value in stated.items():
        size = f"{value >> 20:,} MiB" if value >> 20 else f"{value >> 10} KiB"
        assert (f"| {size}" if name.endswith("_BYTES") else f"| {value:,} ") in page, name
