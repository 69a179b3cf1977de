"""Iterated local search that first repairs lateness, and then shortens the tour.

The two aims and the growing kicks follow da Silva and Urrutia (2010). Here one descent serves both:
of two tours the less late is better, and the objective decides only between equally late ones.
A step tries the moves that begin at one place: shifts of up to three stops, and reversals.
"""

from typing import Any, NamedTuple

import numpy as np

from secateur import Heuristic
from secateur.problems.tsptw.data import Trip, renumbered
from secateur.problems.tsptw.stretches import (
    FIELDS,
    Rank,
    Stretch,
    alone,
    joined,
    load,
    rank_of,
    store,
)
from secateur.toolkit import WORST
from secateur.toolkit.kernels import copy, random

_LONGEST_SHIFTED = 3
_STRONGEST_KICK = 8  # shifts
_KICK_REACH = 12  # positions
_PATIENCE = 60  # failed kicks, after which the search goes on from a worse tour


class Move(NamedTuple):
    """An exchange of `tour[first:middle]` and `tour[middle:stop]`, and the rank that it gives.

    If the first part is empty, the second is reversed.
    """

    rank: Rank
    first: int
    middle: int
    stop: int


def heuristic(places: int) -> Heuristic:
    """Build the heuristic. Its tours have the end of the network as a last stop."""
    stops = places + 1
    memory = {
        **dict.fromkeys(["tour", "kept"], (stops, np.int64)),
        **dict.fromkeys(["heads", "tails"], ((stops, FIELDS), np.int64)),
        "kept_rank": (3, np.int64),
        "is_pending": (stops, np.int8),
        **dict.fromkeys(["has_begun", "known_cost", "failures"], np.int64),
    }
    return Heuristic(memory=memory, step=_step)


