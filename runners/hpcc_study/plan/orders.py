"""Orders of the runtimes that are balanced for position and for what ran just before."""

from collections.abc import Sequence
from functools import cache
from random import Random


@cache
def balanced_orders(count: int) -> tuple[tuple[int, ...], ...]:
    """Return a cycle of orders of the numbers below `count`: each row of a Williams square, then its reverse.

    Over the cycle each number takes each place twice, and directly follows each other number twice. A study may
    end after a few orders, and then each pair of them still gives all numbers the same mean place.
    """
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    rows = (tuple((number + shift) % count for number in zigzag) for shift in range(count))
    return tuple(order for row in rows for order in (row, row[::-1]))


def block_order(runtimes: Sequence[str], index: int, seed: str) -> tuple[str, ...]:
    """Return the order of a cell's block number `index`, from 0. Each cycle assigns the runtimes at random."""
    orders = balanced_orders(len(runtimes))
    cycle, row = divmod(index, len(orders))
    draw = Random(
        f"{seed} {cycle}"
    ).random  # random() is the one method that is stable across Python versions.
    shuffled = sorted(runtimes, key=lambda _: draw())
    return tuple(shuffled[number] for number in orders[row])
