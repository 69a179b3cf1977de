"""Keeps the chains of a layer short where one key has many states, as in a knapsack.

Comparing each of them with all others would take quadratic time. So they are then split into cells
by their cost so far, and compared only within a cell. That misses little, since a state that is
dominated at all is mostly dominated by one of nearly its own cost. If even their costs are alike,
only states with equal resources are compared. Missing a dominance only ever costs time.
"""

import math

WHOLE = 64  # a cell is the cost without so many of its lowest bits, so this makes one cell
ALIKE = -1  # in place of that: a cell is the fields in `less` and `more`

_USUAL = 2  # comparisons for each state, which come of sharing buckets and of merging
_CROWDED, _WANTED = 48, 16  # comparisons, from which on cells are made, and to how many


class Crowding:
    """Chooses each layer's cells, from how many comparisons the last one took."""

    def __init__(self) -> None:
        self._cells, self._parents, self._per_parent = 1, 1, 0.0

    def cell_bits(self, parents: int, spread: int) -> int:
        """Return the bits of a cell for the children of so many nodes, with costs so far apart."""
        expected = self._per_parent * parents
        self._cells = 1 if expected < _CROWDED else 2 ** math.ceil(math.log2(expected / _WANTED))
        self._parents = max(1, parents)
        if self._cells == 1:
            return WHOLE
        if self._cells > _WANTED * (1 + spread):
            return ALIKE
        return min(WHOLE - 1, max(0, spread.bit_length() - self._cells.bit_length() + 1))

    def record(self, made: int, compared: int) -> None:
        """Learn from a layer how long its chains would have been without cells."""
        excess = max(0.0, compared / max(1, made) - _USUAL)
        self._per_parent = excess * self._cells / self._parents
