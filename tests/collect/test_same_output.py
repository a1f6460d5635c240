"""The comparison of what a runtime printed and wrote with the baseline's, on texts and files written for it."""

import gzip
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.collect.same_work.evidence import unlike_rounds
from hpcc_study.collect.same_work.lines import Names
from hpcc_study.collect.same_work.products import PRINTED, Baseline, Model, Products
from hpcc_study.store.launch_folder import LaunchFolder
from hpcc_study.store.written import content_of, read_content, written_files

NAMES = Names(hosts=frozenset({"node1", "node2", "3f2a9c"}), programs=frozenset({"solver"}))


def products(given, seconds=0):
    contents = given if isinstance(given, dict) else {PRINTED: given}
    data = {name: each if isinstance(each, bytes) else each.encode() for name, each in contents.items()}
    return Products({name: content_of(each) for name, each in data.items()}, seconds)


def finding(samples, other, processes=1):
    model, baseline = Model(samples[0], NAMES, processes), Baseline()
    for sample in samples:
        baseline.learn(model.compare(sample, drifts=baseline.drifts, is_learning=True))
    return baseline.judge(model.compare(other, drifts=baseline.drifts))


def judged(base, other, processes=1):
    samples = base if isinstance(base, list) else [base, base]
    return finding([*map(products, samples)], products(other), processes)


def simulation(steps=100, start=0.3, nudge=0.0, banner="solver 1.0.0"):
    """The logistic map, which is chaotic."""
    x, rows = start + nudge, [banner, "step value"]
    for step in range(steps + 1):
        rows += [f"{step} {x:.8f}"] * (step % 10 == 0)
        x = 3.99 * x * (1 - x)
    return "\n".join([*rows, f"final value {x:.8f}", "done\n"])


def solver(rate):
    return "".join(f"iteration {step} residual {1000 * rate**step:.6e}\n" for step in range(12))


@pytest.mark.parametrize(
    ("base", "other"),
    [
        ("answer 42\ntook 0.1 s", "answer 42\ntook 0.3 s"),
        ("answer 42 in 900 ms", "answer 42 in 2.7 s"),
        ("answer 42 after 59s", "answer 42 after 2m57s"),
        ("answer 42 after 1 second", "answer 42 after 3 seconds"),
        ("Total wall time: 0:00:01", "Total wall time: 0:00:03"),
        ("elapsed: 1", "elapsed: 3"),
        ("time for 500 steps: 1", "time for 500 steps: 3"),
        ('{"sum": 7, "wall_time": 1}', '{"sum": 7, "wall_time": 3}'),
        ("n,sum,seconds\n10,55,0\n20,210,1", "n,sum,seconds\n10,55,1\n20,210,3"),
        ("rate 30 MB/s", "rate 10 MB/s"),
        ("started Sat Jan  2 09:30:47 UTC 2027", "started Sun Jan  3 10:01:02 UTC 2027"),
        ("2027-01-02 09:30:47,120 sum 7", "2027-01-03 10:01:02,003 sum 7"),
        ("reading /home/ada/run-1/mesh", "reading /mnt/mesh"),
        ("hello from node1", "hello from 3f2a9c"),
        ("Python 3.11.2, NumPy 1.24.2\nsum 7", "Python 3.13.1, NumPy 2.2.0rc1\nsum 7"),
        ("solver 1.4\nsum 7", "solver 2.0\nsum 7"),
        ("Solver version 4, built with gcc\nsum 7", "Solver version 5 (Intel compiler)\nAVX-512\nsum 7"),
        ("MODEL V4.4.2\ntar (GNU tar) 1.30", "MODEL V4.6\ntar (GNU tar) 1.35"),
        ("64 passed in 30.31s", "64 passed in 92.74s (0:01:32)"),
        ("sum 1234.567890123", "sum 1234.567890871"),
        ("mean 0.333", "mean 0.334"),
        ("residual 3.1e-15", "residual 8.9e-16"),
        ("count 864.000", "count 864"),
        ("sum 7", "WARNING: no locale\nINFO: mounting\nsum 7"),
        ("UserWarning: this is old\nsum 7", "sum 7"),
        ("progress 50%\nsum 7", "progress 20%\nprogress 40%\nprogress 80%\nsum 7"),
        ("a\nb\nc\nfrom stderr", "from stderr\na\nb\nc"),
        (["estimate 3.11\nn 9", "estimate 3.18\nn 9"], "estimate 3.15\nn 9"),
        (["quote: one\nn 9", "saying: two\nn 9"], "motto: three\nn 9"),
        ({"out.4711.dat": "7"}, {"out.815.dat": "7", "extra.log": "x"}),
        ({"state": b"\0\1" * 500}, {"state": b"\0\2" * 500}),
    ],
)
def test_what_does_no_harm(base, other):
    assert judged(base, other)[:2] == ("", False)


