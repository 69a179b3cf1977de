"""The heuristic's round trip: an array of cities, changed only by reversals that can be undone.

`order` has the cities and `place` their positions. The trip runs through the array in the
direction `heading`, 1 or -1, so that a reversal can always take the shorter side.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp.cities import Cities, weight_of

TIE = 2**59  # binds a route's given ends to the extra city; no other weights make up for it
JOURNAL = 4096  # reversals


def fields(count: int) -> dict[str, Any]:
    """Return the memory of a trip through `count` cities, with the queue of cities to try."""
    arrays = dict.fromkeys(("order", "place", "queue"), (count, np.int64))
    names = "heading", "length", "kept", "noted", "done", "head", "awake"
    numbers = dict.fromkeys(names, np.int64)
    return {**arrays, "is_awake": (count, np.int8), "journal": ((JOURNAL, 3), np.int64), **numbers}


def weight(cities: Cities, one: int, other: int) -> int:
    """Return an arc's weight. The heuristic reads no other distance, but to cost a full route."""
    extra = cities.size
    if one == extra:
        is_tied = other == cities.start or (cities.is_symmetric and other == cities.end)
        return -TIE if is_tied else 0
    if other == extra:
        is_tied = one == cities.end or (cities.is_symmetric and one == cities.start)
        return -TIE if is_tied else 0
    return weight_of(cities, one, other)


def restart(cities: Cities, memory: Any) -> None:
    """Take up the trip that was written to `order`, with every city awake."""
    order = memory.order
    memory.heading, memory.length = 1, 0
    for position in range(len(order)):
        memory.place[order[position]] = position
        memory.length += weight(cities, order[position - 1], order[position])
        wake(memory, order[position])
    keep(memory)


def keep(memory: Any) -> None:
    """Empty the journal, so that undoing it all leads back to this trip, of length `kept`."""
    memory.kept, memory.noted, memory.done = memory.length, 0, 0


def beside(memory: Any, city: int, way: int) -> int:
    """Return the city after this one if `way` is 1, and the one before it if `way` is -1."""
    position = memory.place[np.uint64(city)] + way * memory.heading
    count = len(memory.order)
    return int(memory.order[0 if position == count else position])


def steps_between(memory: Any, first: int, last: int, way: int) -> int:
    """Return the number of arcs from `first` to `last`, going this way."""
    steps = (memory.place[np.uint64(last)] - memory.place[np.uint64(first)]) * way * memory.heading
    return int(steps + len(memory.order) if steps < 0 else steps)


def note(memory: Any, outside: int, first: int, last: int) -> None:
    """Plan to reverse the path from `first` to `last`, which `outside` comes just before."""
    entry = memory.journal[memory.noted]
    entry[0], entry[1], entry[2] = outside, first, last
    memory.noted += 1


def seek(memory: Any, mark: int) -> None:
    """Do or undo reversals until the first `mark` of the journal are in force. Forget the rest."""
    while memory.done != mark:
        undo = int(memory.done > mark)
        entry = memory.journal[memory.done - undo]
        _reverse(memory, entry[0], entry[1 + undo], entry[2 - undo])
        memory.done += 1 - 2 * undo
    memory.noted = mark


def _reverse(memory: Any, outside: int, first: int, last: int) -> None:
    order, place, count = memory.order, memory.place, len(memory.order)
    low, high = int(place[first]), int(place[last])
    if order[low - 1] != outside:
        low, high = high, low
    inside = (high - low) % count + 1
    if 2 * inside > count:
        low, high, inside = high + 1, low - 1, count - inside
        memory.heading = -memory.heading
    for _ in range(inside // 2):
        low, high = 0 if low == count else low, count - 1 if high < 0 else high
        one, other = order[np.uint64(low)], order[np.uint64(high)]
        order[np.uint64(low)], order[np.uint64(high)] = other, one
        place[np.uint64(other)], place[np.uint64(one)] = low, high
        low, high = low + 1, high - 1


def wake(memory: Any, city: int) -> None:
    """Queue a city for a look, which clears Bentley's don't-look bit."""
    if not memory.is_awake[city]:
        memory.queue[(memory.head + memory.awake) % len(memory.queue)] = city
        memory.is_awake[city] = 1
        memory.awake += 1


def next_awake(memory: Any) -> int:
    """Take a city off the queue."""
    city = int(memory.queue[memory.head])
    memory.head = (memory.head + 1) % len(memory.queue)
    memory.is_awake[city] = 0
    memory.awake -= 1
    return city
