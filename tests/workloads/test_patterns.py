"""A pattern that backtracks for ever is stopped."""

import signal
from collections import Counter

import pytest

from hpcc_study.errors import InputError
from hpcc_study.model.cell import Cell
from hpcc_study.workloads import patterns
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
def test_many_launches_do_not_each_wait(load, text, monkeypatch):
    benchmark, limits, set_timer = load(text), [], signal.setitimer
    monkeypatch.setattr(
        signal, "setitimer", lambda kind, limit: limits.append(limit) or set_timer(kind, limit)
    )
    outcomes = [benchmark.parse(f"{ENDLESS} {number}", CELL, {}) for number in range(20)]
    assert sum(limit >= 0.1 for limit in limits) == 3
    ((status, reason),) = {(outcome.status, outcome.reason) for outcome in outcomes}
    assert status == "invalid"
    assert SLOW in reason and "Simplify it" in reason


def test_odd_outputs_do_not_spoil_the_next(load):
    benchmark = load(METRIC)
    assert {benchmark.parse(ENDLESS, CELL, {}).status for _ in range(5)} == {"invalid"}
    assert benchmark.parse("time = 1.5", CELL, {}).values == {"time": 1.5}


def test_the_check_of_a_file_is_bounded(load):
    with pytest.raises(InputError, match=r"(?s)mine\.toml, line 2.*takes too long"):
        load(f"passed = '{'(|)' * 60}(?!)'")
