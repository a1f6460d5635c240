"""The answer on the terminal fits 80 columns, and needs no colour."""

import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from hpcc_study.analyse.answer import Answer, Entry, Sentence
from hpcc_study.analyse.answer_table import answer_lines, print_answer

HPCC = ["HPL", "STREAM", "PTRANS", "RandomAccess", "FFT", "b_eff"]


def answer(runtimes, labels, overhead="+1.0%", verdict="inconclusive", mark=""):
    table = [Entry(name, label, label, overhead, verdict, mark) for name in runtimes for label in labels]
    return Answer("", [Sentence(name, f"{name} costs little.") for name in runtimes], table, "The key.")


def lines(*arguments, **options):
    return [line.plain for line in answer_lines(answer(*arguments, **options))]


def test_a_small_table_spells_out_its_verdicts_and_the_sentences_come_last():
    assert lines(["box"], ["HPL", "[bold]:cat:"], verdict="equivalent", mark="*") == [
        "             HPL  [bold]:cat:",
        "\u2500" * 29,
        "box        +1.0%        +1.0%",
        "     equivalent*  equivalent*",
        "",
        "The key.",
        "",
        "box costs little.",
    ]


def test_the_six_benchmarks_stay_in_one_table():
    header, _, overheads, verdicts, *_ = found = lines(["a-sixteen-letter"], HPCC, mark="*")
    assert header.split() == HPCC
    assert overheads.split() == ["a-sixteen-letter", *["+1.0%"] * 6]
    assert verdicts.split() == ["inconcl.*"] * 6
    assert max(map(len, found)) <= 80


@pytest.mark.parametrize("name", ["box", "x" * 64, "\u79d2" * 15])
def test_a_large_table_continues_in_parts_and_loses_no_entry(name):
    found = lines([f"{name}{n}" for n in range(32)], [f"{name}{n}" for n in range(25)])
    assert "".join(found).count("+1.0%") == 32 * 25
    assert max(map(cell_len, found)) <= 80


def test_a_terminal_without_unicode_gets_a_plain_minus(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    for module in ("terminal", "answer_table"):
        monkeypatch.setattr(f"hpcc_study.analyse.{module}.out", Console(file=stream))
    print_answer(answer(["box"], ["HPL"], "\u22122.0%"))
    stream.seek(0)
    text = stream.read()
    assert "-2.0%" in text and "\\u" not in text
