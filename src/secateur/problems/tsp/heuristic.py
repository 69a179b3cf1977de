"""The TSP's heuristic: it constructs a tour, and improves it by iterated local search."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import INFEASIBLE, Heuristic
from secateur.problems.tsp import (
    alphas,
    chains,
    kicks,
    merging,
    moves,
    neighbours,
    one_trees,
    patching,
    pieces,
    ring,
    rounds,
    splices,
)
from secateur.problems.tsp.cities import Cities, length, weight_of
from secateur.problems.tsp.metrics import Metric
from secateur.problems.tsp.places import Places, measures
from secateur.problems.tsp.prices import weight
from secateur.toolkit import WORST
from secateur.toolkit.kernels import with_stand_ins

_WORK = 3000  # nodes of the search for moves, after which a step starts no further chain
_PERIOD = 300  # work for each city, in each cold or warm period while there is no record
_SMALL = 300  # cities: periods grow with each so many, as a large trip is slow to recover
_MOST_PIECES = pieces.MOST - pieces.MOST_RECENT - moves.MOST_MOVES * moves.MOST_CUTS - 2
_CITIES_A_PAUSE = 200  # an offer goes through all cities, so for each so many it waits a step


def heuristic(cities: Cities) -> Heuristic:
    """Build the heuristic for an instance with a table. Its memory is linear in the size."""
    if cities.is_symmetric:
        step = _make_step(_set_up_symmetric, 2, rounds.next_symmetric)
    else:
        step = _make_step(_set_up_asymmetric, 4, rounds.next_asymmetric)
    memory = _fields(cities, cities.distance.dtype.kind == "f")
    return Heuristic(memory=memory, step=step, replaces="ils")


def heuristic_for_places(places: Places, metric: Metric) -> Heuristic:
    """Build the same heuristic from copies of its functions that compute each distance."""
    own = measures(metric)
    step = with_stand_ins(
        _make_step(_set_up_places, 1, rounds.next_symmetric),
        {weight_of: own.weight, length: own.length, neighbours.list_all: neighbours.list_nearby},
    )
    return Heuristic(memory=_fields(places, not metric.is_whole), step=step, replaces="ils")


def _fields(cities: Cities | Places, is_real: bool) -> dict[str, Any]:
    size = cities.size
    count = size + cities.is_open
    if cities.is_symmetric:
        own = one_trees.fields(count) | alphas.fields(count)
    else:
        own = patching.fields(size)
    return {
        **pieces.fields(count),
        **ring.fields(count),
        **neighbours.fields(count, cities.is_symmetric),
        **moves.fields(count),
        **splices.fields(count),
        **merging.FIELDS,
        **chains.FIELDS,
        **kicks.FIELDS,
        **rounds.FIELDS,
        **own,
        "steps": np.int64,
        "is_kicked": np.int64,  # then only the edges that the kick led to start a chain
        "record": np.int64,  # the least length since the trip was last replaced
        "recorded": np.int64,  # the work done by then
        "offered": np.int64,  # the last record that was offered
        "due": np.int64,  # the first step at which the next may be
        "known": np.float64 if is_real else np.int64,  # the cost of `best`
    }


def _make_step(
    set_up: Callable[[Cities, Any, int, int], bool],
    stages: int,
    next_round: Callable[[Cities, Any], None],
) -> Callable[..., Any]:
    def step(cities: Cities, memory: Any, best: np.ndarray, best_cost: Any, chance: int) -> Any:
        """Set up for one city, or adopt what others found, or search for a short while."""
        count = len(memory.order)
        stage, index = memory.steps // count, memory.steps % count
        if memory.steps == 0:
            _write_any_trip(cities, memory)
            rounds.begin(memory)
            memory.known = INFEASIBLE
        memory.steps += 1
        is_replaced = False
        if stage < stages:
            is_replaced = set_up(cities, memory, stage, index)
        elif best_cost != memory.known and best_cost < math.inf and memory.progress == 0:
            for position in range(count):
                memory.route[position] = best[position] if position < len(best) else position
            memory.known, is_replaced = best_cost, True
        elif memory.awake > 0:
            _descend(cities, memory)
        elif count >= 4 and rounds.is_over(memory):
            next_round(cities, memory)
        elif count >= 4:
            memory.is_kicked = 1
            period = _PERIOD * count * (1 + count // _SMALL)
            memory.is_warm = (memory.work - memory.recorded) // period % 2
            kicks.kick(cities, memory, chance)
        if is_replaced:
            ring.restart(cities, memory)
            memory.record, memory.offered, memory.due, memory.is_kicked = WORST, WORST, 0, 0
        if memory.kept < memory.record:
            memory.record, memory.recorded = memory.kept, memory.work
            rounds.note_record(memory)
        if not memory.kept == memory.record < memory.offered or memory.steps < memory.due:
            return best_cost
        memory.offered, memory.due = memory.record, memory.steps + count // _CITIES_A_PAUSE
        return _offer(cities, memory, best, best_cost)

    return step


def _set_up_symmetric(cities: Cities, memory: Any, stage: int, index: int) -> bool:
    """Do one city's share of a set-up stage. Return whether `route` now has a new trip."""
    if stage == 0:
        _nearest_neighbour_step(cities, memory, index)
    else:
        neighbours.choose(cities, memory, index)
    return stage == 0 and (index == 0 or index == len(memory.order) - 1)


