"""The timer's rounds, for programs without MPI."""

import os
import re
import signal
import time

import pytest

from native.nodes import Nodes

pytestmark = pytest.mark.slow


def rounds_of(folder):
    """The output of each round, for each process."""
    logs = folder.glob("node*/records0/launch-process-*.log")
    return [re.split(r"hpcc-study: round \d+\n", log.read_text())[1:] for log in logs]


def run_to_end(nodes, turns):
    for sustained_rounds in turns:
        nodes.turn(0, sustained_rounds)
    nodes.close(0)
    assert [launcher.wait(60) for launcher in nodes.launchers[0]] == [0] * nodes.count


@pytest.mark.parametrize("prefix", ["", "unset HPCC_STUDY_TMP;"], ids=["usual", "no barrier at the start"])
def test_each_of_32_processes_runs_every_round_and_records_on_its_node(tmp_path, prefix):
    with Nodes(tmp_path, ppn=32) as nodes:
        nodes.start(0, f"{prefix} exec timer echo done")
        run_to_end(nodes, [0, 4, 0, 0, 0])
    assert rounds_of(tmp_path) == [["done\n"] * 8] * 32
    records = [file.read_text() for file in tmp_path.glob("node0/records0/launch-process-*.txt")]
    assert [re.search("elapsed_s.*", text)[0].count("\t") for text in records] == [8] * 32
    assert [file.name for file in (tmp_path / "work0").iterdir()] == ["launch.txt"]


def test_no_node_starts_a_round_before_all_have_ended_the_last(tmp_path):
    # In a sustained turn, the quick node would otherwise run ahead. The slow one's file must not upset it either.
    program = (
        "date +%s%N; [ $HPCC_STUDY_RANK != 3 ] || { touch scratch; sleep 0.05; rm scratch; }; date +%s%N"
    )
    with Nodes(tmp_path, count=2, ppn=2) as nodes:
        nodes.start(0, f"exec timer sh -c '{program}'")
        run_to_end(nodes, [0, 4, 0])
    rounds = [
        [int(time) for text in each for time in text.split()]
        for each in zip(*rounds_of(tmp_path), strict=True)
    ]
    assert [len(times) for times in rounds] == [8] * 6
    assert all(max(rounds[number]) < min(rounds[number + 1]) for number in range(5))


def test_no_node_starts_a_round_while_another_is_still_looking_at_the_files(tmp_path):
    with Nodes(tmp_path, count=2) as nodes:
        nodes.start(0, "echo $$ >../pid$HPCC_STUDY_RANK; exec timer echo done")
        nodes.turn(0)
        slow = int((tmp_path / "pid1").read_text())
        os.kill(slow, signal.SIGSTOP)
        nodes.relay.turn(0, 0)
        assert nodes.relays[0].stdout.readline() == b"met 1 0\n"
        time.sleep(0.1)
        assert rounds_of(tmp_path) == [["done\n"]] * 2
        os.kill(slow, signal.SIGCONT)
        nodes.lines.append((0, "met 1 0"))
        nodes.wait()
    assert rounds_of(tmp_path) == [["done\n"] * 2] * 2


def test_on_one_node_every_round_finds_the_first_ones_files(tmp_path):
    with Nodes(tmp_path, ppn=4) as nodes:
        nodes.start(
            0,
            "exec timer sh -c 'mkdir out$HPCC_STUDY_RANK && sleep 0.01 && ls -d out$HPCC_STUDY_RANK/'",
        )
        run_to_end(nodes, [0, 3, 0])
    assert sorted(rounds_of(tmp_path)) == [[f"out{rank}/\n"] * 5 for rank in range(4)]