@pytest.mark.parametrize(
    ("base", "other", "words"),
    [
        ("answer 42", "answer 41", "has 'answer 41' where the baseline's has 'answer 42'"),
        ("300000", "0", "has '0' where"),
        ("answer 4.2 (took 1 s)", "answer 4.1 (took 1 s)", "answer 4.1"),
        ("sum 100000001", "sum 100000002", "sum 100000002"),
        ("sum 1.5", "sum nan", "lacks the baseline's line 1, 'sum 1.5', and has 'sum nan'"),
        ("threads 2, answer 42", "threads 2, answer 41", "answer 41"),
        ("time for 500 steps: 1", "time for 250 steps: 1", "250 steps"),
        ("n,sum,seconds\n10,5.5,0", "n,sum,seconds\n10,5.7,0", "10,5.7,0"),
        (["42\n0.51", "42\n0.57"], "41\n0.55", "has '41'"),
        ([simulation(), simulation(nudge=1e-12)], simulation(start=0.4), "'0 0.40000000'"),
        (
            "torch 2.1.2, on cpu\nEpoch 1: loss=0.61\nend",
            "torch 2.4.0, on cpu\nEpoch 1: loss=nan\nend",
            "nan",
        ),
        ("lib 1.0.0\n2027-01-02 09:01:07 joined\nend", "lib 2.0.0\nend", "joined"),
        (solver(0.1), solver(0.99), "iteration 1 "),
        ("123e99999999999999999999", "456e-99999999999999999999", "456e"),
        ("converged", "did not converge", "lacks"),
        ("d41d8cd98f00b204 -", "9e107d9d372bb682 -", "lacks"),
        ("one\ntwo\nthree", "one\ntwo", "line 3, 'three'"),
        ("one\ntwo", "", "line 1, 'one'"),
        ("ok\n" * 9, "ok\n" * 8, "has 8 line(s) like 'ok', where the baseline's has 9"),
        ("", "run.sh: 3: python3: not found", "not found"),
        (["ab\ncd\nef\ngh\nij", "kl\nmn\nop\nqr\nst"], "uv", "has 1 line(s) of results"),
        ({"sorted": "B\nC\na\n"}, {"sorted": "a\nB\nC\n"}, "its file 'sorted' has another order"),
        ({"result.dat": "7"}, {}, "it wrote no 'result.dat'"),
        ({"state": b"\0" * 1000}, {"state": b"\0" * 800}, "has 800 bytes, and the baseline's has 1,000"),
        ([{"x": b"\0" * 1000}, {"x": b"\0" * 2000}], {"x": b"\0" * 300}, "at least 1,000"),
        ("1 0.531\n2 0.712\n3 0.993", "1 0.531\n2 0.100\n3 0.200", "2 0.100"),
        (simulation(), simulation(steps=90, nudge=1e-12), "line(s) like"),
        (simulation(), simulation(start=0.4), "'0 0.40000000'"),
        (simulation(), simulation(steps=90, banner="solver 2.0.0"), "line(s) like"),
        (simulation(), simulation(nudge=1e-12).removesuffix("done\n"), "'done'"),
        (simulation(), simulation().replace("final value 0.", "final value 1."), "final value 1."),
    ],
)
def test_what_is_other_work(base, other, words):
    assert words in judged(base, other).difference


