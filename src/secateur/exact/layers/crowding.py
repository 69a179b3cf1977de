"""Keeps the chains of a layer short where one key has many states, as in a knapsack.

Comparing each of them with all others would take quadratic time. So they are then split into cells
by their cost so far, and compared only within a cell. That misses little, since a state that is
dominated at all is mostly dominated by one of nearly its own cost. If even their costs are alike,
only states with equal resources are compared. Missing a dominance only ever costs time.
"""

import math

WHOLE = 64  # a cell is the cost without so many of its lowest bits, so this makes one cell
ALIKE = -1  # in place of that: a cell is the fields in `less` and `more`

MOST_COMPARISONS = 128  # for one state, which bounds a launch whose cells are far too large

_USUAL = 2  # comparisons for each state, which come of sharing buckets and of merging
_FEW, _WANTED, _CROWDED = 4, 16, 48


class Crowding:
    """Chooses the cells, from the comparisons that states have lately taken."""

    def __init__(self) -> None:
        self._cells = 1

    def cell_bits(self, spread: int) -> int:
        """Return the bits of a cell, for costs that are so far apart."""
        if self._cells == 1:
            return WHOLE
        if self._cells > _WANTED * (1 + spread):
            return ALIKE
        return min(WHOLE - 1, max(0, spread.bit_length() - self._cells.bit_length() + 1))

    def narrow(self, made: int, compared: int) -> None:
        """Make more cells if chains are long. This may be done within a layer."""
        if compared > _CROWDED * made:
            self._rescale(compared / made)

    def widen(self, made: int, compared: int) -> None:
        """Make fewer cells if a whole layer's chains were short."""
        if compared < _FEW * made:
            self._rescale(compared / made)

    def _rescale(self, comparisons: float) -> None:
        wanted = self._cells * (comparisons - _USUAL) / _WANTED
        self._cells = 2 ** math.ceil(math.log2(min(max(1, wanted), 2**WHOLE)))
