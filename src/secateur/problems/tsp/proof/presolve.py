"""Tries the cutting planes alone, which prove most small routes with nothing to compile."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from secateur import INFEASIBLE, Finding
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.proof.duals import Duals, duals_of

MOST_PRESOLVED = 60  # cities: the cutting planes seldom prove more by themselves


def presolve(cities: Cities, limit: Any, memory: int) -> Iterator[Finding]:
    """Yield the bound of the cutting planes, and their solution if it is a route."""
    duals = duals_of(cities)
    if duals.floor >= cities.ceiling:
        bound: Any = INFEASIBLE
    elif cities.distance.dtype.kind == "f":
        bound = duals.floor / cities.scale
    else:
        bound = -(-duals.floor // cities.scale)
    yield Finding(_route(cities, duals), bound, nodes=1)


def _route(cities: Cities, duals: Duals) -> list[int] | None:
    """Follow the solution's edges from the start. Return the route, if it is an allowed one."""
    shift, trip = duals.graph.shift, [cities.size if cities.is_open else cities.start]
    for _ in range(len(duals.graph.weight) - 1):
        onward = [other - shift for other in duals.support[trip[-1]] if other - shift not in trip]
        if not onward:
            return None
        trip.append(min(onward, key=lambda city: (city != cities.start, city == cities.end)))
    route = trip[cities.is_open :]
    has_ends = cities.start in (-1, route[0]) and cities.end in (-1, route[-1])
    weight = cities.offset + cities.weight[trip, np.roll(trip, -1)].sum()
    return route if has_ends and weight < cities.ceiling else None
