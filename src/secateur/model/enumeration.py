"""Enumeration of all ways to fill the last few positions, in one step of the search.

Nearly all nodes of a full tree are in its last rows. Plain loops visit those at a fraction of the
explorer's cost, in the same order on every thread of a GPU, and with every index a constant.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.model import bitset, spaces
from secateur.model.incremental import Node
from secateur.model.scale import WORST, Scale

MOST_LEAVES = 120  # in one step; a stop waits for them
MOST_POSITIONS = 6

Least = Callable[[Any, np.ndarray, np.ndarray], int]  # of the data, a solution and scratch


def branch_for(space: spaces.Space, cost: Callable[..., Any], scale: Scale) -> Callable[..., int]:
    """Build a `branch` that prunes a deep node if none of its completions beats the limit."""
    key_of = scale.functions()["key_of_cost"]

    def single(data: Any, solution: np.ndarray, scratch: np.ndarray) -> int:
        return key_of(cost(data, solution, scratch))  # type: ignore[no-any-return]

    stop = space.size - (space.size - 1 in spaces.pinned(space))
    least: Least = single
    depth, leaves = stop, 1
    while depth > max(space.size // 2, stop - MOST_POSITIONS):
        ways = stop - depth + 1 if spaces.is_distinct(space) else space.sizes[depth - 1]
        if leaves * ways > MOST_LEAVES:
            break
        depth, leaves = depth - 1, leaves * ways
        least = (_rotating if spaces.is_distinct(space) else _counting)(least, depth, ways)

    def branch(data: Any, solution: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        if node.depth == depth and least(data, solution, scratch) >= key_of(node.limit):
            bitset.clear(node.children)
        return node.depth

    return branch


def _rotating(inner: Least, first: int, ways: int) -> Least:
    """Extend `inner` by a position that `ways` items take in turn, ending as they began."""

    def least(data: Any, order: np.ndarray, scratch: np.ndarray) -> int:
        best = WORST
        for _ in range(ways):
            best = min(best, inner(data, order, scratch))
            moved = order[first]
            for position in range(first, first + ways - 1):
                order[position] = order[position + 1]
            order[first + ways - 1] = moved
        return best

    return least


def _counting(inner: Least, position: int, ways: int) -> Least:
    def least(data: Any, vector: np.ndarray, scratch: np.ndarray) -> int:
        best = WORST
        for item in range(ways):
            vector[position] = item
            best = min(best, inner(data, vector, scratch))
        return best

    return least
