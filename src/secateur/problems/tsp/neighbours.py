"""The heuristic's candidate lists: for each city, the few others that a move may join it to."""

from typing import Any

import numpy as np

from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.prices import FAR, is_directed, owner, price

WIDTH = 8
_STRIKES = 3


def fields(count: int, is_symmetric: bool) -> dict[str, Any]:
    """Return the memory of the lists, cheapest first. An empty place has the price `FAR`."""
    owners = count if is_symmetric else 2 * count
    return {
        "near": ((owners, WIDTH), np.uint32),
        "near_price": ((owners, WIDTH), np.int64),
        "penalty": (owners, np.int64),
        "running": ((3, count), np.int64),
    }


def list_all(cities: Cities, memory: Any, city: int) -> int:
    """Write the cities that a list is chosen from to the first row of `running`, and count them."""
    count = len(memory.order)
    for index in range(count - 1):
        other = city + 1 + index  # so that ties favour no city
        memory.running[0, index] = other if other < count else other - count
    return count - 1


def list_nearby(cities: Any, memory: Any, city: int) -> int:
    """Stand in for `list_all` where there is no table, with the cities of `Places.nearby`."""
    left = 0
    for other in cities.nearby[city]:
        if other != city:
            memory.running[0, left] = other
            left += 1
    return left


def choose(cities: Cities, memory: Any, city: int) -> None:
    """Fill a city's lists with the cheapest others.

    The nearest cities alone would never lead out of a cluster. So where no duals see to that, a
    city is passed over once it lies behind three that were chosen: nearer to them than to this one.
    """
    for port in range(2 * city, 2 * city + 1 + is_directed(memory)):
        _fill(cities, memory, port, list_all(cities, memory, city))


def _fill(cities: Cities, memory: Any, port: int, left: int) -> None:
    """Fill one list from the first `left` cities in the first row of `running`."""
    others, prices, strikes = memory.running[0], memory.running[1], memory.running[2]
    for index in range(left):
        prices[index] = price(cities, memory, port, 2 * others[index] + (port & 1 ^ 1))
        strikes[index] = 0
    for slot in range(WIDTH):
        chosen, least, nearest = port >> 1, FAR, 0
        for index in range(left):
            if prices[index] < least:
                chosen, least, nearest = others[index], prices[index], index
        memory.near[owner(memory, port), slot] = chosen
        memory.near_price[owner(memory, port), slot] = least
        strikes[nearest], prices[nearest] = _STRIKES, FAR
        if not is_directed(memory) and chosen < cities.size:
            stay = 0
            for index in range(left):
                other, direct = others[index], prices[index]
                onward = price(cities, memory, 2 * chosen, 2 * other)
                struck = strikes[index] + (onward < direct + (direct == least))
                others[stay], prices[stay], strikes[stay] = other, direct, struck
                stay += struck < _STRIKES
            left = stay
