"""The tables, the sentences and the gate agree, on seeded studies in which each runtime has a made-up fault."""

import json
import random
import re
from collections import defaultdict
from itertools import product
from statistics import fmean, geometric_mean
from xml.etree import ElementTree

import pytest

from compare.fake_study import run
from hpcc_study.model.manifest import FORMAT_VERSION
from hpcc_study.store.files import write_table

pytestmark = pytest.mark.slow

# The cells of each benchmark, and the rounds of a launch. One round is a whole launch.
SHAPES = {"one": (1, 1), "many": (4, 1), "turns": (1, 41), "both": (3, 16), "brief": (1, 6)}
FAULTS = ("none", "even", "one cell", "opposed cells", "stalls", "cold", "lost cell", "other work")
LAUNCH = ("run_id", "block", "runtime", "benchmark", "nodes", "ppn", "threads", "threading", "size")
REASON = "line 1 is 'answer 41', and the baseline's 'answer 42'. Set same_output = false to accept that"


def round_times(chance, fault, amount, size, rounds):
    slow = {"even": amount, "one cell": amount * (size == 1), "opposed cells": amount * (-1) ** size}
    times = [(1 + slow.get(fault, 0)) * chance.lognormvariate(0, 0.012) for _ in range(rounds)]
    if fault == "cold" and rounds > 1:
        times[0] *= 1 + amount
    if fault == "stalls":
        times = [time * (1 + 20 * amount * (chance.random() < 0.05)) for time in times]
    return times


def write_study(folder, seed):
    chance = random.Random(seed)
    faults = {"native": ("none", "", 0)} | {
        f"r{number}": (fault, chance.choice(list(SHAPES)), chance.choice((0.02, 0.045, 0.06, 0.18, 0.3)))
        for number, fault in enumerate(FAULTS * 3)
    }
    runs, values, rounds = [], [], []
    for (benchmark, (cells, count)), block, runtime in product(SHAPES.items(), range(1, 6), faults):
        fault, where, amount = faults[runtime]
        fault = fault if where == benchmark else "none"
        for size in range(1, cells + 1):
            name = f"{benchmark}-{size}-{block}-{runtime}"
            launch = [name, block, runtime, benchmark, 1, 1, 1, "divided", size]
            if size == 1 and fault in ("lost cell", "other work"):
                runs.append([*launch, "invalid", fault.replace(" ", "-"), REASON])
                continue
            runs.append([*launch, "ok", "", ""])
            first, *warm = round_times(chance, fault, amount, size, count)
            values.append([*launch, "elapsed_s", fmean(warm or [first]), "s"])
            if warm:
                values.append([*launch, "first_round_s", first, "s"])
                rounds += [[name, number, "elapsed_s", time] for number, time in enumerate([first, *warm], 1)]
    write_table(folder / "runs.csv", [*LAUNCH, "status", "cause", "reason"], runs)
    write_table(folder / "measurements.csv", [*LAUNCH, "metric", "value", "unit"], values)
    write_table(folder / "rounds.csv", ["run_id", "round", "metric", "value"], rounds)
    (folder / "manifest.json").write_text(json.dumps({"format_version": FORMAT_VERSION}))
    return faults


def by_runtime(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["runtime"]].append(row)
    return grouped


@pytest.fixture(scope="module", params=[(1, 5), (2, 2.5), pytest.param((3, 5), marks=pytest.mark.long)])
def judged(request, tmp_path_factory):
    seed, margin = request.param
    folder = tmp_path_factory.mktemp("study")
    faults = write_study(folder, seed)
    done = run(folder, "--margin", f"{margin}%", "--fail-on", "slower", "--json", "--junit", folder / "j.xml")
    document = json.loads(done.stdout)
    said = {each["runtime"]: each["text"] for each in document["answer"]["sentences"]}
    junit = ElementTree.parse(folder / "j.xml")
    return document | {"margin": margin, "faults": faults, "said": said, "junit": junit}


