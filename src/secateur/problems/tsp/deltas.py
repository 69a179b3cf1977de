"""What a move of the generic methods adds to a route's length, from the few arcs it changes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import INFEASIBLE, Neighbourhood
from secateur.problems.tsp.cities import Cities

Measure = Callable[[Any, int, int], Any]  # of the data and an arc
Change = Callable[[Any, np.ndarray, Any], Any]  # of the data, a route and a move

_NOWHERE = -1  # beyond an end of an open route
_WIDEST_RANGE = 1e4


def neighbourhoods(distance: Measure, fines: Measure, is_symmetric: bool) -> list[Neighbourhood]:
    """Build the moves with their deltas. 2-opt needs symmetry, or it changes every arc inside."""
    lengths, breaches = _changes(distance), _changes(fines)
    names = ("2-opt", "or-opt") if is_symmetric else ("or-opt", "swap")
    return [Neighbourhood(name, delta=_delta(lengths[name], breaches[name])) for name in names]


def with_rules(distance: Measure, fines: Measure) -> Measure:
    """Build a `Problem`'s distance: `inf` for a forbidden arc, and `-inf` for a fixed one."""

    def ruled(cities: Any, one: int, other: int) -> float:
        fine = fines(cities, one, other) if cities.has_rules else 0
        return fine * math.inf if fine else float(distance(cities, one, other))

    return ruled


def would_drift(cities: Cities) -> bool:
    """Return whether adding a distance and taking it away could blur a good route's length."""
    if cities.distance.dtype.kind != "f":
        return False
    sizes = np.abs(cities.distance)
    shortest = sizes.min(axis=1, where=sizes > 0, initial=np.inf)
    return bool(sizes.max() / _WIDEST_RANGE > shortest[shortest < np.inf].sum())


def _delta(length: Change, breaches: Change) -> Change:
    def delta(cities: Any, order: np.ndarray, move: Any) -> Any:
        if cities.has_rules and breaches(cities, order, move) > 0:
            return INFEASIBLE
        return length(cities, order, move)

    return delta


def _changes(measure: Measure) -> dict[str, Change]:
    """Build, for each move, the function that gives its change in a measure's sum on a route."""

    def enter(cities: Any, before: int, new: int, old: int) -> Any:
        if before == _NOWHERE:
            return 0
        return measure(cities, before, new) - measure(cities, before, old)

    def leave(cities: Any, new: int, old: int, after: int) -> Any:
        if after == _NOWHERE:
            return 0
        return measure(cities, new, after) - measure(cities, old, after)

    def two_opt(cities: Any, order: np.ndarray, move: Any) -> Any:
        """Return the change at the two ends of a reversal, where a swap changes the same."""
        first, last = order[move[0]], order[move[1]]
        before, after = _before(cities, order, move[0]), _after(cities, order, move[1])
        return enter(cities, before, last, first) + leave(cities, first, last, after)

    def or_opt(cities: Any, order: np.ndarray, move: Any) -> Any:
        origin, target, count = move
        low, high = min(origin, target), max(origin, target) + count - 1
        cut = origin + count if origin < target else origin  # the paths beside it change places
        first, left, right, last = order[low], order[cut - 1], order[cut], order[high]
        change = measure(cities, last, first) - measure(cities, left, right)
        change += enter(cities, _before(cities, order, low), right, first)
        return change + leave(cities, left, last, _after(cities, order, high))

    def swap(cities: Any, order: np.ndarray, move: Any) -> Any:
        first, last, change = order[move[0]], order[move[1]], two_opt(cities, order, move)
        if move[1] == move[0] + 1:
            return change + measure(cities, last, first) - measure(cities, first, last)
        change += leave(cities, last, first, order[move[0] + 1])
        return change + enter(cities, order[move[1] - 1], first, last)

    return {"2-opt": two_opt, "or-opt": or_opt, "swap": swap}


def _before(cities: Any, order: np.ndarray, position: int) -> int:
    """Return the city before a position. No move changes the first city of a round trip."""
    return int(order[position - 1]) if position > 0 else _NOWHERE


def _after(cities: Any, order: np.ndarray, position: int) -> int:
    if position + 1 < len(order):
        return int(order[position + 1])
    return _NOWHERE if cities.is_open else int(order[0])
