"""The orders of blocks and rounds, and the seed that they follow from."""

import json
from collections import Counter
from itertools import pairwise, permutations, product

import pytest

from hpcc_study.plan.orders import block_order
from hpcc_study.store.folder import Results
from hpcc_study.study.seed import choose_seed


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 8, 9, 32])
def test_each_cycle_is_balanced_for_place_and_for_what_ran_before(count):
    names = [f"runtime{number}" for number in range(count)]
    for first in (0, 2 * count):
        orders = [block_order(names, first + index, "seed") for index in range(2 * count)]
        places = Counter(pair for order in orders for pair in enumerate(order))
        assert places == dict.fromkeys(product(range(count), names), 2)
        neighbours = Counter(pair for order in orders for pair in pairwise(order))
        assert neighbours == dict.fromkeys(permutations(names, 2), 2)


@pytest.mark.parametrize("seed", range(5))
def test_four_blocks_of_eight_runtimes_favour_none(seed):
    orders = [block_order("abcdefgh", index, str(seed)) for index in range(4)]
    assert {sum(order.index(name) for order in orders) for name in "abcdefgh"} == {14}
    assert set(Counter(pair for order in orders for pair in pairwise(order)).values()) == {1}


def test_a_new_folder_gets_a_new_seed_and_an_old_one_keeps_its_own(tmp_path):
    results = Results(tmp_path)
    assert len({choose_seed(None, results) for _ in range(3)}) == 3
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 2, "seed": 1}))
    assert (choose_seed(None, results), choose_seed(0, results)) == (1, 0)
