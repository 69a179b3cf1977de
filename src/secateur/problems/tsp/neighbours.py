"""The heuristic's candidate lists: for each city, the few others that a move may join it to."""

from typing import Any

import numpy as np

from secateur.problems.tsp.assignment import COLUMN_DUAL, PLAN_ROWS, ROW_DUAL
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.ring import weight

WIDTH = 8
FAR = 2**62  # the price of an empty place in a list, which no gain reaches
_STRIKES = 2


def fields(size: int, count: int, is_symmetric: bool) -> dict[str, Any]:
    """Return the memory of the lists. An ATSP has two a city, for outgoing and incoming arcs."""
    shape = (1 if is_symmetric else 2, count, WIDTH)
    lists = {"near": (shape, np.int64), "near_price": (shape, np.int64)}
    plan = (PLAN_ROWS, size + 1), np.int64
    return {**lists, "plan": plan, "running": ((3, count), np.int64)}


def is_directed(memory: Any) -> bool:
    """Return whether the instance is asymmetric. In compiled code this is a constant."""
    return len(memory.near) == 2


def price(cities: Cities, memory: Any, one: int, other: int, way: int) -> int:
    """Return the weight of the arc from `one` to `other`, or if `way` is -1 of the arc back.

    If it has a direction, it is reduced by the assignment's duals. That changes all trips alike,
    and says far better which arcs are worth having.
    """
    if not is_directed(memory):
        return weight(cities, one, other)
    if way < 0:
        one, other = other, one
    duals = memory.plan[ROW_DUAL, np.uint64(one)] + memory.plan[COLUMN_DUAL, np.uint64(other)]
    return int(weight(cities, one, other) - duals)


def side(memory: Any, way: int) -> int:
    """Return which of a city's lists has the arcs that go this way."""
    return int(is_directed(memory) and way < 0)


def choose(cities: Cities, memory: Any, city: int) -> None:
    """Fill a city's lists, cheapest first.

    The nearest cities alone would never lead out of a cluster. So where no duals see to that, a
    city is passed over once it lies behind two that were chosen: nearer to them than to this one.
    """
    others = memory.running[0]
    for number in range(len(memory.near)):
        for index in range(len(others) - 1):
            others[index] = (city + 1 + index) % len(others)  # so that ties favour no city
        _fill(cities, memory, city, 1 - 2 * number, len(others) - 1)


def choose_nearby(cities: Any, memory: Any, city: int) -> None:
    """Fill a city's list from the cities that `Places.nearby` has for it."""
    left = 0
    for other in cities.nearby[city]:
        if other != city:
            memory.running[0, left] = other
            left += 1
    _fill(cities, memory, city, 1, left)


def _fill(cities: Cities, memory: Any, city: int, way: int, left: int) -> None:
    """Fill one list from the first `left` cities in the first row of `running`."""
    others, prices, strikes = memory.running[0], memory.running[1], memory.running[2]
    for index in range(left):
        prices[index], strikes[index] = price(cities, memory, city, others[index], way), 0
    for slot in range(WIDTH):
        chosen, least, nearest = city, FAR, 0
        for index in range(left):
            if prices[index] < least:
                chosen, least, nearest = others[index], prices[index], index
        memory.near[side(memory, way), city, slot] = chosen
        memory.near_price[side(memory, way), city, slot] = least
        strikes[nearest], prices[nearest] = _STRIKES, FAR
        if not is_directed(memory) and chosen < cities.size:
            stay = 0
            for index in range(left):
                other, direct = others[index], prices[index]
                onward = weight(cities, chosen, other)
                struck = strikes[index] + (onward < direct + (direct == least))
                others[stay], prices[stay], strikes[stay] = other, direct, struck
                stay += struck < _STRIKES
            left = stay
