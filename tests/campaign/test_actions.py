"""What a sweep does next follows from its plan, its folder and the queue, with no cluster."""

from hypothesis import given, settings
from hypothesis import strategies as st

from hpcc_study.campaign.actions import (
    Done,
    Plan,
    PlanStage,
    Prepare,
    Stored,
    Submit,
    Wait,
    next_actions,
)
from hpcc_study.model.cell import Cell, Tuning
from hpcc_study.model.job import Job
from hpcc_study.plan.blocks import Block
from hpcc_study.plan.cells import PlannedCell
from hpcc_study.plan.masks import Placement
from hpcc_study.workloads.probe import PROBE

CELL = PlannedCell(Cell("probe", 1, 1, 1, "divided", 0), PROBE, Tuning(), Placement((range(1),)))
BLOCKS = ONE, TWO, THREE = [Block(CELL, number, ("native",)) for number in (1, 2, 3)]
PLAN, READY = Plan(BLOCKS, max_attempts=2), Done(prepared=True)


def job_for(*blocks):
    return Job("runs", 0, "1", "PENDING", "None", frozenset(block.key for block in blocks))


def test_a_new_study_is_prepared_and_then_submitted():
    assert next_actions(PLAN, Stored(), [], Done()) == [Prepare()]
    assert next_actions(PLAN, Stored(), [], READY) == [Submit(BLOCKS), Wait([])]


def test_a_resumed_study_submits_only_what_is_neither_finished_nor_queued():
    assert next_actions(PLAN, Stored({ONE.key}), [job_for(TWO)], READY) == [Submit([THREE]), Wait([TWO])]


def test_waiting_for_an_earlier_sweeps_jobs_builds_nothing():
    assert next_actions(PLAN, Stored({ONE.key}), [job_for(*BLOCKS)], Done()) == [Wait([TWO, THREE])]


def test_a_block_is_retried_by_the_next_sweep_until_its_attempts_are_used():
    store = Stored({ONE.key}, {TWO.key: 1, THREE.key: 2})
    assert next_actions(PLAN, store, [], READY) == [Submit([TWO]), Wait([])]
    assert next_actions(PLAN, store, [], Done(True, frozenset({TWO.key}))) == []


def test_an_open_study_plans_a_stage_only_when_nothing_is_left_to_run():
    plan, finished = Plan(BLOCKS, 2, is_open=True), Stored({block.key for block in BLOCKS})
    assert next_actions(plan, finished, [], Done()) == [PlanStage()]
    assert next_actions(PLAN, finished, [], Done()) == []
    assert next_actions(plan, Stored({ONE.key}), [job_for(TWO)], READY) == [Submit([THREE]), Wait([TWO])]


some_blocks = st.sets(st.sampled_from([block.key for block in BLOCKS]))


@settings(derandomize=True, deadline=None)
@given(some_blocks, some_blocks, some_blocks)
def test_nothing_is_ever_submitted_twice(finished, queued, submitted):
    queue = [job_for(block) for block in BLOCKS if block.key in queued]
    actions = next_actions(PLAN, Stored(finished), queue, Done(True, frozenset(submitted)))
    now = {block.key for action in actions if isinstance(action, Submit) for block in action.blocks}
    assert now == {block.key for block in BLOCKS} - finished - queued - submitted
    assert bool(actions) == bool(now or queue)


BUDGETED = Plan(BLOCKS, 2, is_open=True, has_budget=True)


def test_a_budgets_next_stage_follows_its_last_even_if_a_block_failed():
    done = Done(True, frozenset(block.key for block in BLOCKS))
    assert next_actions(BUDGETED, Stored({ONE.key, TWO.key}, {THREE.key: 1}), [], done) == [PlanStage()]


def test_a_budget_does_not_go_on_after_its_job_was_cancelled():
    done = Done(True, frozenset(block.key for block in BLOCKS))
    assert next_actions(BUDGETED, Stored({ONE.key}), [], done) == []


def test_a_budget_submits_nothing_while_a_job_may_still_spend_some():
    assert next_actions(BUDGETED, Stored(), [job_for(ONE)], READY) == [Wait([ONE])]
