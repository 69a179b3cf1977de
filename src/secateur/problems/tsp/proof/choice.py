"""Chooses the bound of an ATSP from the gaps at its root."""

import numpy as np

from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.proof.graph import Graph
from secateur.problems.tsp.proof.root import NEAREST, Tables, for_assignments, for_trees

_SMALL_GAP = 8.5  # times the usual reduced cost of a city's last near arc
_SMALL, _FEW_CYCLES, _LONG_CYCLE = 140, 16, 40


def for_either(cities: Cities) -> Tables:
    """Take the assignment bound of an ATSP if it is tight, and otherwise that of 1-trees.

    It is tight enough if the assignment has few cycles, which patching joins at little cost, or if
    cutting planes add next to nothing. Its nodes are a thousand times cheaper.
    """
    assigned = for_assignments(cities)
    rank = min(NEAREST, len(assigned.near) - 2)
    rises = np.take_along_axis(assigned.entry, assigned.near[:, rank : rank + 1], 1)
    usual = float(np.median(rises.clip(max=cities.ceiling))) - assigned.floor
    cycles, patching = _patch(cities, assigned.before)
    has_few = cycles <= min(_FEW_CYCLES, cities.size / 4)  # many pairs are a sign of symmetry
    is_small = cities.size <= _SMALL and has_few and patching <= _SMALL_GAP * usual
    is_like_random = cycles * _LONG_CYCLE <= cities.size and patching <= 2 * _SMALL_GAP * usual
    if patching == 0 or is_small or is_like_random:
        return assigned
    stronger = for_trees(cities)
    return assigned if stronger.floor - assigned.floor <= min(usual, patching / 4) / 2 else stronger


def _patch(cities: Cities, before: np.ndarray) -> tuple[int, int]:
    """Return how many cycles an assignment has, and what Karp's (1979) patching adds to it."""
    before, weight, cycles = before.copy(), cities.weight, list[list[int]]()
    for one, other in Graph.of(cities, is_directed=True).pins:
        before[other] = one
    unseen = dict.fromkeys(range(len(before)))
    while unseen:
        cycles.append([city := next(iter(unseen))])
        while (city := int(before[city])) != cycles[-1][0]:
            cycles[-1].append(city)
        for city in cycles[-1]:
            del unseen[city]
    (joined, *others), total = sorted(cycles, key=len, reverse=True), 0
    for cycle in others:
        ones, twos = np.ix_(joined, cycle)
        rises = weight[before[ones], twos] + weight[before[twos], ones]
        rises -= weight[before[ones], ones] + weight[before[twos], twos]
        row, column = np.unravel_index(rises.argmin(), rises.shape)
        one, two = joined[row], cycle[column]
        before[[one, two]], total, joined = before[[two, one]], total + rises.min(), joined + cycle
    return len(cycles), int(total)
