"""The textbook tree of queens, for comparing search schemes: each safe square, row by row.

The state is the squares of the next row that are attacked from the left, and from the right.
"""

from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.toolkit.kernels import as_integer

STATE = 2, np.int32
_FROM_LEFT, _FROM_RIGHT = range(2)


def root(board: Any, state: np.ndarray) -> None:
    state[_FROM_LEFT] = state[_FROM_RIGHT] = 0


def extend(board: Any, state: np.ndarray, column: int, row: int) -> None:
    state[_FROM_LEFT] = (int(state[_FROM_LEFT]) | 1 << column) << 1 & (1 << len(board.rows)) - 1
    state[_FROM_RIGHT] = (int(state[_FROM_RIGHT]) | 1 << column) >> 1


def branch(board: Any, state: np.ndarray, node: Node) -> int:
    free = as_integer(node.free[0])
    safe = free & ~int(state[_FROM_LEFT] | state[_FROM_RIGHT])
    if board.granularity > 1:
        safe = _square_by_square(board, state, free)
    node.children[0] = safe if node.limit > 0 else 0
    return node.depth


def weight(board: Any, state: np.ndarray, column: int, row: int) -> int:
    """Return 1: a board stands for itself, and so is counted without being costed."""
    return 1


def _square_by_square(board: Any, state: np.ndarray, free: int) -> int:
    """Find the safe squares, checking each `granularity` times.

    Each check waits for the last through a zero that is data, so no compiler can drop one.
    """
    safe = 0
    while free:
        column, attacked, left = bitset.trailing_zeros(np.uint64(free)), 0, board.granularity
        while left > 0:
            square = column + (attacked & board.zero) & 31
            attacked = (int(state[_FROM_LEFT]) >> square | int(state[_FROM_RIGHT]) >> square) & 1
            left -= 1
        safe, free = safe | (attacked ^ 1) << column, free & free - 1
    return safe