def test_a_chaotic_simulation_drifts_apart():
    assert judged(simulation(), simulation(nudge=1e-12))[:2] == ("", True)
    assert judged(simulation(), simulation(nudge=1e-12, banner="solver 2.0.0\nusing 4 x 8 kernels"))[:2] == (
        "",
        True,
    )


def test_whole_seconds_with_no_word_are_known_by_the_run_times():
    samples = [products("7\n1", 1.2)] * 2
    assert not finding(samples, products("7\n3", 3.4)).difference
    assert finding(samples, products("7\n3", 1.3)).difference


def test_several_processes_print_in_any_order():
    lines = [f"rank {rank} sum {rank * 7}" for rank in range(12)]
    assert not judged("\n".join(lines), "\n".join(reversed(lines)), processes=12).difference
    assert judged("\n".join(lines), "\n".join([*lines[1:], "rank 0 sum 1"]), processes=12).difference


def test_a_large_output_is_judged_by_its_ends_and_its_size():
    rows = "".join(f"row {number} of the long table\n" for number in range(200_000))
    base = {"log": f"{rows}answer 42\n"}
    assert not judged(base, {"log": f"WARNING: slow\n{rows}answer 42\n"}).difference
    assert "answer 41" in judged(base, {"log": f"{rows}answer 41\n"}).difference
    assert "bytes" in judged(base, {"log": rows[: len(rows) * 4 // 5]}).difference


def test_files_are_read_unpacked_and_the_suites_own_are_left_out(tmp_path):
    (tmp_path / "__pycache__").mkdir()
    for name in ("launch.txt", "output.log", "launch-process-0.txt", ".history", "__pycache__/a.pyc"):
        (tmp_path / name).write_text("x")
    (tmp_path / "fast.gz").write_bytes(gzip.compress(b"abc\n" * 99, 1, mtime=1))
    (tmp_path / "best.gz").write_bytes(gzip.compress(b"abc\n" * 99, 9, mtime=2))
    best, fast = written_files(LaunchFolder(str(tmp_path)))
    assert (best.name, fast.name) == ("best.gz", "fast.gz")
    assert read_content(best) == read_content(fast) == content_of(b"abc\n" * 99)


PIECES = st.sampled_from(
    [*"0123456789.-+eE:/% \n\r\t", "step ", "time ", "s", "version ", "Jan ", "é", "9e999", "٣"]
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.lists(PIECES, max_size=40).map("".join), min_size=3, max_size=3))
def test_any_text_is_judged_and_none_differs_from_the_baselines_own(texts):
    first, second, other = texts
    judged([first, second], other)
    assert not judged([first, second], first).difference
    assert not judged([first, second], second).difference


@pytest.mark.parametrize("seed", range(20))
def test_output_that_is_cut_anywhere_is_caught(seed):
    lines = simulation().splitlines()
    kept = random.Random(seed).randrange(len(lines))
    assert judged(simulation(), "\n".join(lines[:kept])).difference


def test_rounds_that_differ_only_in_their_times_are_compared_once():
    rounds = [f"sum 42\ntook 0.{number} s\nend\n" for number in range(1, 30)]
    rounds[7] = "sum 41\ntook 0.5 s\nend\n"
    rounds[9] = "sum 42\ntook 0.5 s\nend\nend\n"
    output = "".join(f"hpcc-study: round {number}\n{text}" for number, text in enumerate(rounds, 1))
    assert sorted(unlike_rounds([output], NAMES)) == sorted([rounds[7], rounds[9], rounds[-1]])
