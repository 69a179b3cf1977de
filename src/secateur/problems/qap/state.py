"""The state of a partial assignment, which both bounds share.

It is each facility's location or -1; the cost so far; and for each matrix, the set of its
symmetries that move nothing that has been decided.
"""

import numpy as np

from secateur import Node, bitset
from secateur.problems.qap.data import A, B, QapData

COST, _SYMMETRIES = -3, -2


def state_type(size: int) -> tuple[int, type]:
    return size + 3, np.int64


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
    state[COST] = 0
    for side in range(2):
        state[_SYMMETRIES + side] = (1 << data.symmetry_counts[side]) - 1


def extend(
    data: QapData, state: np.ndarray, place: int, facility: int, scratch: np.ndarray
) -> None:
    state[COST] += added_cost(data, state, place, facility)
    state[facility] = place

    for side in range(2):
        decided, remaining = place if side == B else facility, state[_SYMMETRIES + side]
        for index in range(data.symmetry_counts[side] if remaining else 0):
            if data.symmetries[side, index, decided] != decided:
                state[_SYMMETRIES + side] &= ~(1 << index)


def added_cost(data: QapData, state: np.ndarray, place: int, facility: int) -> int:
    """Return the cost of an open facility's links to itself and to those that are placed."""
    a, b = data.a, data.b
    total = a[facility, facility] * b[place, place]
    for other in range(len(a)):
        if state[other] >= 0:
            there = state[other]
            total += a[facility, other] * b[place, there] + a[other, facility] * b[there, place]
    return int(total)


def mark_copies(
    data: QapData, state: np.ndarray, node: Node, copies: tuple[np.ndarray, np.ndarray]
) -> None:
    """Mark each matrix's copies. Of the indices that a symmetry exchanges, the least is kept."""
    if not node.exhaustive:
        _mark(data, A, state[_SYMMETRIES + A], copies[A])
        _mark(data, B, state[_SYMMETRIES + B], copies[B])


def _mark(data: QapData, side: int, remaining: int, copies: np.ndarray) -> None:
    for number in range(data.symmetry_counts[side] if remaining else 0):
        if remaining >> number & 1:
            for index, image in enumerate(data.symmetries[side, number]):
                if image != index:
                    bitset.add(copies, max(index, image))
