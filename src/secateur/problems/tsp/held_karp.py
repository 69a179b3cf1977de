"""The bound of Held and Karp (1970, 1971): spanning trees with penalties on the degrees.

A path from the head to the tail is a tree on the free cities, an arc from the head and one to the
tail. Penalties for leaving and for entering each city change the weight of every path alike, but
not that of other trees, and subgradient steps raise them where a degree is too high. On an
asymmetric instance a tree takes each edge in its cheaper direction.

Every node starts from the root's penalties and leaves out the arcs that the root's reduced costs
eliminate. All is in integers, so that every device builds the same search tree.
"""

from typing import Any

import numpy as np

from secateur import Node, bitset
from secateur.problems.tsp import partial
from secateur.problems.tsp.partial import AFTER_HEAD, BEFORE_TAIL, HEAD, LENGTH, TAIL
from secateur.toolkit import UNBOUNDED, WORST

# Rows of scratch. Those in pairs are for leaving and for entering.
PENALTY, BEST, _EXCESS, _DIRECTION = range(partial.SCRATCH_ROWS, partial.SCRATCH_ROWS + 8, 2)
CITIES, PARENT, _KEY, _FRONTIER, _REACH, SCRATCH_ROWS = range(_DIRECTION + 2, _DIRECTION + 8)
LEAVE, ENTER = 0, 1

MOST_STEPS = 30  # at a node
_NODE_EFFORT = 2_000_000  # steps times pairs of cities; a stop waits for a node
_PATIENCE = 4  # steps in vain, after which a node's steps shrink
_UNIT = 16  # of a direction


