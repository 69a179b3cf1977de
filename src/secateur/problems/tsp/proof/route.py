"""The part of branching that the bounds share: a split on an edge, or a city at one of two ends.

The route is built wherever a bound asks no question. It grows at its head and at its tail. `front`
is the first empty position, and `first_city` the first that was chosen for the front, or -1.
"""

from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof import pins
from secateur.problems.tsp.proof.edges import Edges
from secateur.problems.tsp.proof.weights import write_bound
from secateur.toolkit import WORST

FIELDS = dict.fromkeys(("head", "tail", "front", "first_city"), np.int64)


def fields(cities: int) -> dict[str, Any]:
    """Return the working memory in which `bounds` finds those of the children."""
    return dict.fromkeys(("after_head", "before_tail", "answers"), (cities, np.int64))


def begin(tables: Any, edges: Edges) -> None:
    """Write the decisions of the root, in which only the pinned cities are placed."""
    decided.begin(tables, edges)
    edges.head, edges.tail = pins.first_head(tables), pins.first_tail(tables)
    edges.front, edges.first_city = tables.start >= 0, -1


def extend(tables: Any, edges: Edges, child: int, position: int) -> None:
    """Decide an edge, or put a city after the head or before the tail."""
    if position >= len(tables.distance):
        decided.decide(tables, edges, position, child)
    elif pins.is_pinned(tables, child):
        pass
    elif position == edges.front:
        decided.join(tables, edges, edges.head, child)
        edges.head, edges.front = child, position + 1
        edges.first_city = child if edges.first_city < 0 else edges.first_city
    else:
        decided.join(tables, edges, child, edges.tail)
        edges.tail = child


def give_up(node: Node, edges: Edges) -> int:
    """Branch a node that has nothing to offer."""
    bitset.clear(node.children)
    return int(edges.front)


def split(node: Node, first: int, second: int, too_much: int, work: Any) -> None:
    """Give a node the answers to a question for children, with these bounds."""
    bitset.clear(node.children)
    work.answers[0], work.answers[1] = first, second
    for answer in range(2):
        if work.answers[answer] < too_much:
            bitset.add(node.children, answer)


def is_decided(tables: Any, edges: Edges, node: Node) -> bool:
    """Return whether a node has just one route, and only one way to write it."""
    has_direction = not _is_reversible(tables) or node.depth >= pins.pin_count(tables) + 2
    return bool(edges.joined == len(edges.far) and has_direction and not edges.is_void)


def follow(tables: Any, edges: Edges, node: Node, too_much: int, work: Any) -> int:
    """Branch a node that `is_decided`: its child is the next city of the route."""
    bitset.clear(node.children)
    for vertex in (edges.first[edges.head], edges.second[edges.head]):
        city = vertex - decided.shift_of(tables)
        if city < len(tables.distance) and bitset.has(node.free, city) and edges.weight < too_much:
            bitset.add(node.children, city)
            work.after_head[city] = edges.weight
    return int(edges.front)


def begin_ends(tables: Any, edges: Edges, node: Node, bound: int, work: Any) -> None:
    """Start the bounds of both ends from the node's own. A reversed route is ruled out."""
    head, tail = edges.head, edges.tail
    after_head, before_tail = work.after_head, work.before_tail
    awaits_last = _is_reversible(tables) and node.depth == pins.pin_count(tables) + 1
    lowest, city = edges.first_city if awaits_last else -1, bitset.first(node.free)
    while city >= 0:
        after_head[city] = max(bound, _entry(tables, edges, head, city))
        before_tail[city] = max(
            bound, _entry(tables, edges, city, tail) if city > lowest else WORST
        )
        city = bitset.after(node.free, city)


def choose_end(tables: Any, edges: Edges, node: Node, too_much: int, work: Any) -> int:
    """Branch where fewer children survive, those near the limit counting less."""
    after_head, before_tail = work.after_head, work.before_tail
    front = back = 0
    city = bitset.first(node.free)
    while city >= 0:
        front += _promise(after_head[city], too_much)
        back += _promise(before_tail[city], too_much)
        city = bitset.after(node.free, city)

    count = len(tables.distance) - node.depth
    at_back = back < front
    if _is_reversible(tables) and node.depth < pins.pin_count(tables) + 2:
        at_back = edges.first_city >= 0
    ends = before_tail if at_back and count > 1 else after_head
    city = bitset.first(node.free)
    while city >= 0:
        if ends[city] >= too_much or front == 0 or back == 0:
            bitset.remove(node.children, city)
        city = bitset.after(node.free, city)
    return int(edges.front + (count - 1 if at_back else 0))


def bounds(
    tables: Any, edges: Edges, node: Node, position: int, out: np.ndarray, work: Any
) -> None:
    """Write out the bounds that `split` or `choose_end` has just used."""
    weights = work.after_head if position == edges.front else work.before_tail
    weights = weights if position < len(tables.distance) else work.answers
    child, is_pin = bitset.first(node.children), node.depth < pins.pin_count(tables)
    while child >= 0:
        write_bound(tables, out, child, tables.floor if is_pin else weights[child])
        child = bitset.after(node.children, child)


def _entry(tables: Any, edges: Edges, one: int, other: int) -> int:
    if decided.is_joined(tables, edges, one, other) or decided.is_open(tables, edges, one, other):
        return int(tables.entry[one, other])
    return WORST


def _promise(bound: int, too_much: int) -> int:
    return 0 if bound >= too_much else 1 + (too_much - bound >> 12)


def _is_reversible(tables: Any) -> bool:
    return bool(tables.is_symmetric and (not tables.is_open or pins.pin_count(tables) == 0))