def _step(trip: Trip, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
    if best_cost < (memory.known_cost if memory.has_begun else WORST):
        for at in range(len(best)):
            memory.tour[at] = renumbered(trip, best[at])
        _begin(trip, memory)
    elif not memory.has_begun:
        for at in range(len(best)):
            memory.tour[at] = trip.by_deadline[at]
        _begin(trip, memory)
    position = _pending_position(memory, chance)
    if position:
        _improve_at(trip, memory, position)
    else:
        _kick(trip, memory, chance)
    lateness, makespan, distance = _rank(trip, memory)
    cost = trip.departure + makespan if trip.counts_time else distance
    if lateness == 0 and cost < best_cost:
        for at in range(len(best)):
            best[at] = renumbered(trip, memory.tour[at])
        best_cost = cost
    memory.known_cost = best_cost
    return best_cost


def _begin(trip: Trip, memory: Any) -> None:
    """Start afresh from the places in `memory.tour`."""
    end = len(memory.tour) - 1
    for place in range(end):
        memory.is_pending[place] = 1
    memory.tour[end], memory.has_begun, memory.failures = end, 1, _PATIENCE
    _summarise(trip, memory)


def _rank(trip: Trip, memory: Any) -> Rank:
    return rank_of(trip, load(memory.tails[0]))


def _summarise(trip: Trip, memory: Any) -> None:
    """Work out the stretches up to each position, and from each position on."""
    tour, last = memory.tour, len(memory.tour) - 1
    head, tail = alone(trip, tour[0]), alone(trip, tour[last])
    store(memory.heads[0], head)
    store(memory.tails[last], tail)
    for at in range(1, last + 1):
        head = joined(trip, head, alone(trip, tour[at]))
        tail = joined(trip, alone(trip, tour[last - at]), tail)
        store(memory.heads[at], head)
        store(memory.tails[last - at], tail)


def _pending_position(memory: Any, chance: int) -> int:
    """Return the position of a stop whose moves may have become better, or else 0."""
    stops = len(memory.tour) - 2
    for offset in range(stops):
        position = 1 + (chance + offset) % stops
        if memory.is_pending[memory.tour[position]]:
            return position
    return 0


def _improve_at(trip: Trip, memory: Any, first: int) -> None:
    """Make the best move that begins at a position, if any improves the tour."""
    tour = memory.tour
    best = _best_reversal(trip, memory, first, Move(_rank(trip, memory), 0, 0, 0))
    block = alone(trip, tour[first])
    for stop in range(first + 1, min(first + _LONGEST_SHIFTED, len(tour) - 1) + 1):
        best = _best_delay(trip, memory, block, first, stop, best)
        best = _best_advance(trip, memory, block, first, stop, best)
        block = joined(trip, block, alone(trip, tour[stop]))
    memory.is_pending[tour[first]] = 0
    if best.first:
        _make(memory, best.first, best.middle, best.stop)
        _summarise(trip, memory)


def _best_reversal(trip: Trip, memory: Any, first: int, best: Move) -> Move:
    before, block = load(memory.heads[first - 1]), alone(trip, memory.tour[first])
    for at in range(first + 1, len(memory.tour) - 1):
        block = joined(trip, alone(trip, memory.tour[at]), block)
        if block.lateness > best.rank[0]:
            break
        rank = rank_of(trip, joined(trip, joined(trip, before, block), load(memory.tails[at + 1])))
        if rank < best.rank:
            best = Move(rank, first, first, at + 1)
    return best


def _best_delay(trip: Trip, memory: Any, block: Stretch, first: int, stop: int, best: Move) -> Move:
    """Try the block, which is `tour[first:stop]`, behind each later stop."""
    head = load(memory.heads[first - 1])
    for at in range(stop, len(memory.tour) - 1):
        head = joined(trip, head, alone(trip, memory.tour[at]))
        front = joined(trip, head, block)
        if front.lateness > best.rank[0]:
            break
        rank = rank_of(trip, joined(trip, front, load(memory.tails[at + 1])))
        if rank < best.rank:
            best = Move(rank, first, stop, at + 1)
    return best


def _best_advance(
    trip: Trip, memory: Any, block: Stretch, first: int, stop: int, best: Move
) -> Move:
    """Try the block before each earlier stop."""
    tail = load(memory.tails[stop])
    for at in range(first - 1, 0, -1):
        tail = joined(trip, alone(trip, memory.tour[at]), tail)
        back = joined(trip, block, tail)
        if back.lateness > best.rank[0]:
            break
        rank = rank_of(trip, joined(trip, load(memory.heads[at - 1]), back))
        if rank < best.rank:
            best = Move(rank, at, first, stop)
    return best


def _make(memory: Any, first: int, middle: int, stop: int) -> None:
    """Make a `Move`, and mark the stops in and around it as pending."""
    for at in range(first - 1, stop + 1):
        memory.is_pending[memory.tour[at]] = 1
    if first < middle:
        _reverse(memory.tour, first, middle)
        _reverse(memory.tour, middle, stop)
    _reverse(memory.tour, first, stop)


def _reverse(tour: np.ndarray, first: int, stop: int) -> None:
    for offset in range((stop - first) // 2):
        one, other = first + offset, stop - 1 - offset
        tour[one], tour[other] = tour[other], tour[one]


def _kick(trip: Trip, memory: Any, chance: int) -> None:
    """Keep this local optimum or go back to the last, and shift a few stops near one position."""
    rank, kept = _rank(trip, memory), memory.kept_rank
    kept_rank, is_stuck = (kept[0], kept[1], kept[2]), memory.failures >= _PATIENCE
    memory.failures = 0 if rank < kept_rank or is_stuck else memory.failures + 1
    if rank <= kept_rank or is_stuck:
        kept[0], kept[1], kept[2] = rank
        copy(memory.kept, memory.tour)
    else:
        copy(memory.tour, memory.kept)
    stops = len(memory.tour) - 2
    if stops < 2:
        return
    centre = random.scramble(chance) % stops
    for shift in range(2 + memory.failures % _STRONGEST_KICK):
        draw = random.scramble(chance + 1 + shift)
        first = 1 + (centre + (draw >> 40) % _KICK_REACH) % (stops - 1)
        stop = min(first + 2 + (draw >> 20) % _KICK_REACH, stops + 1)
        _make(memory, first, first + 1 if draw & 1 else stop - 1, stop)
    _summarise(trip, memory)
