"""A pattern that backtracks for ever is stopped."""

import time
from collections import Counter

import pytest

from hpcc_study.errors import InputError
from hpcc_study.workloads import patterns
from hpcc_study.workloads.base import Cell
from hpcc_study.workloads.catalog import load_benchmark

CELL = Cell("mine", 1, 1, 1, "explicit", 0)
SLOW = r"^(\w+ ?)+="
ENDLESS = "a" * 60
KEYS = [f"{key} = '{SLOW}'" for key in ("passed", "failed", "work")]
METRIC = f"[metrics.time]\npattern = '{SLOW} {{number}}'\nunit = 's'\nbetter = 'lower'"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.1)
    monkeypatch.setattr(patterns, "_timeouts", Counter())

    def load(text):
        (tmp_path / "mine.toml").write_text(f"program = 'solve'\n{text}\n")
        return load_benchmark("mine.toml", tmp_path)

    return load


@pytest.mark.parametrize("text", [*KEYS, METRIC])
def test_many_launches_do_not_each_wait(load, text):
    benchmark, start = load(text), time.process_time()
    outcomes = [benchmark.parse(f"{ENDLESS} {number}", CELL, {}) for number in range(10_000)]
    assert time.process_time() - start < 10
    ((status, reason),) = {(outcome.status, outcome.reason) for outcome in outcomes}
    assert status == "invalid"
    assert SLOW in reason and "Simplify it" in reason


def test_one_odd_output_does_not_spoil_the_next(load):
    benchmark = load(METRIC)
    assert benchmark.parse(ENDLESS, CELL, {}).status == "invalid"
    assert benchmark.parse("time = 1.5", CELL, {}).values == {"time": 1.5}


def test_the_check_of_a_file_is_bounded(load):
    with pytest.raises(InputError, match=r"(?s)mine\.toml, line 2.*takes too long"):
        load(f"passed = '{'(|)' * 60}(?!)'")