def branch(tables: Any, state: np.ndarray, node: Node, scratch: np.ndarray) -> int:
    """Bound the children at both ends, and choose one."""
    if node.depth < partial.pin_count(tables):
        return partial.place_pin(tables, node)
    too_much = partial.cut(tables, node)
    count = begin(tables, state, node, too_much, scratch)
    steps = max(1, min(MOST_STEPS, _NODE_EFFORT // (count * count)))
    if ascend(tables, state, count, too_much, steps, _PATIENCE, scratch) >= too_much:
        bitset.clear(node.children)
    return partial.choose_end(tables, state, node, too_much, scratch)


def begin(tables: Any, state: np.ndarray, node: Node, too_much: int, scratch: np.ndarray) -> int:
    """List the free cities, with their penalties and the arcs that remain; return their number."""
    partial.begin_ends(tables, state, node, scratch)
    count = 0
    for city in range(len(tables.distance)):
        scratch[_KEY, city] = UNBOUNDED
        if bitset.has(node.free, city):
            reach = 0
            for other in tables.near[city]:
                if min(tables.entry[city, other], tables.entry[other, city]) >= too_much:
                    break
                reach += 1
            scratch[CITIES, count], scratch[_REACH, city] = city, reach
            count += 1
            for side in range(2):
                scratch[PENALTY + side, city] = tables.duals[side, city]
                scratch[_DIRECTION + side, city] = 0
    return count


def ascend(
    tables: Any,
    state: np.ndarray,
    count: int,
    too_much: int,
    steps: int,
    patience: int,
    scratch: np.ndarray,
) -> int:
    """Run the subgradient ascent, and return the best bound that it met.

    Each step aims at a level above that bound, which comes closer when steps fail.
    """
    best, reach, in_vain = UNBOUNDED, tables.stride, 0
    for step in range(steps):
        bound = relax(tables, state, count, too_much, scratch)
        if bound >= too_much:
            return bound
        if step == 0:
            reach = min(reach, too_much - bound) * 2
        in_vain += 1
        if bound > best:
            best, in_vain = bound, 0
            for city in scratch[CITIES, :count]:
                for side in range(2):
                    scratch[BEST + side, city] = scratch[PENALTY + side, city]
        elif in_vain >= patience:
            reach, in_vain = reach - reach // 3, 0
        if not _step(tables, count, min(best - bound + reach, tables.stride * 8), scratch):
            break
    return best


def relax(tables: Any, state: np.ndarray, count: int, too_much: int, scratch: np.ndarray) -> int:
    """Return the bound for the present penalties, and raise the bounds of the children."""
    leave, enter = scratch[PENALTY + LEAVE], scratch[PENALTY + ENTER]
    from_head, tail = tables.weight[state[HEAD]], state[TAIL]
    total, first, last, to_first, from_last = state[LENGTH], -1, -1, WORST, WORST
    for place in range(count):
        city = np.uint32(scratch[CITIES, place])
        scratch[_KEY, city] = WORST
        scratch[_EXCESS + LEAVE, city] = scratch[_EXCESS + ENTER, city] = -1
        total -= leave[city] + enter[city]
        if scratch[AFTER_HEAD, city] < too_much and from_head[city] + enter[city] < to_first:
            first, to_first = int(city), from_head[city] + enter[city]
        back = tables.weight[city, tail] + leave[city]
        if scratch[BEFORE_TAIL, city] < too_much and back < from_last:
            last, from_last = int(city), back
    tree = _span(tables, count, too_much, scratch) if min(first, last) >= 0 else WORST
    if tree == WORST:
        return WORST

    scratch[_EXCESS + ENTER, first] += 1
    scratch[_EXCESS + LEAVE, last] += 1
    total += tree + to_first + from_last
    for place in range(count):
        city = np.uint32(scratch[CITIES, place])
        as_first = total + (from_head[city] + enter[city] - to_first)
        as_last = total + (tables.weight[city, tail] + leave[city] - from_last)
        scratch[AFTER_HEAD, city] = max(scratch[AFTER_HEAD, city], as_first)
        scratch[BEFORE_TAIL, city] = max(scratch[BEFORE_TAIL, city], as_last)
    return int(total)


def _span(tables: Any, count: int, too_much: int, scratch: np.ndarray) -> int:
    """Return the weight of Prim's tree, or WORST if there is none.

    The cities are listed anew as they join. A parent is written `~city` if the arc leads to it.
    """
    leave, enter = scratch[PENALTY + LEAVE], scratch[PENALTY + ENTER]
    key, parent, frontier = scratch[_KEY], scratch[PARENT], scratch[_FRONTIER]
    weight, entry = tables.weight, tables.entry
    city, total, waiting = np.uint32(scratch[CITIES, 0]), 0, 0
    key[city] = UNBOUNDED
    for joined in range(1, count):
        for rank in range(scratch[_REACH, city]):
            other = np.uint32(tables.near[city, rank])
            cost, link = weight[city, other] + leave[city] + enter[other], np.int64(city)
            if not tables.is_symmetric:
                back = weight[other, city] + leave[other] + enter[city]
                if entry[city, other] >= too_much or (
                    back < cost and entry[other, city] < too_much
                ):
                    cost, link = back, ~link
            if cost < key[other]:
                frontier[waiting] = other
                waiting += int(key[other] == WORST)
                key[other], parent[other] = cost, link
        if waiting == 0:
            return WORST

        nearest, least = 0, WORST
        for place in range(waiting):
            candidate = key[np.uint32(frontier[place])]
            if candidate < least:
                nearest, least = place, candidate
        city, waiting = np.uint32(frontier[nearest]), waiting - 1
        frontier[nearest], scratch[CITIES, joined], key[city] = frontier[waiting], city, UNBOUNDED
        total += least
        is_to_parent = int(parent[city] < 0)
        scratch[_EXCESS + ENTER - is_to_parent, city] += 1
        scratch[_EXCESS + LEAVE + is_to_parent, max(parent[city], ~parent[city])] += 1
    return total


def _step(tables: Any, count: int, rise: int, scratch: np.ndarray) -> bool:
    """Take Polyak's step along the excess degrees and half the last direction. False on a path."""
    norm, excess = 0, 0
    for place in range(count):
        city = np.uint32(scratch[CITIES, place])
        both = scratch[_EXCESS + LEAVE, city] + scratch[_EXCESS + ENTER, city]
        for side in range(2):
            own = both if tables.is_symmetric else scratch[_EXCESS + side, city]
            before = scratch[_DIRECTION + side, city]
            now = _UNIT * own + (before + int(before < 0) >> 1)
            scratch[_DIRECTION + side, city] = now
            norm, excess = norm + now * now, excess | own
    if not excess:
        return False

    stride = rise // max(_UNIT, norm // (2 * _UNIT if tables.is_symmetric else _UNIT))
    for place in range(count):
        city = np.uint32(scratch[CITIES, place])
        for side in range(2):
            moved = scratch[PENALTY + side, city] + stride * scratch[_DIRECTION + side, city]
            scratch[PENALTY + side, city] = max(-tables.most, min(moved, tables.most))
    return True
