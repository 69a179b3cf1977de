"""What a node has decided about the edges of the `graph`: some are joined, and some excluded.

The joined edges form paths. An edge is named by its two cities: from and to where arcs have a
direction, and otherwise the lesser first.
"""

from typing import Any

import numpy as np

_MOST_SPLITS = 1000

Edges = Any
"""A state: a record with the `fields` here, and with the notes of a bound."""


def splits_for(cities: int) -> int:
    """Return how many questions a path may have. Below those, the route is built city by city."""
    return min(3 * cities, _MOST_SPLITS)


def fields(cities: int, vertices: int) -> dict[str, Any]:
    """Return the fields of a state that hold its decisions."""
    return {
        **dict.fromkeys(("weight", "joined", "exclusions", "is_void"), np.int64),
        # The vertices that each is joined to, or -1, and for the end of a path its other end.
        **dict.fromkeys(("first", "second", "far"), (vertices, np.int16)),
        # An entry has an edge's second city, and above 16 bits the last entry from its first city.
        "excluded": (splits_for(cities), np.int32),
        "last_excluded": (cities, np.int16),
    }


def copy_words(copy: np.ndarray, original: np.ndarray) -> None:
    """Copy a state, or a part of one."""
    for word in range(len(copy)):
        copy[word] = original[word]


def shift_of(tables: Any) -> int:
    """Return what is added to an edge's second city to give its vertex: 0 without directions."""
    return len(tables.penalties) - len(tables.entry)


def begin(tables: Any, edges: Edges) -> None:
    """Join only the edges that every route has."""
    shift, extra = shift_of(tables), len(tables.distance)
    edges.weight, edges.joined, edges.is_void, edges.exclusions = tables.offset, shift, 0, 0
    for vertex in range(len(edges.far)):
        twin = vertex + shift if vertex < shift else vertex - shift
        edges.first[vertex], edges.second[vertex], edges.far[vertex] = -1, -1, twin
        if shift:
            edges.first[vertex] = twin
    for city in range(len(edges.last_excluded)):
        edges.last_excluded[city] = -1
    if tables.is_open and tables.start >= 0:
        join(tables, edges, extra, tables.start)
    if tables.end >= 0:
        join(tables, edges, tables.end, extra)


def is_joined(tables: Any, edges: Edges, one: int, other: int) -> bool:
    """Return whether the edge between two cities is joined."""
    vertex = other + shift_of(tables)
    return bool(edges.first[one] == vertex or edges.second[one] == vertex)


def fits(edges: Edges, one: int, other: int) -> bool:
    """Return whether an edge between two vertices would join two paths, or close the last one."""
    if max(edges.second[np.uint32(one)], edges.second[np.uint32(other)]) >= 0:
        return False
    return bool(edges.far[np.uint32(one)] != other or edges.joined == len(edges.far) - 1)


def is_open(tables: Any, edges: Edges, one: int, other: int) -> bool:
    """Return whether the edge between two cities can still be joined."""
    if not fits(edges, one, other + shift_of(tables)):
        return False
    if shift_of(tables) == 0:
        one, other = min(one, other), max(one, other)
    entry = edges.last_excluded[np.uint32(one)]
    while entry >= 0 and edges.excluded[entry] & 0xFFFF != other:
        entry = edges.excluded[entry] >> 16
    return bool(entry < 0)


def join(tables: Any, edges: Edges, one: int, other: int) -> None:
    """Put the edge between two cities into every route of the node, or leave it none."""
    vertex = other + shift_of(tables)
    if is_joined(tables, edges, one, other):
        return
    if not is_open(tables, edges, one, other):
        edges.is_void = 1
        return
    here, there = edges.far[one], edges.far[vertex]
    edges.far[here], edges.far[there] = there, here
    _link(edges, one, vertex)
    _link(edges, vertex, one)
    edges.weight += tables.weight[one, other]
    edges.joined += 1


def question_of(tables: Any, one: int, other: int, joins_first: bool) -> int:
    """Return what `branch` returns to ask for an edge. The answer 0, which is tried first, says
    that a route has the edge if `joins_first`, and otherwise that it has not.
    """
    return len(tables.distance) + 2 * (one * (len(tables.distance) + 1) + other) + int(joins_first)


def decide(tables: Any, edges: Edges, branching: int, answer: int) -> None:
    """Join or exclude the edge of a question."""
    question = branching - len(tables.distance)
    one, other = divmod(question >> 1, len(tables.distance) + 1)
    if answer != question & 1:
        join(tables, edges, one, other)
    elif is_joined(tables, edges, one, other):
        edges.is_void = 1
    else:
        entry = edges.exclusions
        edges.excluded[entry] = edges.last_excluded[one] << 16 | other
        edges.last_excluded[one], edges.exclusions = entry, entry + 1


def answer(tables: Any, order: np.ndarray, question: int, scratch: np.ndarray) -> int:
    """Return a route's answer to a question."""
    one, other = divmod(question >> 1, len(order) + 1)
    has_edge, before = False, len(order) if tables.is_open else order[-1]
    for position in range(len(tables.entry)):
        city = order[position] if position < len(order) else position
        has_edge |= before == one and city == other
        has_edge |= before == other and city == one and shift_of(tables) == 0
        before = city
    return int(has_edge) ^ question & 1


def _link(edges: Edges, vertex: int, partner: int) -> None:
    if edges.first[vertex] < 0:
        edges.first[vertex] = partner
    else:
        edges.second[vertex] = partner
