"""Removes the children that the solution space itself rules out, whatever `branch` left."""

from collections.abc import Callable

import numpy as np

from secateur.exact.kernels.layout import END, START, TURN
from secateur.model import bitset, spaces


def confiner(space: spaces.Space) -> Callable[[np.ndarray, int, np.ndarray], None]:
    """Make the hook `confine(children, branching, control)` for this space."""
    sizes, items, last = np.array(space.sizes, np.int16), spaces.item_count(space), space.size - 1

    def pin(children: np.ndarray, branching: int, control: np.ndarray) -> None:
        _tie(children, branching, 0, control[START])
        _tie(children, branching, last, control[END])

    def trim(children: np.ndarray, position: int, control: np.ndarray) -> None:
        for item in range(sizes[position], items):
            bitset.remove(children, item)

    def leave(children: np.ndarray, position: int, control: np.ndarray) -> None:
        pass

    return pin if isinstance(space, spaces.Tour) else trim if sizes.min() < items else leave


def describe(space: spaces.Space, control: np.ndarray) -> None:
    """Write a tour's fixed ends and its turning point to the control words."""
    pins = spaces.pinned(space)
    control[[START, END]] = pins.get(0, -1), pins.get(space.size - 1, -1)
    control[TURN] = spaces.turning_point(space)


def _tie(children: np.ndarray, branching: int, position: int, item: int) -> None:
    """Let a position and an item, if there is one, have only each other."""
    if item >= 0:
        child = item if branching >= 0 else position
        is_kept = bitset.has(children, child)
        bitset.remove(children, child)
        if branching == position or branching == ~item:
            bitset.clear(children)
            if is_kept:
                bitset.add(children, child)
