"""Choosing nodes from what sinfo lists."""

from pathlib import Path

import pytest

from hpcc_study.config.load import LoadedSite
from hpcc_study.config.site import Site
from hpcc_study.config.source import Source
from hpcc_study.errors import InputError
from hpcc_study.executors.slurm.commands import Slurm
from hpcc_study.executors.slurm.nodes import choose_nodes, parse_nodes

NODES = parse_nodes("""\
batch*|a1|2|8|2|32|64000|intel,ib|1-12:00:00
batch*|a2|2|8|2|32|63900|intel|1-12:00:00
batch*|b1|2|8|2|32|256000|intel,ib,fat|1-12:00:00
short|a1|2|8|2|32|64000|intel,ib|15:00
long|c1|1|64|1|64|128000|(null)|infinite
""")


def chosen(**keys):
    site = LoadedSite(Source(Path("site.toml")), Site(**keys))
    return sorted(node.name for node in choose_nodes(site, Slurm(), NODES).nodes)


def test_time_limits():
    assert [node.max_time for node in NODES[2:]] == [36 * 3600, 15 * 60, None]


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({"partition": "long"}, ["c1"]),
        ({"constraint": "fat"}, ["b1"]),
        ({"constraint": "ib&fat"}, ["b1"]),
        ({"constraint": "amd|fat"}, ["b1"]),
    ],
)
def test_one_kind_is_chosen(keys, names):
    assert chosen(**keys) == names


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({}, ["a1", "a2"]),
        ({"constraint": "ib"}, ["a1"]),
        ({"partition": "short,long"}, ["a1"]),
        ({"sbatch": ["-x a1,a2"]}, ["b1"]),
        ({"sbatch": ["--comment=x --nodelist=a2"]}, ["a2"]),
    ],
)
def test_of_nodes_that_differ_the_largest_group_is_chosen(keys, names):
    assert chosen(**keys) == names


@pytest.mark.parametrize(("option", "key"), [("-p long", "partition"), ("--constraint=fat", "constraint")])
def test_nodes_cannot_be_picked_behind_the_plan(option, key):
    with pytest.raises(InputError, match=f"use the key '{key}'"):
        chosen(partition="short", sbatch=["--comment=a-p", option])
