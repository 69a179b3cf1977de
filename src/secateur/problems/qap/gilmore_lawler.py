"""The bound of Gilmore (1962) and Lawler (1963), with reduced costs for all children at once.

A linear assignment of the costs in `table` bounds the node, and that bound plus a cell's reduced
cost bounds the child that takes the cell.

The state is each facility's location or -1; the cost so far; and for each matrix, the set of its
symmetries that move nothing that has been decided.
"""

from collections.abc import Callable

import numpy as np

from secateur import Node, bitset
from secateur.problems.qap import assignment, branching, table
from secateur.problems.qap.data import A, B, QapData, blocks_of
from secateur.problems.qap.table import LEAST, ORDER, REDUCED

_COST, _SYMMETRIES = -3, -2


def cost(data: QapData, places: np.ndarray) -> int:
    """Return the sum of `a[i, j] * b[places[i], places[j]]`."""
    total = 0
    for i in range(len(places)):
        flows, distances = data.a[i], data.b[places[i]]
        for j in range(data.size):
            total += flows[j] * distances[np.uint64(places[j])]
    return total


def root(data: QapData, state: np.ndarray, scratch: np.ndarray) -> None:
    for facility in range(len(data.a)):
        state[facility] = -1
    state[_COST] = 0
    for side in range(2):
        state[_SYMMETRIES + side] = (1 << data.symmetry_counts[side]) - 1


def extend(
    data: QapData, state: np.ndarray, place: int, facility: int, scratch: np.ndarray
) -> None:
    size, a, b = len(data.a), data.a, data.b
    state[_COST] += a[facility, facility] * b[place, place]
    for other in range(size):
        if state[other] >= 0:
            there = state[other]
            state[_COST] += (
                a[facility, other] * b[place, there] + a[other, facility] * b[there, place]
            )
    state[facility] = place

    for side in range(2):
        decided, remaining = place if side == B else facility, state[_SYMMETRIES + side]
        for index in range(data.symmetry_counts[side] if remaining else 0):
            if data.symmetries[side, index, decided] != decided:
                state[_SYMMETRIES + side] &= ~(1 << index)


def brancher(data: QapData) -> Callable[..., int]:
    """Build the function `branch` for instances of this size and type."""
    size = len(data.a)
    fill, assign = table.filler(size), assignment.solver(*blocks_of(size))
    choose = branching.chooser(size, np.iinfo(data.a.dtype).max)

    def branch(data: QapData, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
        fill(data, state, node, scratch)
        enough = max(-data.ceiling, min(node.limit, data.ceiling)) - state[_COST]
        enough = 2 * enough - 1 if data.doubled else enough  # a half is rounded up
        least = assign(scratch, node.free, enough)
        bitset.clear(node.children)
        if least >= enough:
            return int(scratch[ORDER + A, 0])
        scratch[LEAST, 0], scratch[LEAST, 1] = least >> 8, least & 255
        copies = bitset.empty_like(node.children), bitset.empty_like(node.children)
        if not node.exhaustive:
            _mark_copies(data, A, state[_SYMMETRIES + A], copies[A])
            _mark_copies(data, B, state[_SYMMETRIES + B], copies[B])
        return choose(data, node, copies, enough - least, scratch)

    return branch


def bounds(
    data: QapData, state: np.ndarray, node: Node, line: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """Write out the bounds that `branch` has just computed."""
    least = (scratch[LEAST, 0] << 8) + scratch[LEAST, 1]
    child = bitset.first(node.children)
    while child >= 0:
        out[child] = state[_COST] - (-(least + scratch[REDUCED, child]) >> data.doubled)
        child = bitset.after(node.children, child)


def _mark_copies(data: QapData, side: int, remaining: int, copies: np.ndarray) -> None:
    """Mark the symmetric copies. Of the indices that a symmetry exchanges, the least is kept."""
    for number in range(data.symmetry_counts[side] if remaining else 0):
        if remaining >> number & 1:
            for index, image in enumerate(data.symmetries[side, number]):
                if image != index:
                    bitset.add(copies, max(index, image))
