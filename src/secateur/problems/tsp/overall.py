"""A bound for a whole instance that compiles nothing: Held and Karp's (1970), in NumPy.

A route without its closing arc is a spanning tree, and penalties for leaving and for entering each
city change all round trips alike. The penalties are raised on a few arcs a city. That proves
nothing, so only a tree that is the least among all arcs is believed. A fixed edge is paid for in
advance, and is then as short as any.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from secateur.problems.tsp import vicinity
from secateur.problems.tsp.boxes import Boxes
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.metrics import Metric
from secateur.problems.tsp.places import Places
from secateur.problems.tsp.spanning import Arcs, least_tree, least_tree_of_table

_NEAREST = 6
_EFFORT, _FEWEST_STEPS, _MOST_STEPS = 700_000, 20, 150  # of an ascent; the effort is steps x cities
_FIRST_STRIDE, _LAST_STRIDE = 0.3, 0.01  # of the spread of a city's arcs
_MOMENTUM = 0.5
_ASCENTS = 3
_MOST_ASSIGNED = 700  # cities: the time is cubic on some tables
_NEGLIGIBLE = 1e-3  # of a bound
_ROUNDING = 1e-13  # of the sizes of its terms: a hundred times what floats can lose in the sums


class _Graph(NamedTuple):
    """What the ascent needs to know of an instance."""

    arcs: Arcs
    """Some that are likely to be in trees. They connect the cities."""
    penalties: np.ndarray
    """To start from."""
    around: Callable[[int], tuple[np.ndarray, np.ndarray]]
    """The distances from a city, and to it."""
    perfected: Callable[[Arcs, np.ndarray], Arcs | None]
    """Improves a tree to the minimum over all arcs, as `Boxes.perfected` does."""
    shortest: float
    """A number that is at most 0 and at most any distance."""


def for_table(cities: Cities) -> float:
    """Bound an instance with a distance table. A forbidden arc counts only as a long one."""
    size, table = cities.size, cities.distance.astype(np.float64)
    if size == 1:
        return 0
    shortest, paid = table.min(), 0.0
    if cities.has_rules:
        table[cities.weight[:size, :size] >= cities.ceiling] = 2 * (table.max() - shortest)
        is_fixed = cities.weight[:size, :size] < cities.ceiling - cities.fine
        paid = (table[is_fixed] - shortest).sum() / (1 + cities.is_symmetric)
        table[is_fixed] = shortest
    np.fill_diagonal(table, np.inf)
    penalties = np.zeros((2, size))
    if not cities.is_symmetric:
        penalties[0] = -table.min(axis=1)
        penalties[1] = -(table + penalties[0, :, None]).min(axis=0)

    def priced(penalties: np.ndarray) -> np.ndarray:
        return np.asarray(table + penalties[0, :, None] + penalties[1])

    def least(prices: np.ndarray) -> Arcs:
        edges = prices if cities.is_symmetric else np.minimum(prices, prices.T)
        one, other = least_tree_of_table(edges)
        is_forward = prices[one, other] <= prices[other, one]
        tails, heads = np.where(is_forward, (one, other), (other, one))
        return Arcs(tails, heads, table[tails, heads])

    prices, count = priced(penalties), min(_NEAREST, size - 1)
    arcs, own = least(prices), np.repeat(np.arange(size), count)
    for is_back in range(1 if cities.is_symmetric else 2):
        near = (prices.T if is_back else prices).argpartition(count - 1)[:, :count].ravel()
        tails, heads = (near, own) if is_back else (own, near)
        arcs = arcs.joined(Arcs(tails, heads, table[tails, heads]))
    graph = _Graph(
        arcs,
        penalties,
        lambda city: (table[city], table[:, city]),
        lambda tree, penalties: least(priced(penalties)),
        shortest,
    )
    bound = _bound(cities, graph)
    if not cities.is_symmetric and size <= _MOST_ASSIGNED:
        bound = max(bound, _assignment(cities, table))
    return _total(bound, paid, cities.distance.dtype.kind != "f")


def for_places(places: Places, metric: Metric) -> float:
    """Bound an instance without a table, in time of about n log n."""
    size, axes = places.size, np.ascontiguousarray(places.points.T)
    if size == 1:
        return 0
    boxes, spots = Boxes(places.points, metric), vicinity.spots(places.points, metric)
    near = vicinity.nearest(spots, spots, 1 + _NEAREST, metric.norm)
    route = places.first[places.first < size].astype(np.intp)
    city, slot = np.nonzero(places.partners > np.arange(size)[:, None])
    fixed = boxes.arcs(city, places.partners[city, slot])
    paid = fixed._replace(lengths=0 * fixed.lengths)
    arcs = paid.joined(  # first, so that `distinct` keeps them
        boxes.arcs(np.repeat(np.arange(size), near.shape[1]), near.ravel()),
        boxes.arcs(route[:-1], route[1:]),
    )

    def around(city: int) -> tuple[np.ndarray, np.ndarray]:
        distances = metric.between(axes, axes[:, city])
        distances[[other for other in places.partners[city] if other >= 0]] = 0
        return distances, distances

    graph = _Graph(arcs, np.zeros((2, size)), around, boxes.perfected, 0)
    return _total(_bound(places, graph), fixed.lengths.sum(), metric.is_whole)


def _assignment(cities: Cities, table: np.ndarray) -> float:
    """Return the assignment bound, which is far above the ascent's where many arcs tie."""
    from scipy.optimize import linear_sum_assignment

    costs = np.pad(table, (0, int(cities.is_open)))  # an open route passes the extra city
    np.fill_diagonal(costs, np.inf)
    if cities.start >= 0 and cities.is_open:
        costs[:-1, cities.start] = np.inf
    if cities.end >= 0:
        costs[cities.end, :-1] = np.inf
    largest = np.abs(costs[costs < np.inf]).max()
    return float(costs[linear_sum_assignment(costs)].sum() - _ROUNDING * cities.size**2 * largest)