def test_an_overhead_is_the_ratio_of_the_values_beside_it(judged):
    rows = [row for row in judged["summary"] + judged["comparisons"] if row["overhead_pct"] is not None]
    for row in rows:
        value = row["runtime_mean" if "cells" in row else "runtime_estimate"]
        assert value / row["baseline_mean"] == pytest.approx(1 + row["overhead_pct"] / 100), row
    assert len(rows) > 300


def test_the_answers_table_is_the_summary(judged):
    entries = {(entry["runtime"], entry["benchmark"]): entry for entry in judged["answer"]["table"]}
    for row in judged["summary"]:
        entry = entries[row["runtime"], row["benchmark"]]
        if entry["overhead"] == "other work":
            assert (entry["verdict"], row["verdict"]) == ("no verdict", "inconclusive")
        else:
            assert entry["verdict"] == row["verdict"]
        if row["overhead_pct"] is not None:
            shown = float(entry["overhead"].rstrip("%").replace("\u2212", "-"))
            assert shown == pytest.approx(row["overhead_pct"], abs=0.051)


def test_a_mean_agrees_with_its_cells(judged):
    singles = by_runtime(row for row in judged["comparisons"] if row["headline"])
    for row in (row for row in judged["summary"] if row["cells"]):
        cells = [each for each in singles[row["runtime"]] if each["benchmark"] == row["benchmark"]]
        cells = [each for each in cells if each["overhead_pct"] is not None]
        if row["cells"] == 1:
            keys = ("verdict", "overhead_pct", "ci_low_pct", "ci_high_pct", "bound_pct")
            assert [cells[0][key] for key in keys] == [row[key] for key in keys]
        else:
            assert row["worst_pct"] in [each["overhead_pct"] for each in cells]
        if {each["judged_by"] for each in cells} == {row["judged_by"]}:
            mean = geometric_mean(100 + each["overhead_pct"] for each in cells)
            assert mean == pytest.approx(100 + row["overhead_pct"])
        if row["verdict"] == "equivalent":
            assert all(each["ci_low_pct"] <= judged["margin"] for each in cells)


def test_costs_under_holds_every_equivalent_bound_and_stays_within_the_margin(judged):
    for runtime, rows in by_runtime(judged["summary"]).items():
        said = judged["said"][runtime]
        bounds = [row["bound_pct"] for row in rows if row["verdict"] == "equivalent"]
        stated = [float(number) for number in re.findall(r"costs under ([\d.]+)%", said)]
        assert len(stated) == bool(bounds), said
        if bounds:
            assert max(bounds) < stated[0] <= judged["margin"], said
            assert "bound is on total time" in said and "mean over cells" in said


def test_the_gate_fails_the_runtimes_whose_sentence_has_bad_news(judged):
    cases = judged["junit"].findall(".//testcase[failure]")
    assert [case[0].text for case in cases] == judged["gate"]["reasons"]
    bad_news = re.compile(r" is slower | is untested | tested in only | did other work ")
    told = {runtime for runtime, said in judged["said"].items() if bad_news.search(said)}
    assert {case.get("classname") for case in cases} == told
    assert 0 < len(told) < len(judged["said"])


def test_each_large_fault_reaches_the_answer(judged):
    pooled = {(row["runtime"], row["benchmark"]): row for row in judged["summary"]}
    for runtime, said in judged["said"].items():
        fault, where, amount = judged["faults"][runtime]
        cells, rounds = SHAPES[where]
        if fault == "other work":
            assert said.startswith(f"{runtime} did other work than native on {where}, and so gets no verdict")
            assert REASON in said and pooled[runtime, where]["overhead_pct"] is None
            assert any(
                f"{runtime} on {where}" in text and REASON in text for text in judged["gate"]["reasons"]
            )
        elif amount > 0.1 and fault == "cold" and rounds > 1:
            assert re.search(rf"is slower in the first round of a launch on {where} \(\+\d\d", said)
        elif amount > 0.1 and fault in ("one cell", "opposed cells") and cells > 1:
            assert pooled[runtime, where]["verdict"] != "equivalent"
            assert re.search(r"\+\d\d\.\d% at 1 node, 1 rank per node, 1 thread, size [124]", said), said
