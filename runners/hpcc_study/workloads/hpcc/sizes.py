"""The sizes that HPCC 1.5.0 derives from N, and the bytes that it allocates, as in its source.

Every function assumes that P x Q equals the ranks.
"""

from functools import cache
from math import isqrt, lcm

INT_MAX = 2**31 - 1
LOCAL_LIMIT = 2**30  # what HPCC_LocalVectorSize returns where an int would overflow
FFT_BYTES = 56  # an element: two complex vectors and one and a half of scratch
RING_BYTES = 4 * 2_000_000  # b_eff's four message buffers


@cache
def process_grid(ranks: int) -> tuple[int, int]:
    """P x Q equal to the ranks, as square as possible, with P <= Q."""
    p = next(p for p in range(isqrt(ranks), 0, -1) if ranks % p == 0)
    return p, ranks // p


def _ceil(a: int, b: int) -> int:
    return -(-a // b)


def _power_of_two(at_most: int) -> int:
    return 1 << max(at_most.bit_length() - 1, 0)


def _share(n: int, ranks: int) -> int:
    """HPLMaxProcMem: one rank's bytes of HPL's matrix, from which the other sizes follow."""
    return int(8.0 * n * n / ranks)


def _longest_part(n: int, nb: int, parts: int) -> int:
    """The first process's rows when `n` rows are dealt out in blocks of `nb`."""
    rounds, rest = divmod(n, nb * parts)
    return rounds * nb + min(rest, nb)


def hpl_bytes(n: int, ranks: int, nb: int, depth: int) -> int:
    """The fullest rank's part of the matrix, and the panels that it holds for look-ahead."""
    p, q = process_grid(ranks)
    rows, columns = _longest_part(n, nb, p), _longest_part(n, nb, q) + 1
    width = min(nb, n)
    panel = width * (width + (rows if q > 1 else 0) + (columns if p > 1 else 0))
    return 8 * (rows * columns + (depth + 1) * panel)


def ptrans_order(n: int) -> int:
    return n // 2


def ptrans_bytes(n: int, ranks: int, nb: int) -> int:
    """Two matrices in whole blocks, and buffers that are as large again on a square grid."""
    p, q = process_grid(ranks)
    blocks = _ceil(ptrans_order(n), nb)
    matrix = _ceil(blocks, p) * _ceil(blocks, q)
    buffer = _ceil(blocks, lcm(p, q)) ** 2
    return 8 * (1 + 2 * (matrix + buffer) * nb * nb)


def stream_wanted(n: int, ranks: int) -> int:
    """The length of each of a rank's three arrays, before HPCC limits it."""
    return _share(n, ranks) // 24


def stream_length(n: int, ranks: int) -> int:
    wanted = stream_wanted(n, ranks)
    return wanted if wanted <= INT_MAX else LOCAL_LIMIT


def stream_size_beyond(cache_bytes: int, nodes: int, ranks: int) -> int:
    """The smallest N at which each of a node's arrays is four times its cache."""
    return isqrt(3 * (cache_bytes * nodes // 2 + ranks + 1)) + 1


def table_words(n: int, ranks: int) -> int:
    """RandomAccess's table over all ranks."""
    return _power_of_two(_share(n, ranks) * ranks // 8)


def table_bytes(n: int, ranks: int) -> int:
    """A rank's part of the table, and the two sets of buckets that verify it."""
    return 8 * (_ceil(table_words(n, ranks), ranks) + 2 * 1026 * ranks)


def fft_ranks(ranks: int) -> int:
    return _power_of_two(ranks)


def fft_factor(n: int, ranks: int) -> int:
    """What N allows for the FFT's length over the square of its ranks. At 0, HPCC takes 1."""
    return _share(n, ranks) // (64 * fft_ranks(ranks))


def fft_length(n: int, ranks: int) -> int:
    return min(_power_of_two(fft_factor(n, ranks)), LOCAL_LIMIT) * fft_ranks(ranks) ** 2


def fft_bytes(n: int, ranks: int) -> int:
    """For each rank that takes part. HPCC's limit on the length is left out, so that this keeps growing."""
    return FFT_BYTES * _power_of_two(fft_factor(n, ranks)) * fft_ranks(ranks)
