"""A knapsack reduced to what the dynamic programme has to decide."""

from typing import NamedTuple

import numpy as np


class Kinds(NamedTuple):
    """Kinds of pieces by rising weight. Each has a profit and a weight, and all its pieces fit.

    Profits and weights each add up to less than `2**62`, and have no common divisor.
    """

    profits: np.ndarray
    weights: np.ndarray
    counts: np.ndarray
    capacity: int

    def rooms(self, order: np.ndarray | slice) -> np.ndarray:
        """Return what is left for each of these kinds, once all pieces before it are taken."""
        loads = self.weights[order] * self.counts[order]
        return np.asarray(self.capacity - (np.cumsum(loads) - loads))


class Reduction:
    """Settles the items that need no search, merges those that are alike, and divides the rest."""

    def __init__(
        self, profits: np.ndarray, weights: np.ndarray, pieces: np.ndarray, capacity: int
    ) -> None:
        is_useful = (profits > 0) & (weights <= capacity) & (pieces > 0)
        self._free = pieces * (is_useful & (weights == 0))
        self._free_profit = int(profits @ self._free)
        items = np.flatnonzero(is_useful & (weights > 0))
        self._items = items = items[np.lexsort((profits[items], weights[items]))]
        profits, weights, self._pieces = profits[items], weights[items], pieces[items]
        is_first = (np.diff(profits, prepend=0) != 0) | (np.diff(weights, prepend=0) != 0)
        firsts, self._kind = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        before = np.append(0, np.cumsum(self._pieces))
        self._alike_before = before[:-1] - before[firsts][self._kind]
        profits, weights = profits[firsts], weights[firsts]
        counts = np.minimum(np.diff(before[firsts], append=before[-1]), capacity // weights)
        self._grade, unit = (int(np.gcd.reduce(each)) or 1 for each in (profits, weights))
        self.kinds = Kinds(profits // self._grade, weights // unit, counts, capacity // unit)

    def solution(self, counts: np.ndarray) -> np.ndarray:
        """Return the pieces of each item, given those of each kind."""
        taken = np.array(self._free)
        taken[self._items] = np.clip(counts[self._kind] - self._alike_before, 0, self._pieces)
        return taken

    def profit(self, reduced: int) -> int:
        """Convert a profit of the kinds to one of the items."""
        return self._free_profit + reduced * self._grade

    def reduced(self, profit: int) -> int:
        """Return the greatest profit of the kinds that does not beat this one of the items."""
        return (profit - self._free_profit) // self._grade
