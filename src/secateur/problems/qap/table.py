"""A node's table of costs: a row for each open facility, and a lane for each location.

A cell is the facility's links to those already placed, plus the least scalar product of its
remaining flows and distances. The lanes of locations that are taken are filled too, and ignored.
"""

from collections.abc import Callable

import numpy as np

from secateur import Node, bitset, lanes
from secateur.problems.qap.assignment import COSTS
from secateur.problems.qap.data import A, B, QapData, blocks_of

# Scratch starts with the rows of the assignment and the sorted entries, and ends with these.
ORDER = -10  # for each matrix, its open indices; the placed facilities follow theirs
CHILDREN, USED, UNEVEN = -8, -6, -4  # for each matrix, what `branching` knows about its indices
REDUCED = -2  # the reduced cost of each child
LEAST = -1  # the cost of the assignment, in two pieces that fit


def scratch_shape(size: int) -> tuple[int, int]:
    blocks, width = blocks_of(size)
    return COSTS + 3 * size - ORDER, blocks * width


def first_sorted(data: QapData, side: int) -> int:
    """Return the scratch row from which lane `i` has the open entries of matrix row `i`, sorted."""
    return COSTS + (1 + side) * len(data.a)


def filler(size: int) -> Callable[..., None]:
    """Build the function `fill`, which writes a node's table, for an instance of this size."""
    blocks, width = blocks_of(size)
    end = blocks * width

    def fill(data: QapData, state: np.ndarray, node: Node, scratch: np.ndarray) -> None:
        count = size - node.depth
        _list_open(state, node, size, scratch)
        for side in range(2):
            _sort_open(data, side, count, scratch)
        rising, falling = first_sorted(data, A), first_sorted(data, B) + count - 2
        for row in range(count):
            facility = np.uint64(scratch[ORDER + A, row])  # unsigned: not checked for wrapping
            for start in range(0, end, width):
                line = lanes.load(data.diagonals[B], start, width) * data.diagonals[A, facility]
                for rank in range(count - 1):
                    flow = scratch[rising + rank, facility]
                    line += lanes.load(scratch[falling - rank], start, width) * flow
                for term in range(data.terms):
                    for placed in range(count, size):
                        other = np.uint64(scratch[ORDER + A, placed])
                        distances = data.links[B, term, np.uint64(state[other])]
                        flow = data.links[A, term, other, facility]
                        line += lanes.load(distances, start, width) * flow
                lanes.store(scratch[COSTS + row], start, line)

    def _sort_open(data: QapData, side: int, count: int, scratch: np.ndarray) -> None:
        """Sort the open entries of a matrix, by an insertion sort in every lane."""
        first = first_sorted(data, side)
        for start in range(0, end, width):
            for held in range(count):
                new = lanes.load(data.columns[side, scratch[ORDER + side, held]], start, width)
                for row in range(first, first + held):
                    old = lanes.load(scratch[row], start, width)
                    lanes.store(scratch[row], start, lanes.minimum(old, new))
                    new = lanes.maximum(old, new)
                lanes.store(scratch[first + held], start, new)

    return fill


def _list_open(state: np.ndarray, node: Node, size: int, scratch: np.ndarray) -> None:
    facilities = locations = 0
    for index in range(size):
        is_open = state[index] < 0
        scratch[ORDER + A, facilities if is_open else size - 1 - index + facilities] = index
        scratch[ORDER + B, locations] = index
        facilities += is_open
        locations += bitset.has(node.free, index)