def _set_up_asymmetric(cities: Cities, memory: Any, stage: int, index: int) -> bool:
    """Set up an ATSP. The nearest-neighbour tour is the answer while the assignment is solved."""
    if stage == 0:
        _nearest_neighbour_step(cities, memory, index)
    elif stage == 1:
        patching.assign(cities, memory, index)
    elif stage == 2:
        patching.patch(cities, memory, index)
    else:
        neighbours.choose(cities, memory, index)
    return stage == index == 0 or (stage % 2 == 0 and index == len(memory.order) - 1)


def _set_up_places(cities: Any, memory: Any, stage: int, index: int) -> bool:
    """Set up an instance without a table, whose first trip comes with its data."""
    for position in range(len(memory.order) if index == 0 else 0):
        memory.route[position] = cities.first[position]
    neighbours.choose(cities, memory, memory.route[index])
    return index == 0


def _descend(cities: Cities, memory: Any) -> None:
    """Go on towards a local optimum. Once it is reached, merge it with the kept trip."""
    stop = memory.work + _WORK
    while memory.awake > 0 and memory.work < stop and memory.sizes[pieces.SETTLED] < _MOST_PIECES:
        port = ring.next_awake(memory)
        if not (memory.is_kicked and ring.is_kept(memory, port)):
            chains.improve(cities, memory, port)
    if memory.awake == 0 or memory.sizes[pieces.SETTLED] >= _MOST_PIECES:
        merging.merge(cities, memory)


def _offer(cities: Cities, memory: Any, best: np.ndarray, best_cost: Any) -> Any:
    """Make the kept trip the best solution, if it keeps the rules and costs less.

    Every start has the route's ends beside the extra city. So has any trip that beats one.
    """
    order, count, size = memory.order, len(memory.order), len(best)
    route = memory.spare[:size]
    at = memory.place[size if cities.is_open else cities.start] // 2
    after = order[(at + 1) % count] >> 1
    is_back = after != cities.start if cities.start >= 0 else after == cities.end
    way = -1 if is_back and cities.is_open else 1
    for position in range(size):
        route[position] = order[(at + way * (position + cities.is_open)) % count] >> 1
    cost = length(cities, route)
    if cost == INFEASIBLE or cost >= best_cost:
        return best_cost
    for position in range(size):
        best[position] = route[position]
    memory.known = cost
    return cost


def _write_any_trip(cities: Cities, memory: Any) -> None:
    """Write to `route` some trip that has the route's ends beside the extra city."""
    route, size = memory.route, cities.size
    position = int(cities.start >= 0)
    for city in range(len(route)):
        if city == cities.start:
            route[0] = city
        elif city == cities.end:
            route[size - 1] = city
        else:
            route[size if city == size else position] = city
            position += 1


def _nearest_neighbour_step(cities: Cities, memory: Any, position: int) -> None:
    """Take a nearest-neighbour step: bring here the remaining city nearest to the one before."""
    route, stop = memory.route, cities.size - (cities.end >= 0)
    if 0 < position < stop:
        nearest, least = position, weight(cities, route[position - 1], route[position])
        for later in range(position + 1, stop):
            arc = weight(cities, route[position - 1], route[later])
            if arc < least:
                nearest, least = later, arc
        route[position], route[nearest] = route[nearest], route[position]
