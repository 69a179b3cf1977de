"""A start for asymmetric instances: the optimal assignment, its cycles patched (Karp, 1979)."""

from typing import Any

import numpy as np

from secateur.problems.tsp import assignment
from secateur.problems.tsp.assignment import COLUMN_DUAL, ROW_DUAL, ROW_OF
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.prices import TIE, weight
from secateur.toolkit import WORST


def fields(size: int) -> dict[str, Any]:
    """Return the memory. `cycle` has each city's cycle length, or 0 once it is in `route`."""
    return {
        "plan": ((assignment.PLAN_ROWS, size + 1), np.int64),
        "search": ((assignment.WORK_ROWS, size + 1), np.int64),
        "cycle": (size + 1, np.int64),
        **dict.fromkeys(("patched", "lined_up", "rise", "one", "other"), np.int64),
    }


def assign(cities: Cities, memory: Any, city: int) -> None:
    """Give a city a successor. Call this for each in turn."""
    plan, extra = memory.plan, len(cities.distance)
    head = cities.start if cities.start >= 0 else extra
    tail = (cities.end if cities.end >= 0 else extra) if cities.is_open else head
    if city == 0:
        assignment.begin(plan, extra, head, tail)
    if city != cities.end and (city < extra or head == extra):
        assignment.augment(cities.weight, plan, city, head, tail, memory.search)
    if city == extra and cities.start >= 0:
        plan[ROW_OF, head], plan[COLUMN_DUAL, head] = extra, -TIE
    if city == extra and cities.end >= 0:
        plan[ROW_OF, extra], plan[COLUMN_DUAL, extra] = tail, -TIE


def patch(cities: Cities, memory: Any, position: int) -> None:
    """Join each cycle to the longer ones by the cheapest exchange, and take over the duals.

    Call this for each position in turn. `route[:patched]` is one cycle by now, and the next one
    follows it up to `lined_up`. The last call leaves the trip in `route`.
    """
    route, before = memory.route, memory.plan[ROW_OF]
    if position == 0:
        _measure_cycles(memory)
    if position == memory.lined_up:
        _list_longest(memory)
    memory.penalty[2 * position] = -memory.plan[COLUMN_DUAL, position]
    memory.penalty[2 * position + 1] = -memory.plan[ROW_DUAL, position]
    one = route[position]
    for other in route[: memory.patched]:
        rise = weight(cities, before[one], other) - weight(cities, before[one], one)
        rise += weight(cities, before[other], one) - weight(cities, before[other], other)
        if rise < memory.rise:
            memory.rise, memory.one, memory.other = rise, one, other
    if position == memory.lined_up - 1:  # the first cycle swaps an arc with itself
        before[memory.one], before[memory.other] = before[memory.other], before[memory.one]
    if position == len(route) - 1:
        for earlier in range(position - 1, -1, -1):
            route[earlier] = before[route[earlier + 1]]


def _measure_cycles(memory: Any) -> None:
    before, cycle = memory.plan[ROW_OF], memory.cycle
    for first in range(len(memory.route)):
        if cycle[first] == 0:
            city, length = before[first], 1
            while city != first:
                city, length = before[city], length + 1
            for _ in range(length):
                cycle[city] = length
                city = before[city]


def _list_longest(memory: Any) -> None:
    city = 0
    for other in range(len(memory.route)):
        if memory.cycle[other] > memory.cycle[city]:
            city = other
    memory.patched, memory.rise = memory.lined_up, WORST
    while memory.cycle[city] > 0:
        memory.route[memory.lined_up], memory.cycle[city] = city, 0
        memory.lined_up += 1
        city = memory.plan[ROW_OF, city]
