"""Orders of a block's launches that are balanced for position and for what ran just before."""

from functools import cache


@cache
def balanced_orders(count: int) -> tuple[tuple[int, ...], ...]:
    """Return a cycle of orders of the numbers below `count`: each row of a Williams square, then its reverse.

    Over the cycle each number takes each place twice, and directly follows each other number twice. A study may
    end after a few orders, and then each pair of them still gives all numbers the same mean place.
    """
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    rows = (tuple((number + shift) % count for number in zigzag) for shift in range(count))
    return tuple(order for row in rows for order in (row, row[::-1]))
