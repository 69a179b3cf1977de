"""A tour as steps between states, as in the dynamic programme of Dumas et al. (1995).

The first step is to the depot, and the last one includes the way back. A makespan is charged as a
whole in the last step: a state that is earlier may yet tie with a later one, so it is no cheaper.
"""

from typing import Any

import numpy as np

from secateur import INFEASIBLE, Set, bitset
from secateur.problems.tsptw.data import Trip, renumbered
from secateur.problems.tsptw.slots import slot_of
from secateur.problems.tsptw.walks import NEIGHBOURS, NO_WALK


def fields(trip: Trip) -> dict[str, Any]:
    """Declare the fields of a state.

    `urgent` is the rank of the first place to close of those that are left, and `prizes` is the sum
    of their prizes. Both follow from `left`. They are in the key as `here` leaves room in its word.
    """
    key = {"left": Set(len(trip.prizes)), "here": np.int16, "urgent": np.int16, "prizes": np.int32}
    return {"key": key, "less": {"time": trip.opens.dtype.type}}


def start(trip: Trip, state: Any) -> None:
    for place in range(len(trip.prizes)):
        bitset.add(state.left, place)
        state.prizes += trip.prizes[place]


def options(trip: Trip, state: Any, out: np.ndarray) -> None:
    for word in range(len(out)):
        allowed = trip.successors[state.here, word] & trip.not_after[state.urgent, word]
        out[word] = state.left[word] & allowed
    if bitset.has(out, 0) != bitset.has(out, trip.depot):
        offered = 0 if bitset.has(out, 0) else trip.depot
        bitset.remove(out, offered)
        bitset.add(out, renumbered(trip, offered))


def step(trip: Trip, state: Any, choice: int) -> int:
    place, end = renumbered(trip, choice), len(trip.prizes)
    time = max(state.time + trip.travel[state.here, place], trip.opens[place])
    if time > trip.closes[place] or not bitset.has(state.left, place):
        return INFEASIBLE
    if _overlap(state.left, trip.overdue[place, slot_of(trip, place, time)]):
        return INFEASIBLE
    leg = trip.distance[state.here, place]
    bitset.remove(state.left, place)
    state.here, state.time = place, time
    state.prizes -= trip.prizes[place]
    if bitset.is_empty(state.left):
        back = time + trip.travel[place, end]
        if back > trip.closes[end]:
            return INFEASIBLE
        return int(trip.departure + back if trip.counts_time else leg + trip.distance[place, end])
    while not bitset.has(state.left, trip.by_deadline[state.urgent]):
        state.urgent += 1
    return 0 if trip.counts_time else int(leg)


def bound(trip: Trip, state: Any) -> int:
    """Look up the cheapest walk home that begins with a memory of the visited neighbours."""
    if bitset.is_empty(state.left):
        return 0
    memory = 0
    for bit in range(NEIGHBOURS):
        memory |= int(not bitset.has(state.left, trip.neighbours[state.here, bit])) << bit
    walk = trip.cheapest[state.here, slot_of(trip, state.here, state.time), memory]
    if walk == NO_WALK:
        return INFEASIBLE
    least = -(-(walk + state.prizes) << trip.coarser >> trip.finer)  # rounded up
    if trip.counts_time:
        least = trip.departure + max(least, trip.opens[len(trip.prizes)], state.time)
    return int(max(least, 0))


def _overlap(one: np.ndarray, other: np.ndarray) -> bool:
    shared = np.uint64(0)
    for word in range(len(one)):
        shared |= one[word] & other[word]
    return bool(shared)
