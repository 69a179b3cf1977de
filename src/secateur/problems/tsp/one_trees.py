"""The ascent of Held and Karp (1971) on a sparse graph, in steps that are short at any size.

A 1-tree is a spanning tree of all cities but the last, with that city's two cheapest edges. The
ascent penalises the cities that have more than two edges in the least one, and so makes it resemble
a trip. The last city is joined to all others, as the extra city of an open route must be.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.neighbours import WIDTH
from secateur.problems.tsp.prices import FAR, TIE, weight, wide

_ROW = 20  # edges of a city in the graph
_AT_ONCE = 1000  # cities that join the tree in a step
_MOMENTUM = 0.8
_SPREAD = 4  # neighbours, whose range of distances is a city's spread
_IN_TREE = -FAR  # in place of a key


def fields(count: int) -> dict[str, Any]:
    """Return the memory of the graph, of Prim's method and of the ascent."""
    return {
        "row": ((count, _ROW), np.uint32),
        "row_weight": ((count, _ROW), np.int64),
        **dict.fromkeys(("row_size", "link", "heap", "at"), (count, np.uint32)),
        **dict.fromkeys(("key", "heap_key", "entry", "degree"), (count, np.int64)),
        **dict.fromkeys(("spread", "heading"), (count, np.float64)),
        **dict.fromkeys(("grown", "waiting", "second", "spreads", "spread_bits"), np.int64),
    }


def connect(cities: Cities, memory: Any, one: int, other: int) -> None:
    """Add an edge to the graph, if it is new and both rows have room. The last city needs none."""
    sizes = memory.row_size
    if one == other or max(one, other) == len(sizes) - 1 or max(sizes[one], sizes[other]) == _ROW:
        return
    for index in range(sizes[one]):
        if memory.row[one, index] == other:
            return
    for _ in range(2):
        memory.row[one, sizes[one]] = other
        memory.row_weight[one, sizes[one]] = weight(cities, one, other)
        sizes[one] += 1
        one, other = other, one


def add_neighbours(cities: Cities, memory: Any, city: int) -> None:
    """Connect a city to its neighbours. How their distances spread is the scale of its steps.

    Edges that a rule fixes or forbids say nothing of that.
    """
    least, spread, plain = 0, 0, 0
    for index in range(WIDTH):
        other, arc = wide(memory.near[city, index]), memory.near_price[city, index]
        connect(cities, memory, city, other)
        is_plain = abs(arc) < (cities.fine // 2 if cities.has_rules else TIE)
        if is_plain and other < cities.size and plain < _SPREAD:
            least = least if plain else arc
            spread, plain = arc - least, plain + 1
    memory.spread[city] = spread
    memory.spreads += spread > 0
    while spread > 1:
        memory.spread_bits, spread = memory.spread_bits + 1, spread >> 1


def grow(cities: Cities, memory: Any) -> bool:
    """Go on with Prim's method, and return whether the least 1-tree is complete.

    `at` has a city's place in the heap, and then its number in the order of entry. `entry` has the
    price of the edge by which each number entered.
    """
    key, penalty, last = memory.key, memory.penalty, len(memory.key) - 1
    if memory.grown == 0:
        for city in range(last + 1):
            key[city], memory.degree[city] = FAR, 0
        memory.waiting, memory.heap[0], memory.link[0], memory.heap_key[0] = 1, 0, 0, FAR
        memory.degree[0] = -2  # the root enters by an edge to itself
    for number in range(memory.grown, min(memory.grown + _AT_ONCE, last)):
        city, memory.entry[number] = wide(memory.heap[0]), memory.heap_key[0]
        _pop(memory)
        key[city], memory.at[city] = _IN_TREE, number
        memory.degree[city] += 1
        memory.degree[memory.link[city]] += 1
        for index in range(memory.row_size[city]):
            other = wide(memory.row[city, index])
            through = memory.row_weight[city, index] + penalty[city] + penalty[other]
            if through < key[other]:
                is_new = key[other] == FAR
                place = memory.waiting if is_new else wide(memory.at[other])
                key[other], memory.link[other] = through, city
                memory.waiting += is_new
                _sift_up(memory, place, other, through)
        memory.grown = number + 1
    if memory.grown < last:
        return False
    _attach_last(cities, memory)
    memory.grown = 0
    return True


def _pop(memory: Any) -> None:
    """Remove the top of the heap. The gap sinks to the bottom, where the last entry fills it."""
    heap, keys, size, place = memory.heap, memory.heap_key, memory.waiting - 1, 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += keys[np.uint64(child + 1)] < keys[np.uint64(child)]
        city = heap[np.uint64(child)]
        heap[np.uint64(place)], keys[np.uint64(place)] = city, keys[np.uint64(child)]
        memory.at[city], place = place, child
    memory.waiting = size
    if place < size:
        _sift_up(memory, place, wide(heap[size]), keys[size])


def _sift_up(memory: Any, place: int, city: int, key: int) -> None:
    heap, keys = memory.heap, memory.heap_key
    while place > 0 and keys[np.uint64(place - 1 >> 1)] > key:
        above = np.uint64(place - 1 >> 1)
        heap[np.uint64(place)], keys[np.uint64(place)] = heap[above], keys[above]
        memory.at[heap[above]], place = place, place - 1 >> 1
    heap[np.uint64(place)], keys[np.uint64(place)], memory.at[city] = city, key, place


def _attach_last(cities: Cities, memory: Any) -> None:
    last = len(memory.key) - 1
    one, other, least, second = 0, 0, FAR, FAR
    for city in range(last):
        through = weight(cities, last, city) + memory.penalty[city]  # the last has none
        if through < least:
            one, other, least, second = city, one, through, least
        elif through < second:
            other, second = city, through
    memory.degree[one] += 1
    memory.degree[other] += 1
    memory.degree[last], memory.second = 2, second


def ascend(memory: Any, stride: float) -> None:
    """Move the penalties with the degrees of the last 1-tree, by this share of the spreads."""
    usual = 2.0 ** (memory.spread_bits / max(memory.spreads, 1) + 0.5)  # a geometric mean
    most = TIE / 16  # so that no sum of prices overflows
    for city in range(len(memory.key) - 1):
        heading = _MOMENTUM * memory.heading[city] + (1 - _MOMENTUM) * (memory.degree[city] - 2)
        scale = min(memory.spread[city], 100 * usual) + usual / 4
        moved = memory.penalty[city] + stride * scale * heading
        memory.heading[city], memory.penalty[city] = heading, int(max(-most, min(moved, most)))
