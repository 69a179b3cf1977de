"""A route that grows at both ends, and the part of branching that every bound shares.

What is left to find is a path from a *head*, through the free cities, to a *tail*. An end of an
open route that is not pinned is the extra city. Pinned cities count as placed from the start.
All sums here are in the instance's weights.
"""

import math
from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp.cities import MAX_SUM
from secateur.toolkit import RELATIVE, WORST

# The state: the head, the tail, the first empty position, the first city that was chosen for the
# front or -1, and the weight so far.
HEAD, TAIL, FRONT, FIRST, LENGTH, STATE_SIZE = range(6)
# The first rows of scratch: the bound of each city as the head's successor, and before the tail.
AFTER_HEAD, BEFORE_TAIL, SCRATCH_ROWS = range(3)


def first_head(tables: Any) -> int:
    """Return the head at the root: the given start, or else the extra city."""
    return int(tables.start) if tables.start >= 0 else len(tables.distance)


def first_tail(tables: Any) -> int:
    """Return the tail at the root: a round trip's start, the given end, or the extra city."""
    if not tables.is_open:
        return int(tables.start)
    return int(tables.end) if tables.end >= 0 else len(tables.distance)


def root(tables: Any, state: np.ndarray, scratch: np.ndarray) -> None:
    """Write the state in which only the pinned cities are placed."""
    state[HEAD], state[TAIL] = first_head(tables), first_tail(tables)
    state[FRONT], state[FIRST], state[LENGTH] = tables.start >= 0, -1, tables.offset


def extend(tables: Any, state: np.ndarray, city: int, position: int, scratch: np.ndarray) -> None:
    """Put a city after the head or before the tail."""
    if is_pinned(tables, city):
        return
    if position == state[FRONT]:
        state[LENGTH] += tables.weight[state[HEAD], city]
        state[HEAD], state[FRONT] = city, position + 1
        state[FIRST] = city if state[FIRST] < 0 else state[FIRST]
    else:
        state[LENGTH] += tables.weight[city, state[TAIL]]
        state[TAIL] = city


def is_pinned(tables: Any, city: int) -> bool:
    """Return whether a city is the given start or end."""
    return bool(city == tables.start or city == tables.end)


def pin_count(tables: Any) -> int:
    """Return the number of levels at the top of the tree that only place pinned cities."""
    return int(tables.start >= 0) + int(tables.end >= 0)


def place_pin(tables: Any, node: Node) -> int:
    """Branch at one of the levels that place a pinned city."""
    if tables.floor >= cut(tables, node):
        bitset.clear(node.children)
    return 0 if node.depth == 0 and tables.start >= 0 else len(tables.distance) - 1


def cut(tables: Any, node: Node) -> int:
    """Return the least weight that is pruned. A float proof spends half its tolerance on ties."""
    limit, spared = node.limit, 0.0 if node.exhaustive else RELATIVE / 2
    if limit * 1.0 * tables.scale >= 2.0 * MAX_SUM:
        return int(tables.ceiling)
    if limit * 1.0 * tables.scale <= -2.0 * MAX_SUM:
        return -2 * MAX_SUM
    if tables.is_real:
        scaled = math.ceil((limit - abs(limit) * spared) * tables.scale)
    else:
        scaled = (int(limit) - 1) * int(tables.scale) + 1
    return min(scaled, int(tables.ceiling))


def write_bound(tables: Any, out: np.ndarray, city: int, weight: int) -> None:
    """Write a weight to `out[city]` as a bound in the units of the distances."""
    if tables.is_real:
        out[city] = weight / tables.scale
    else:
        out[city] = -(-weight >> bitset.trailing_zeros(np.uint64(tables.scale)))


def begin_ends(tables: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> None:
    """Start the bounds of both ends from what the root knows. A reversed route is ruled out."""
    lowest = state[FIRST] if _awaits_last(tables, node) else -1
    city = bitset.first(node.free)
    while city >= 0:
        scratch[AFTER_HEAD, city] = tables.entry[state[HEAD], city]
        scratch[BEFORE_TAIL, city] = tables.entry[city, state[TAIL]] if city > lowest else WORST
        city = bitset.after(node.free, city)


def choose_end(tables: Any, state: np.ndarray, node: Node, too_much: int, scratch: Any) -> int:
    """Branch where fewer children survive, those near the limit counting less."""
    front = back = 0
    city = bitset.first(node.free)
    while city >= 0:
        front += _promise(scratch[AFTER_HEAD, city], too_much)
        back += _promise(scratch[BEFORE_TAIL, city], too_much)
        city = bitset.after(node.free, city)

    count = len(tables.distance) - node.depth
    at_back = back < front
    if _is_reversible(tables) and node.depth < pin_count(tables) + 2:
        at_back = state[FIRST] >= 0
    ends = scratch[BEFORE_TAIL if at_back and count > 1 else AFTER_HEAD]
    city = bitset.first(node.free)
    while city >= 0:
        if ends[city] >= too_much or front == 0 or back == 0:
            bitset.remove(node.children, city)
        city = bitset.after(node.free, city)
    return int(state[FRONT] + count - 1 if at_back else state[FRONT])


def bounds(
    tables: Any, state: np.ndarray, node: Node, position: int, out: np.ndarray, scratch: np.ndarray
) -> None:
    """Write out the bounds of the end that `choose_end` has just chosen."""
    ends = scratch[AFTER_HEAD if position == state[FRONT] else BEFORE_TAIL]
    city = bitset.first(node.children)
    while city >= 0:
        write_bound(tables, out, city, tables.floor if is_pinned(tables, city) else ends[city])
        city = bitset.after(node.children, city)


def _promise(bound: int, too_much: int) -> int:
    return 0 if bound >= too_much else 1 + (too_much - bound >> 12)


def _is_reversible(tables: Any) -> bool:
    return bool(tables.is_symmetric and (not tables.is_open or pin_count(tables) == 0))


def _awaits_last(tables: Any, node: Node) -> bool:
    return _is_reversible(tables) and node.depth == pin_count(tables) + 1
