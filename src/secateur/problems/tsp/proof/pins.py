"""The ends of a route. A given start or end is *pinned*, and the top of the tree only places it.

What is left to find is always a path from a *head*, through the free cities, to a *tail*. An end of
an open route that is not pinned is the extra city.
"""

from typing import Any

from secateur import Node, bitset
from secateur.problems.tsp.proof.weights import threshold


def first_head(tables: Any) -> int:
    """Return the head at the root: the given start, or else the extra city."""
    return int(tables.start) if tables.start >= 0 else len(tables.distance)


def first_tail(tables: Any) -> int:
    """Return the tail at the root: a round trip's start, the given end, or the extra city."""
    if not tables.is_open:
        return int(tables.start)
    return int(tables.end) if tables.end >= 0 else len(tables.distance)


def is_pinned(tables: Any, city: int) -> bool:
    """Return whether a city is the given start or end."""
    return bool(city == tables.start or city == tables.end)


def pin_count(tables: Any) -> int:
    """Return the number of levels at the top of the tree that only place pinned cities."""
    return int(tables.start >= 0) + int(tables.end >= 0)


def place_pin(tables: Any, node: Node) -> int:
    """Branch at one of the levels that place a pinned city."""
    if tables.floor >= threshold(tables, node):
        bitset.clear(node.children)
    return 0 if node.depth == 0 and tables.start >= 0 else len(tables.distance) - 1
