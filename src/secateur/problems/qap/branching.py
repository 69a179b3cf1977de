"""Which line of the reduced table to branch on: a facility's row, or a location's column.

The line whose children weigh least is taken. A child near the limit weighs little. So does a line
with uneven entries in its matrix, because the bound gains most from deciding that one.
"""

from collections.abc import Callable

import numpy as np

from secateur import Node, bitset, lanes
from secateur.problems.qap.assignment import COSTS
from secateur.problems.qap.data import A, B, QapData, blocks_of
from secateur.problems.qap.table import CHILDREN, ORDER, REDUCED, UNEVEN, USED, first_sorted


def chooser(size: int, largest: int) -> Callable[..., int]:
    """Build the function `choose` for this size, and for lanes that hold up to `largest`."""
    blocks, width = blocks_of(size)
    end, cap = blocks * width, largest // size  # capped terms cannot overflow a sum

    def choose(
        data: QapData, node: Node, copies: tuple[np.ndarray, ...], slack: int, scratch: np.ndarray
    ) -> int:
        """Add the children with reduced costs below the slack, but no copies. Return the line."""
        count = size - node.depth
        _tally(data, node, copies, min(slack, largest), scratch)
        side, line = _lightest(count, slack, scratch)
        for cell in range(count):
            row, column = (line, cell) if side == A else (cell, line)
            child = scratch[ORDER + 1 - side, cell]
            reduced = scratch[REDUCED, child] = scratch[COSTS + row, scratch[ORDER + B, column]]
            is_copy = bitset.has(copies[B], child) if side == A else bitset.has(copies[A], child)
            bitset.merge(node.children, child, np.uint64((reduced < slack) & (not is_copy)))
        index = scratch[ORDER + side, line]
        return int(index if side == A else ~index)

    def _tally(
        data: QapData, node: Node, copies: tuple[np.ndarray, ...], slack: int, scratch: np.ndarray
    ) -> None:
        """Sum for each line its children, their reduced costs, and its entries above its least."""
        count = size - node.depth
        for start in range(0, end, width):
            children = used = zeros = lanes.load(scratch[COSTS], start, width) & 0
            wanted = bitset.window(node.free, start) & ~bitset.window(copies[B], start)
            for row in range(count):
                facility = scratch[ORDER + A, row]
                reduced = lanes.load(scratch[COSTS + row], start, width)
                lives = lanes.minimum(lanes.maximum(slack - reduced, 0), 1)
                reduced = lanes.minimum(reduced, cap) & (0 - lives)
                if start == 0:
                    scratch[CHILDREN + A, facility] = scratch[USED + A, facility] = 0
                scratch[CHILDREN + A, facility] += lanes.total(lanes.keep(lives, wanted))
                scratch[USED + A, facility] += lanes.total(lanes.keep(reduced, wanted))
                if not bitset.has(copies[A], facility):
                    children, used = children + lives, used + reduced
            lanes.store(scratch[CHILDREN + B], start, children)
            lanes.store(scratch[USED + B], start, used)

            for side in range(2):
                first, uneven = first_sorted(data, side), zeros
                least = lanes.load(scratch[first], start, width)
                for row in range(first + 1, first + count - 1):
                    uneven += lanes.minimum(lanes.load(scratch[row], start, width) - least, cap)
                lanes.store(scratch[UNEVEN + side], start, uneven)

    return choose


def _lightest(count: int, slack: int, scratch: np.ndarray) -> tuple[int, int]:
    """Return the side and the index of the line whose children weigh least.

    No product of floats goes into a sum here: a GPU would fuse them, and search another tree.
    """
    chosen_side, chosen, lightest = A, 0, np.inf
    for side in range(2):
        total = 1.0
        for line in range(count):
            total += scratch[UNEVEN + side, np.uint64(scratch[ORDER + side, line])]
        mean = total / count
        for line in range(count):
            index = np.uint64(scratch[ORDER + side, line])
            weight = 6 * scratch[CHILDREN + side, index] - 5.0 * scratch[USED + side, index] / slack
            weight = weight * mean / (mean + scratch[UNEVEN + side, index])
            if weight < lightest:
                chosen_side, chosen, lightest = side, line, weight
    return chosen_side, chosen