def _total(bound: float, paid: float, is_whole: bool) -> float:
    bound += paid * (1 - _ROUNDING)
    return math.ceil(bound) if is_whole else float(bound)


def _bound(route: Cities | Places, graph: _Graph) -> float:
    """Return the best verified bound. An ascent that relied on missing arcs is redone with them."""
    arcs, penalties = graph.arcs, graph.penalties
    best = graph.shortest * route.size * (1 + _ROUNDING)
    for ascent in range(_ASCENTS):
        if route.is_symmetric:
            ends = np.minimum(arcs.tails, arcs.heads), np.maximum(arcs.tails, arcs.heads)
            arcs = Arcs(*ends, arcs.lengths)
        arcs = arcs.distinct()
        hoped, penalties = _ascend(route, graph, arcs, penalties, _FIRST_STRIDE / 2**ascent)
        for tried in (penalties, graph.penalties)[: 1 if ascent else 2]:
            if (tree := graph.perfected(least_tree(arcs, tried), tried)) is not None:
                best, arcs = max(best, _relax(route, graph, tree, tried)[0]), arcs.joined(tree)
            if best >= hoped - _NEGLIGIBLE * abs(hoped):
                return best
    return best


def _ascend(
    route: Cities | Places, graph: _Graph, arcs: Arcs, penalties: np.ndarray, stride: float
) -> tuple[float, np.ndarray]:
    """Return the best value on these arcs, and its penalties. Each city has its own step scale."""
    steps = max(_FEWEST_STEPS, min(_EFFORT // route.size, _MOST_STEPS, 10 * route.size))
    spreads, heading = _spreads(graph.arcs, graph.penalties), np.zeros_like(penalties)
    best = -math.inf, penalties
    for share in np.geomspace(stride, _LAST_STRIDE * stride / _FIRST_STRIDE, steps):
        value, excess = _relax(route, graph, least_tree(arcs, penalties), penalties)
        best = (value, penalties) if value > best[0] else best
        if not excess.any():
            break
        heading = _MOMENTUM * heading + (1 - _MOMENTUM) * excess
        penalties = penalties + share * spreads * heading
    return best


def _spreads(arcs: Arcs, penalties: np.ndarray) -> np.ndarray:
    """Return each city's step scale: its middle arc less its cheapest, plus a common part."""
    arcs = arcs.distinct()
    ends, prices = np.concatenate(arcs[:2]), np.tile(arcs.prices(penalties), 2)
    prices, counts = prices[np.lexsort((prices, ends))], np.bincount(ends)
    firsts = np.cumsum(counts) - counts
    spreads = prices[firsts + counts * 2 // 3] - prices[firsts]
    usual = np.median(spreads) or np.median(np.abs(arcs.lengths))
    return np.asarray(np.minimum(spreads, 100 * usual) + usual / 4)


def _relax(route: Any, graph: _Graph, tree: Arcs, penalties: np.ndarray) -> tuple[float, Any]:
    """Return the bound if this tree is minimal, and each city's excess out- and in-degree."""
    size, prices = route.size, tree.prices(penalties)
    excess = np.array([np.bincount(ends, minlength=size) - 1 for ends in tree[:2]])
    if route.is_open:
        tail, head = _ends(route, penalties)
        closing = penalties[0, tail] + penalties[1, head]
    else:
        # Leave out a trip's dearest arc. It is no cheaper than any city's second, nor the tree's.
        is_leaf = excess.sum(axis=0) == -1
        arc = np.where(is_leaf[tree.tails] | is_leaf[tree.heads], prices, -np.inf).argmax()
        leaf = int(tree.tails[arc] if is_leaf[tree.tails[arc]] else tree.heads[arc])
        away, back = graph.around(leaf)
        away = away + penalties[0, leaf] + penalties[1]
        back = back + penalties[0] + penalties[1, leaf]
        either = np.minimum(away, back)
        either[leaf] = np.inf
        rank = min(1, size - 2)
        other = int(either.argpartition(rank)[rank])
        tail, head = (leaf, other) if away[other] <= back[other] else (other, leaf)
        closing = max(either[other], prices.max())
    excess[0, tail] += 1
    excess[1, head] += 1
    terms = np.abs(prices).sum() + abs(closing) + 3 * np.abs(penalties).sum()
    terms -= 2 * size * graph.shortest
    value = float(prices.sum() + closing - penalties.sum() - _ROUNDING * terms)
    return value, np.tile(excess.sum(axis=0), (2, 1)) if route.is_symmetric else excess


def _ends(route: Any, penalties: np.ndarray) -> tuple[int, int]:
    """Return an open route's last and first city. A free end is the least penalised city."""
    leave, enter = penalties.copy()
    if route.end >= 0:
        enter[route.end] = np.inf
    first = route.start if route.start >= 0 else int(enter.argmin())
    if route.start >= 0 or route.is_symmetric:
        leave[first] = np.inf
    return route.end if route.end >= 0 else int(leave.argmin()), first
