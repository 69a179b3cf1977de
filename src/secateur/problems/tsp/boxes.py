"""Minimum spanning trees with penalties, found without looking at all pairs of cities.

An edge can improve a tree only if it is cheaper than the dearest one on the path between its ends.
Pairs of boxes of a k-d tree are dropped as soon as that is ruled out for all their edges, as in the
dual-tree method of March, Ram and Gray (2010). What is left at the leaves are those edges.
"""

import numpy as np

from secateur.problems.tsp.metrics import Metric
from secateur.problems.tsp.spanning import Arcs, Bottlenecks, least_tree

_AT_ONCE = 1 << 13  # pairs of boxes, so that the intermediate arrays stay in the cache
_MOST_PAIRS = 40  # for each city
_WORTH_REBUILDING = 16  # a tree is rebuilt on the way once one edge for so many cities improves it


class Boxes:
    """A k-d tree. At each depth, it cuts `order` into 2**depth runs of about equal length."""

    def __init__(self, points: np.ndarray, metric: Metric) -> None:
        self._axes, self._metric, size = np.ascontiguousarray(points.T), metric, len(points)
        self._places, self._order = metric.place(self._axes), np.arange(size)
        depths = range((size - 1).bit_length() + 1)
        self._cuts = [np.arange(2**depth + 1) * size >> depth for depth in depths]
        ranks = self._places.argsort(axis=1).argsort(axis=1)
        for cuts in self._cuts[:-1]:
            low, high = self._ranges(self._places, cuts)
            box = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
            along = ranks[(high - low).argmax(axis=0)[box], self._order]
            self._order = self._order[(box * size + along).argsort()]

    def arcs(self, tails: np.ndarray, heads: np.ndarray) -> Arcs:
        """Return the arcs between these cities, with their lengths."""
        ends = self._axes.take(tails, axis=1), self._axes.take(heads, axis=1)
        return Arcs(tails, heads, self._metric.between(*ends))

    def perfected(self, tree: Arcs, penalties: np.ndarray) -> Arcs | None:
        """Improve a tree from `least_tree` to the minimum. Return None if near ties are too many.

        The two rows of penalties must be equal.
        """
        size, paths = len(self._order), Bottlenecks(tree, penalties)
        pairs, better = np.zeros((2, 1), np.int32), list[Arcs]()
        for cuts in self._cuts[1:]:
            if pairs.shape[1] > _MOST_PAIRS * size:
                return None
            pairs = self._halved(pairs, cuts, penalties[0], paths)
            middles = self._order[(cuts[:-1] + cuts[1:]) // 2]
            for first in range(0, pairs.shape[1], _AT_ONCE):
                arcs = self.arcs(*middles[pairs[:, first : first + _AT_ONCE]])
                ends = paths.positions[arcs.tails], paths.positions[arcs.heads]
                dearest = paths.within(np.minimum(*ends), np.maximum(*ends))
                better.append(arcs.only(arcs.prices(penalties) < dearest))
            if _WORTH_REBUILDING * sum(len(arcs.tails) for arcs in better) > size:
                tree, better = least_tree(tree.joined(*better), penalties), []
                paths = Bottlenecks(tree, penalties)
        return least_tree(tree.joined(*better), penalties)

    def _halved(
        self, pairs: np.ndarray, cuts: np.ndarray, penalties: np.ndarray, paths: Bottlenecks
    ) -> np.ndarray:
        """Split pairs of boxes, and keep the halves that may hold an edge to improve the tree."""
        low, high = self._ranges(self._places, cuts)
        earliest, latest = self._ranges(paths.positions, cuts)
        lightest, is_filled = self._ranges(penalties, cuts)[0], np.diff(cuts) > 0
        halves, kept = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.int32), [pairs[:, :0]]
        for first in range(0, pairs.shape[1], _AT_ONCE):
            split = (2 * pairs[:, first : first + _AT_ONCE, None] + halves[:, None]).reshape(2, -1)
            split = split.compress((split[0] <= split[1]) & is_filled[split].all(axis=0), axis=1)
            one, other = split.astype(np.intp)
            gaps = np.maximum(
                low.take(one, 1) - high.take(other, 1), low.take(other, 1) - high.take(one, 1)
            )
            least = self._metric.least(np.maximum(gaps, 0)) + lightest[one] + lightest[other]
            dearest = paths.within(
                np.minimum(earliest[one], earliest[other]), np.maximum(latest[one], latest[other])
            )
            kept.append(split.compress(least < dearest, axis=1))
        return np.hstack(kept)

    def _ranges(self, values: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and the largest value in each box. Cities are along the last axis."""
        lined_up, starts = values.take(self._order, axis=-1), cuts[:-1]
        return np.minimum.reduceat(lined_up, starts, -1), np.maximum.reduceat(lined_up, starts, -1)
