"""The protocol between a job and its agents, with real agents that stand for several nodes."""

import os
import sys

import pytest

from hpcc_study.job.agents import Agents, HelperError
from hpcc_study.job.errors import JobError

NODES = 3


@pytest.fixture
def agents(events, tmp_path):
    environment = os.environ | {"HPCC_STUDY_MARK": "1000000009", "HPCC_STUDY_STORE": str(tmp_path)}
    # A site's task prolog may print a line of its own.
    start = 'echo welcome; export HPCC_STUDY_NODE_INDEX=$1 HPCC_STUDY_TMP=$PWD/$1 HPCC_STUDY_SCRIPTS=$PWD/$1; exec "$0" -m hpcc_study.job agent'  # noqa: E501
    commands = [["sh", "-c", start, sys.executable, str(node)] for node in range(NODES)]
    started = Agents(events, commands, NODES, environment, tmp_path, on_loss=lambda: None)
    started.call("begin", scripts={"node/node.sh": ""}, secrets=[], runtimes=[], max_output=1000)
    yield started
    started.send("quit")
    started.await_end(30)
    assert not [path for path in tmp_path.iterdir() if path.name.isdigit()]


def test_long_lines_pass_both_ways_and_come_in_the_order_of_the_nodes(agents, tmp_path):
    script = 'while read -r line; do echo "ok $HPCC_STUDY_NODE_INDEX $line"; done; echo last'
    helper = agents.start_helper(["sh", "-c", script], tmp_path)
    text = "é\udcff'\"" * 50_000
    helper.tell(text)
    assert helper.answers(60) == [f"{node} {text}" for node in range(NODES)]
    assert helper.stop(60) == ["last"] * NODES


@pytest.mark.parametrize(("ending", "reason"), [("echo failed for this", "for this"), ("exit", "ended")])
def test_a_helper_that_fails_on_one_node_fails_alone(agents, tmp_path, ending, reason):
    script = f'if [ "$HPCC_STUDY_NODE_INDEX" = 1 ]; then {ending}; else echo ok; fi; cat'
    with pytest.raises(HelperError, match=reason):
        agents.start_helper(["sh", "-c", script], tmp_path).answers(60)
    assert agents.call("work_done", step=1, folder=str(tmp_path)) == [0] * NODES


def test_an_agent_that_is_ended_clears_its_node_and_ends_the_job(agents, tmp_path):
    agents.start_helper(["sh", "-c", '[ "$HPCC_STUDY_NODE_INDEX" != 2 ] || kill $PPID'], tmp_path)
    with pytest.raises(JobError, match="agent of a node has ended"):
        agents.wait(lambda: False, 60)
    assert not (tmp_path / "2").exists() and (tmp_path / "1").exists()
