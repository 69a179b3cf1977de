"""Dominance among a knapsack's items of one weight.

To take an item and leave an earlier one that weighs the same and is worth as much gains nothing:
the two can be exchanged. A bit of the state remembers that the earlier one was left.
"""

import heapq
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

MARKS, HEEDS = 0, 1
_BITS = 52  # the state may be floats


def masks(
    order: Sequence[int], profits: Sequence[Fraction | int], weights: Sequence[Fraction | int]
) -> np.ndarray:
    """Return for each item the bit that it `MARKS` if left and the one that it `HEEDS`, or 0.

    Items are decided in this order, so a bit is free again once it has been heeded. One is kept for
    neighbours. A pair that finds none free goes without.
    """
    following, latest = {}, dict[Fraction | int, int]()
    for rank, item in enumerate(order):
        before = latest.get(weights[item])
        if before is not None and profits[order[before]] >= profits[item]:
            following[before] = rank
        latest[weights[item]] = rank
    table = np.zeros((len(order), 2), np.int64)
    free_from = [(0, bit) for bit in range(1, _BITS)]
    for rank, later in sorted(following.items()):
        if later == rank + 1:
            bit = 0
        elif free_from[0][0] <= rank:
            bit = free_from[0][1]
            heapq.heapreplace(free_from, (later, bit))
        else:
            continue
        table[order[rank], MARKS] = table[order[later], HEEDS] = 1 << bit
    return table
