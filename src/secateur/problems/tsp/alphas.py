"""Candidates by alpha-nearness (Helsgaun, 2000), from the last tree of an ascent.

An edge's *alpha* is how much dearer the least 1-tree with that edge is: its price, less that of the
dearest edge on the tree's path between its ends. In the order in which Prim's method took the
cities, that is the dearest `entry` after one end, up to the other.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import neighbours, one_trees
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.neighbours import WIDTH
from secateur.problems.tsp.prices import FAR, price, wide

_CONNECTED = 6  # of a city's best edges, which the next ascent has in its graph


def fields(count: int) -> dict[str, Any]:
    """Return the memory. `higher` has for each entry the last one before it that was dearer."""
    return {"higher": (count, np.uint32), "alphas": (WIDTH, np.int64)}


def index_tree(memory: Any) -> None:
    """Fill `higher`. The first entry is dearer than all."""
    for number in range(1, len(memory.order) - 1):
        before = number - 1
        while memory.entry[before] <= memory.entry[number]:
            before = wide(memory.higher[before])
        memory.higher[number] = before


def choose(cities: Cities, memory: Any, city: int, width: int) -> None:
    """Fill a city's list with the `width` edges of least alpha, cheapest first.

    They are sought beyond the graph too, which so gains the long edges that it lacked.
    """
    near, prices, alphas = memory.near[city], memory.near_price[city], memory.alphas
    last = len(memory.order) - 1
    for slot in range(WIDTH):
        near[slot], prices[slot], alphas[slot] = city, FAR, FAR
    listed = 0 if city == last else neighbours.list_all(cities, memory, city)
    known = listed + wide(memory.row_size[city])
    for index in range(last if city == last else known + 1):
        other = index if city == last else last
        if index < listed:
            other = memory.running[0, index]
        elif index < known:
            other = wide(memory.row[city, index - listed])
        edge = price(cities, memory, 2 * city, 2 * other)
        alpha = max(edge - _replaced(memory, city, other), 0)
        if alpha <= alphas[WIDTH - 1]:
            _insert(memory, city, other, edge, alpha)
    for slot in range(WIDTH):
        if slot < _CONNECTED:
            one_trees.connect(cities, memory, city, wide(near[slot]))
        if slot >= width:
            near[slot], prices[slot] = city, FAR
        at = slot
        while at > 0 and prices[at - 1] > prices[at]:
            near[at - 1], near[at] = near[at], near[at - 1]
            prices[at - 1], prices[at] = prices[at], prices[at - 1]
            at -= 1


def _replaced(memory: Any, one: int, other: int) -> int:
    """Return the price of the edge that this one would push out of the 1-tree."""
    if max(one, other) == len(memory.order) - 1:
        return int(memory.second)
    low, high = min(memory.at[one], memory.at[other]), max(memory.at[one], memory.at[other])
    while memory.higher[high] > low:
        high = memory.higher[high]
    return int(memory.entry[high])


def _insert(memory: Any, city: int, other: int, edge: int, alpha: int) -> None:
    """Put an edge in its place by alpha and then by price, unless it is there already."""
    near, prices, alphas = memory.near[city], memory.near_price[city], memory.alphas
    is_placed = False
    for slot in range(WIDTH):
        if near[slot] == other:
            return
        if is_placed or alpha < alphas[slot] or (alpha == alphas[slot] and edge < prices[slot]):
            near[slot], other, is_placed = other, wide(near[slot]), True
            prices[slot], edge = edge, prices[slot]
            alphas[slot], alpha = alpha, alphas[slot]
