"""Minimum spanning trees in NumPy. Prices may be negative, and arcs count in either direction."""

from typing import NamedTuple

import numpy as np


class Arcs(NamedTuple):
    """A list of arcs, as three arrays."""

    tails: np.ndarray
    heads: np.ndarray
    lengths: np.ndarray

    def prices(self, penalties: np.ndarray) -> np.ndarray:
        """Return the lengths plus the penalties for leaving (row 0) and entering (row 1)."""
        return np.asarray(self.lengths + penalties[0][self.tails] + penalties[1][self.heads])

    def only(self, chosen: np.ndarray) -> "Arcs":
        """Select arcs by their indices, or by a mask."""
        return Arcs(*(column[chosen] for column in self))

    def joined(self, *others: "Arcs") -> "Arcs":
        return Arcs(*map(np.concatenate, zip(self, *others, strict=True)))

    def distinct(self) -> "Arcs":
        """Keep the first copy of each arc, and drop loops."""
        firsts = np.unique(self.tails.astype(np.int64) << 32 | self.heads, return_index=True)[1]
        return self.only(firsts[self.tails[firsts] != self.heads[firsts]])


def least_tree(arcs: Arcs, penalties: np.ndarray) -> Arcs:
    """Return Boruvka's minimum tree, cheapest arc first. The arcs must connect the cities."""
    order, parts = arcs.prices(penalties).argsort(), penalties.shape[1]
    one, other, ranks = arcs.tails[order], arcs.heads[order], np.arange(len(order))
    is_taken = np.zeros(len(order), bool)
    while parts > 1:
        own, places = np.arange(parts), np.arange(len(ranks))
        cheapest = np.full(parts, len(ranks))
        np.minimum.at(cheapest, one, places)
        np.minimum.at(cheapest, other, places)
        is_taken[ranks[cheapest]] = True
        leader = one[cheapest] + other[cheapest] - own
        is_root = (leader[leader] == own) & (own < leader)
        leader[is_root] = own[is_root]
        while not is_root[leader].all():
            leader = leader[leader]
        renamed, parts = (np.cumsum(is_root) - 1)[leader], int(is_root.sum())
        one, other = renamed[one], renamed[other]
        between = np.flatnonzero(one != other)
        one, other, ranks = one[between], other[between], ranks[between]
    return arcs.only(order[is_taken])


def least_tree_of_table(prices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two ends of each edge of a symmetric table's minimum tree, by Prim's method."""
    size, city = len(prices), 0
    reach, parents, is_out = np.full(size, np.inf), np.zeros(size, np.intp), np.ones(size, bool)
    for _ in range(size - 1):
        is_out[city], reach[city] = False, np.inf
        is_closer = (prices[city] < reach) & is_out
        reach[is_closer], parents[is_closer] = prices[city][is_closer], city
        city = int(reach.argmin())
    return np.arange(1, size), parents[1:]


class Bottlenecks:
    """An index that finds the dearest arc on the path between two cities of a tree.

    Kruskal's method lines the cities up, each part of the tree after the part that it joins. That
    arc is then the dearest of the joins between the two `positions`.
    """

    def __init__(self, tree: Arcs, penalties: np.ndarray) -> None:
        size = penalties.shape[1]
        leader, last = list(range(size)), list(range(size))
        following, joins = [0] * size, [-np.inf] * size
        columns = tree.tails.tolist(), tree.heads.tolist(), tree.prices(penalties).tolist()
        one = 0
        for one, other, price in zip(*columns, strict=True):
            while leader[one] != one:
                leader[one] = one = leader[leader[one]]
            while leader[other] != other:
                leader[other] = other = leader[leader[other]]
            following[last[one]], joins[last[one]] = other, price
            leader[other], last[one] = one, last[other]
        line = [one]
        for _ in range(size - 1):
            line.append(following[line[-1]])
        self.positions = np.empty(size, np.intp)
        self.positions[line] = np.arange(size)
        self._dearest = np.full((size.bit_length() + 1, size), -np.inf)  # [k]: of 2**(k - 1) joins
        self._dearest[1] = np.array(joins)[line]
        for row in range(2, len(self._dearest)):
            half, shorter = 1 << row - 2, self._dearest[row - 1]
            self._dearest[row, :-half] = np.maximum(shorter[:-half], shorter[half:])

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return the dearest arc between any cities at the positions `low` to `high`, inclusive."""
        row = np.frexp(high - low)[1]
        second = high - (1 << row >> 1)
        return np.asarray(np.maximum(self._dearest[row, low], self._dearest[row, second]))
