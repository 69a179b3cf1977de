"""Raises the bound of 1-trees by penalties on the degrees and by prices on the root's combs.

Each step follows an average of the last subgradients. The same average of the trees estimates each
edge's share in the fractional solution, as in Barahona and Anbil's (2000) volume algorithm. Any
penalties, and any prices from 0 up, give a bound. It is added up in integers, and floats only
decide how far to step.
"""

from typing import Any

import numpy as np

from secateur import bitset
from secateur.problems.tsp.proof import core as cores
from secateur.problems.tsp.proof import one_tree
from secateur.problems.tsp.proof.core import BITS, Core
from secateur.problems.tsp.proof.edges import Edges, copy_words
from secateur.toolkit import UNBOUNDED, WORST

_BITS = 12
WHOLE = 1 << _BITS  # the unit of shares and headings
_EFFORT = 1_000_000  # steps times edges; a stop waits for a node
_SAFE = 2.0**60  # what the prices may add to a bound
_HEADING, _SHARES = 15, 60  # the steps that each is an average of
_CUT_DAMPING = 4  # a price moves so much slower than a penalty, as it bears on more edges
_COOLING = 3.2  # over a whole ascent, failed steps shrink by e to this power


def ascend(tables: Any, edges: Edges, core: Core, too_much: int, steps: int, pace: float) -> int:
    """Return a node's bound, and note the best penalties and prices.

    `core` is left empty if the node has just one route. Otherwise it has the 1-tree of that bound,
    unless the bound is too much.
    """
    if not cores.gather(tables, edges, core, too_much):
        return WORST
    if edges.joined == len(edges.far):
        return int(edges.weight)
    cores.arrange(tables, edges, core)
    _begin(tables, edges, core)
    _recall(core, edges)
    steps = min(steps, _EFFORT // core.size)
    # Steps aim past the limit, or they would stall near it, and stand still where it is a tie.
    aim = max((too_much - tables.floor) // 10, tables.reach // 1000, tables.tie)
    best = bound = UNBOUNDED
    for step in range(steps + 1):
        bound = _relax(tables, edges, core)
        if bound >= too_much or step == steps:
            break
        _share(core, WHOLE // min(step + 1, _SHARES))
        norm, slack = _turn(tables, core, WHOLE // min(step + 1, _HEADING))
        if bound > best:
            best = bound
            _keep(core, edges)
            if slack == 0:
                break
        else:
            pace *= max(0.5, 1 - _COOLING / steps)
        if step + 1 < steps:
            rise = min(too_much - best + aim, tables.reach)
            _move(tables, core, pace * rise * WHOLE / max(norm, WHOLE))
        else:
            _recall(core, edges)
    return bound


def _begin(tables: Any, edges: Edges, core: Core) -> None:
    """Work out what the joined edges leave of each cut, and forget the cuts that they meet."""
    for cut in range(tables.cuts):
        core.shortfall[cut], core.cut_heading[cut] = tables.crossings[cut], 0
    for word in range(tables.words):
        core.sets[word] = -1
    for vertex in range(len(edges.far)):
        core.heading[vertex] = 0
        for other in (edges.first[vertex], edges.second[vertex]):
            if other > vertex:
                _cross(tables, core, vertex, other)
    for cut in range(tables.cuts):
        core.need[cut] = core.shortfall[cut]
        edges.prices[cut] *= core.need[cut] > 0
    for word in range(tables.words):
        needed = 0
        for bit in range(BITS):
            needed |= int(core.need[tables.cut_of[word, bit]] > 0) << bit
        core.sets[word] = needed
    for edge in range(core.size):
        core.share[edge] = 0


def _borders(tables: Any, core: Core, one: int, other: int, word: int) -> int:
    """Return a bit for each set whose border an edge crosses."""
    crossed = tables.inside[np.uint32(one), word] ^ tables.inside[np.uint32(other), word]
    return int(crossed & core.sets[word])


def _first_cut(tables: Any, word: int, borders: int) -> np.uint32:
    return np.uint32(tables.cut_of[word, np.uint32(bitset.trailing_zeros(np.uint64(borders)))])


def _cross(tables: Any, core: Core, one: int, other: int) -> None:
    for word in range(tables.words):
        borders = _borders(tables, core, one, other, word)
        while borders:
            core.shortfall[_first_cut(tables, word, borders)] -= 1
            borders &= borders - 1


def _relax(tables: Any, edges: Edges, core: Core) -> int:
    """Find the 1-tree for the present penalties and prices, and return its bound."""
    for edge in range(core.size):
        one, other = core.one[edge], core.other[edge]
        key = core.weight[edge] + core.penalties[np.uint32(one)] + core.penalties[np.uint32(other)]
        for word in range(tables.words):
            borders = _borders(tables, core, one, other, word)
            while borders:
                key -= core.prices[_first_cut(tables, word, borders)]
                borders &= borders - 1
        core.key[edge] = key
    if not one_tree.span(core):
        return WORST

    total, size = edges.weight, 0.0
    for vertex in core.ends[: core.end_count]:
        core.excess[np.uint32(vertex)] = -1 - int(edges.first[np.uint32(vertex)] < 0)
    for cut in range(tables.cuts):
        core.shortfall[cut] = core.need[cut]
    for edge in core.tree[: core.paths]:
        one, other = core.one[np.uint32(edge)], core.other[np.uint32(edge)]
        core.excess[np.uint32(one)] += 1
        core.excess[np.uint32(other)] += 1
        total += core.weight[np.uint32(edge)]
        _cross(tables, core, one, other)
    for vertex in core.ends[: core.end_count]:
        total += core.penalties[np.uint32(vertex)] * core.excess[np.uint32(vertex)]
    for cut in range(tables.cuts):
        size += float(core.prices[cut]) * abs(core.shortfall[cut])
        if size > _SAFE:
            return -int(_SAFE) * 2
        total += core.prices[cut] * core.shortfall[cut]
    return int(total)


def _share(core: Core, weight: int) -> None:
    """Mix the last tree into the shares, with this weight."""
    for edge in range(core.size):
        core.share[edge] -= core.share[edge] * weight >> _BITS
    for edge in core.tree[: core.paths]:
        core.share[np.uint32(edge)] += weight


def _turn(tables: Any, core: Core, weight: int) -> tuple[int, int]:
    """Mix the last tree into the heading, with this weight.

    Return the heading's squared length, and how far the tree is from a tour that costs its bound.
    """
    norm = slack = 0
    for vertex in core.ends[: core.end_count]:
        excess, heading = core.excess[np.uint32(vertex)], core.heading[np.uint32(vertex)]
        heading += (excess * WHOLE - heading) * weight >> _BITS
        core.heading[np.uint32(vertex)] = heading
        norm, slack = norm + heading * heading, slack + abs(excess)
    for cut in range(tables.cuts):
        shortfall, heading = core.shortfall[cut], core.cut_heading[cut]
        heading += (shortfall * WHOLE - heading) * weight >> _BITS
        core.cut_heading[cut] = heading
        if core.prices[cut] > 0 or heading > 0:
            norm, slack = norm + heading * heading // _CUT_DAMPING, slack + abs(shortfall)
    return norm, slack


def _move(tables: Any, core: Core, stride: float) -> None:
    """Take a step along the heading."""
    for vertex in core.ends[: core.end_count]:
        at = np.uint32(vertex)
        core.penalties[at] = _moved(core.penalties[at], stride * core.heading[at], tables.most)
    for cut in range(tables.cuts):
        price = _moved(core.prices[cut], stride / _CUT_DAMPING * core.cut_heading[cut], tables.most)
        core.prices[cut] = max(0, price) if core.need[cut] > 0 else 0


def _moved(value: int, change: float, most: int) -> int:
    return max(-most, min(value + int(max(-1.0 * most, min(change, 1.0 * most))), most))


def _keep(core: Core, edges: Edges) -> None:
    copy_words(edges.penalties, core.penalties)
    copy_words(edges.prices, core.prices)


def _recall(core: Core, edges: Edges) -> None:
    copy_words(core.penalties, edges.penalties)
    copy_words(core.prices, edges.prices)
