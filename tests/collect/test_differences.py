"""The comparison of two processes, and the sums of their resources."""

import os
import subprocess

import pytest

from hpcc_study.collect.differences import compare_facts, differences, rule_for
from hpcc_study.collect.process_choice import choose_programs
from hpcc_study.collect.process_facts import read_facts
from hpcc_study.collect.record import Rank
from hpcc_study.collect.usage import usage_of
from hpcc_study.model.outcome import Launch, Outcome, Shape
from hpcc_study.resources import NATIVE
from hpcc_study.store.launch_folder import FACTS


def differing(own, base):
    return compare_facts(read_facts(own), read_facts(base))


def test_a_library_is_compared_by_content_and_not_by_its_place():
    base = (
        "library\t/usr/lib/libz.so.1.2\taa\nlibrary\t/usr/lib/libmpi.so.40\tbb\nlibrary\t/lib/libq.so\tcc\n"
    )
    own = "library\t/host/libz.so.1.3\tdd\nlibrary\t/host/libmpi.so.40\tbb\nlibrary\t/libq.so\t?\nlibrary\t/libn.so\t?\n"
    assert differing(own, base) == {
        ("library", "libz.so"): ("sha256:dd", "sha256:aa"),
        ("library", "libn.so"): ("?", "not loaded"),
    }


def test_a_limit_that_cannot_be_seen_is_no_difference_and_the_nearest_one_counts():
    assert differing("", "cgroup\tmemory.max\t1024\n") == {}
    own = "cgroup\tcpu.max\tmax 100000\ncgroup\tcpu.max\t30000 100000\ncgroup\tcpu.max\t90000 100000\n"
    assert differing(own, "cgroup\tcpu.max\tmax 100000\n") == {
        ("cgroup", "cpu.max"): ("30000 100000", "none")
    }


def test_a_library_that_may_have_been_missed_is_not_called_absent():
    own = "worker\t/p\nloads\t/a.so\tearly\nloads\t/b.so\tlate\nlibrary\t/a.so\taa\nlibrary\t/b.so\tbb\n"
    assert differing(own, "worker\t/p\n") == {("library", "a.so"): ("sha256:aa", "not loaded")}
    assert differing(own, "worker\t?\n") == {}
    assert ("library", "b.so") in differing(own, own.replace("bb", "cc"))


def described(folder, runtime, block, text="", **facts):
    (folder := folder / f"{runtime}-{block}").mkdir()
    (folder / FACTS).write_text(text)
    shape = Shape("mine", 1, 1, 1, "", None, 1)
    return Launch(folder.name, runtime, shape, Outcome("ok"), block, facts=facts, described_in=str(folder))


def test_a_runtime_that_is_added_after_three_jobs_gets_its_confounders(tmp_path):
    launches = []
    for block in (1, 2, 3, 4, 10001, 10002):
        runtime = "first" if block < 10000 else "added"
        text = "variable\tMINE\t=1\n" + "variable\tBY_CHANCE\t=1\n" * (block % 2)
        launches += [described(tmp_path, "native", block), described(tmp_path, runtime, block, text)]
    assert [(d.runtime, d.name) for d in differences(launches, "native")] == [
        ("added", "MINE"),
        ("first", "MINE"),
    ]


@pytest.mark.parametrize(
    ("base", "own", "expected"),
    [
        ("1 /bin/sort\t2 /bin/gzip", "2 /usr/bin/gzip\t1 /usr/bin/sort", []),
        ("1 /bin/sort\t2 /bin/gzip", "2 /bin/gzip\t3 /bin/sort", ["executable"]),
        ("1 /bin/app", "4 /bin/conda\t1 /bin/app", []),
        ("1 /bin/fast\t2 /bin/gzip", "3 /bin/slow\t2 /bin/gzip", ["fast.so", "slow.so", "executable"]),
    ],
)
def test_like_programs_are_compared_where_several_share_the_work(tmp_path, base, own, expected):
    launches = []
    for runtime, workers in (("native", base), ("mine", own)):
        paths = [entry.split()[1] for entry in workers.split("\t")]
        text = "".join(f"worker\t{p}\nloads\t{p}.so\tearly\nlibrary\t{p}.so\t0\n" for p in paths)
        launches.append(described(tmp_path, runtime, 1, text, workers=workers))
    choose_programs(launches)
    assert [d.name for d in differences(launches, "native")] == expected


def test_a_launch_that_was_not_watched_has_its_jobs_program_unless_it_knows_its_own(tmp_path):
    launches = [
        described(tmp_path, "wrapped", 1, workers="1 /bin/app", program="/bin/sh"),
        described(tmp_path, "wrapped", 2, program="/bin/sh"),
        described(tmp_path, "direct", 1, workers="1 /bin/app", program="/bin/app"),
        described(tmp_path, "direct", 2, executable="rebuilt", program="/bin/app"),
    ]
    choose_programs(launches)
    assert [launch.facts["executable"] for launch in launches] == ["1", "1", "1", "rebuilt"]


def test_the_place_of_the_suites_recorder_is_no_difference():
    preload = "variable\tLD_PRELOAD\t={}librecord.so:/opt/hook.so\n"
    assert differing(preload.format("/cache/a/"), preload.format("")) == {}


def test_what_no_rule_names_is_a_confounder():
    assert (
        rule_for("status", "Some_new_field").category == rule_for("variable", "MINE").category == "confounder"
    )
    assert rule_for("library", "libc.so").category == "nature"
    assert rule_for("library", "libcrypto.so").category == "confounder"


def test_an_amount_that_one_rank_lacks_is_left_out():
    records = ["usage\tmax_rss_bytes=5\tuser_s=1\tcycles=9\n", "usage\tmax_rss_bytes=7\tuser_s=2\n"]
    assert usage_of(records) == {"max_rss_bytes": 7, "total_rss_bytes": 12, "user_s": 3}


@pytest.mark.parametrize(
    ("seen", "usable"),
    [((), ""), (("4", "all"), "4"), (("4", "1,3"), "2"), (("0", "0,1"), "0"), (("4", ""), "0")],
)
def test_the_gpus_that_a_rank_can_use(seen, usable):
    assert Rank("n", "n", "0", "0", "1", "0", *seen).gpus == usable


def test_the_timer_reads_energy_where_it_may_and_records_gpus_when_asked(tmp_path):
    subprocess.run(["bash", NATIVE / "timer/build.sh", tmp_path], check=True)
    for number, name in enumerate(("package-0", "psys", "package-1")):
        (zone := tmp_path / f"intel-rapl:{number}").mkdir()
        (zone / "name").write_text(name)
        (zone / "energy_uj").write_text("1000000")
    env = {"HPCC_STUDY_POWERCAP": str(tmp_path), "HPCC_STUDY_RANK": "0", "HPCC_STUDY_GPUS": "nvidia"}
    spend = ["./timer", "sh", "-c", "for file in */energy_uj; do echo 3500000 >$file; done"]
    subprocess.run(spend, cwd=tmp_path, env=os.environ | env | {"CUDA_VISIBLE_DEVICES": "1,3"}, check=True)
    record = (tmp_path / "launch-process-0.txt").read_text()
    assert usage_of([record])["energy_j"] == 5 and "\t1,3\n" in record
