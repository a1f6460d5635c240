from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.config.site import Cluster, Policy, Site
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.plan.blocks import Block, plan_blocks
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.jobs import Timing, pack, too_long
from hpcc_study.plan.masks import Placement
from hpcc_study.workloads.catalog import load_benchmark

times = st.none() | st.integers(60, 600) | st.integers(60, 86_400)


def blocks_of(shapes, runtimes, repetitions):
    cells = [Cell("hpl", nodes, 2, 1, "explicit", size) for nodes, size in shapes]
    planned = {c.name: PlannedCell(c, load_benchmark("hpl"), Tuning(), Placement(())) for c in cells}
    return plan_blocks(planned, "abcdef"[:runtimes], dict.fromkeys(planned, repetitions), 1)


def cluster(own_limit, partition_limit=None):
    most = min(filter(None, (own_limit, partition_limit)), default=None)
    return Cluster(Site(max_time=own_limit and f"{own_limit}s"), 1, 2, 1, None, None, most, 2, "slurm")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(100, 20_000)), min_size=1, max_size=6),
    st.integers(1, 6),
    st.integers(1, 30),
    st.tuples(times, times, times),
)
def test_whole_blocks_go_once_into_jobs_that_fit(shapes, runtimes, repetitions, limits):
    blocks, site = blocks_of(shapes, runtimes, repetitions), cluster(*limits[:2])
    timing = Timing(limits[2], site.max_time, {})
    scripts, warned = pack(blocks, site, timing), too_long(blocks, site, timing)
    packed = [(block.key, block.order) for script in scripts for job in script.jobs for block in job]
    assert sorted(packed) == sorted((block.key, block.order) for block in blocks)
    for script in scripts:
        assert 0 < script.minutes * 60 <= (site.max_time or float("inf"))
        for job in script.jobs:
            assert {block.planned.cell.nodes for block in job} == {script.nodes}
            if sum(timing.expected(block.planned) * runtimes for block in job) >= script.minutes * 60:
                assert len(job) == 1
                assert warned and job[0].planned.cell.name in too_long(job, site, timing)


def test_no_array_is_larger_than_slurm_allows_by_default():
    scripts = pack(blocks_of([(1, 20_000)], 2, 2500), cluster(60), Timing(None, 60, {}))
    assert [len(script.jobs) for script in scripts] == [1000, 1000, 500]


def test_finished_launches_refine_the_cost():
    blocks = blocks_of([(1, 20_000)], 2, 30)
    guessed, seen = (
        sum(script.node_hours for script in pack(blocks, cluster(None), Timing(None, None, observed)))
        for observed in ({}, {blocks[0].planned.cell.name: 100.0})
    )
    assert 60 * 100 / 3600 < seen < guessed / 4


def planned_at(nodes, ppn):
    cell = Cell("pingpong", nodes, ppn, 1, "explicit", 8)
    return PlannedCell(cell, load_benchmark("pingpong"), Tuning(), Placement(()))


def test_the_time_limit_allows_for_the_start_of_many_ranks():
    timing = Timing(None, None, {})
    assert timing.limit(planned_at(2, 2)) == 60
    assert 300 <= timing.limit(planned_at(1000, 128)) <= 600
    assert timing.expected(planned_at(1, 128)) > timing.expected(planned_at(1, 2))


def test_a_launch_that_makes_progress_gets_longer_unless_the_study_sets_the_limit():
    planned = planned_at(2, 2)
    assert Timing(None, None, {}).longest(planned) == 240
    assert Timing(None, 100, {}).longest(planned) == 100
    assert Timing(30, None, {}, overran={planned.cell.name: 30}).longest(planned) == 30


def test_a_launch_that_ran_out_of_time_gets_twice_as_long_in_a_job_with_room_for_it():
    planned = planned_at(2, 2)
    name, blocks = planned.cell.name, [Block(planned, number, ("a", "b")) for number in (1, 2, 3)]
    timing = Timing(None, None, {name: 1.0}, overran={name: 240.0})
    assert timing.limit(planned) == timing.longest(planned) == 480
    (script,) = pack(blocks, cluster(None), timing)
    assert 3 * 480 < script.minutes * 60 < 6 * 480


def test_a_job_keeps_to_the_steps_that_slurm_allows_it():
    site = replace(cluster(None), policy=Policy(max_steps=20))
    (script,) = pack(blocks_of([(2, 100)], 3, 11), site, Timing(None, None, {}))
    assert [len(job) for job in script.jobs] == [5, 5, 1]  # The agents take one step, and the warm-ups three.
