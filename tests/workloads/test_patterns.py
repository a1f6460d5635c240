"""Patterns mean what they mean to `re`, and one that backtracks for ever is stopped."""

import re
import subprocess
import sys
import warnings
from collections import Counter

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from hpcc_study.errors import InputError
from hpcc_study.model.cell import Cell
from hpcc_study.workloads import patterns
from hpcc_study.workloads.catalog import load_benchmark

CELL = Cell("mine", 1, 1, 1, "explicit", 0)
SLOW = r"^(\w|\w\w)+="
ENDLESS = "a" * 60 + "!= 1"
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
    benchmark, limits, compiled = load(text), [], patterns._compiled

    class Watched(str):
        def finditer(self, text, timeout):
            limits.append(timeout)
            return compiled(str(self)).finditer(text, timeout=timeout)

    monkeypatch.setattr(patterns, "_compiled", Watched)
    outcomes = [benchmark.parse(f"{ENDLESS} {number}", CELL, {}) for number in range(20)]
    assert sum(limit >= 0.1 for limit in limits) == 3
    ((status, reason),) = {(outcome.status, outcome.reason) for outcome in outcomes}
    assert status == "invalid"
    assert SLOW in reason and "Simplify it" in reason


def test_odd_outputs_do_not_spoil_the_next(load):
    benchmark = load(METRIC)
    assert {benchmark.parse(ENDLESS, CELL, {}).status for _ in range(5)} == {"invalid"}
    assert benchmark.parse("time= 1.5", CELL, {}).values == {"time": 1.5}


def test_the_check_of_a_file_is_bounded(load):
    with pytest.raises(InputError, match=r"(?s)mine\.toml, line 2.*takes too long"):
        load(f"passed = '{'(|)' * 60}(?!)'")


PARTS = [*"ab1 []^$()|*+?.-:,", "{{", "}}", "{{2}}", "{{,2}}", "{{e}}", "{{i<=1}}", "[:alpha:]", "&&", "||"]
PARTS += [r"\[", r"\]", r"\w", r"\d", r"\b", "(?i)", "(?:", "(?="]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=6).map("".join),
    st.text("abAe1 []{}:&|\n", max_size=8),
)
@example("[[:alpha:]]", "a] b")
@example("ab{{e}}", "ab{e} ax")
@example("a{{}}", "a{}")
@example("[a&&b]+", "a&b")
def test_a_pattern_matches_what_re_would(pattern, text):
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = re.compile(patterns._filled(pattern, CELL), re.MULTILINE)
    except re.error:
        return
    assume(not expected.search(""))
    found = patterns.search(pattern, CELL, text, every=True)
    assert [(m.span(), m.groups()) for m in found] == [
        (m.span(), m.groups()) for m in expected.finditer(text)
    ]


def test_reading_the_shipped_benchmarks_does_not_import_regex():
    script = (
        "import sys, hpcc_study.cli.main; from hpcc_study.workloads.catalog import *;"
        "list(map(load_benchmark, known_benchmarks())); sys.exit('regex' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
