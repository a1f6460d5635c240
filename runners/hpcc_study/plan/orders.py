"""The order of the runtimes in each block."""

from collections.abc import Sequence
from random import Random

from hpcc_study.job.orders import balanced_orders


def block_order(runtimes: Sequence[str], index: int, seed: str) -> tuple[str, ...]:
    """Return the order of a cell's block number `index`, from 0. Each cycle assigns the runtimes at random."""
    orders = balanced_orders(len(runtimes))
    cycle, row = divmod(index, len(orders))
    draw = Random(
        f"{seed} {cycle}"
    ).random  # random() is the one method that is stable across Python versions.
    shuffled = sorted(runtimes, key=lambda _: draw())
    return tuple(shuffled[number] for number in orders[row])
