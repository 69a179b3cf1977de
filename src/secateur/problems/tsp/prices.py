"""What an arc costs the heuristic: its weight, and its price, which adds two penalties to that.

Penalties change all trips alike, but prices say far better which arcs are worth having. Those of
an ATSP are the assignment's duals, for entering a city and for leaving it. Otherwise a city has
one, from Held and Karp's ascent.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.problems.tsp.cities import Cities, weight_of

TIE = 2**59  # binds a route's given ends to the extra city; no other weights make up for it
FAR = 2**62  # a price that no gain reaches

wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""Reads a `uint32`. Indices are stored so to be small, and known not to be negative."""


def weight(cities: Cities, one: int, other: int) -> int:
    """Return an arc's weight. The heuristic reads no other distance, but to cost a full route."""
    extra = cities.size
    if one == extra:
        is_tied = other == cities.start or (cities.is_symmetric and other == cities.end)
        return -TIE if is_tied else 0
    if other == extra:
        is_tied = one == cities.end or (cities.is_symmetric and one == cities.start)
        return -TIE if is_tied else 0
    return weight_of(cities, one, other)


def is_directed(memory: Any) -> bool:
    """Return whether the instance is asymmetric. In exact code this is a constant."""
    return len(memory.penalty) != len(memory.order)


def owner(memory: Any, port: int) -> np.uint64:
    """Return the index of a port's penalty and candidates. Only on an ATSP are they its own."""
    return np.uint64(port if is_directed(memory) else port >> 1)


def price(cities: Cities, memory: Any, one: int, other: int) -> int:
    """Return the price of the edge between two ports."""
    if is_directed(memory) and other & 1:
        one, other = other, one
    penalties = memory.penalty[owner(memory, one)] + memory.penalty[owner(memory, other)]
    return int(weight(cities, one >> 1, other >> 1) + penalties)
