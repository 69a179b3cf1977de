"""The TSP's heuristic: it constructs a tour, and improves it by iterated local search."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import INFEASIBLE, Heuristic
from secateur.problems.tsp import kicks, neighbours, or_opt, patching, ring
from secateur.problems.tsp.cities import Cities, length, weight_of
from secateur.problems.tsp.metrics import Metric
from secateur.problems.tsp.places import Places, measures
from secateur.problems.tsp.ring import weight
from secateur.toolkit import WORST
from secateur.toolkit.kernels import with_stand_ins

_LOOKS = 30  # cities that a step looks at, at most
_CITIES_A_PAUSE = 200  # an offer goes through all cities, so for each so many it waits a step


def heuristic(cities: Cities) -> Heuristic:
    """Build the heuristic for an instance with a table. Its memory is linear in the size."""
    set_up, stages = (_set_up_symmetric, 2) if cities.is_symmetric else (_set_up_asymmetric, 4)
    memory = _fields(cities, cities.distance.dtype.kind == "f")
    return Heuristic(memory=memory, step=_make_step(set_up, stages), replaces="ils")


def heuristic_for_places(places: Places, metric: Metric) -> Heuristic:
    """Build the same heuristic from copies of its functions that compute each distance."""
    own = measures(metric)
    step = with_stand_ins(
        _make_step(_set_up_places, 1), {weight_of: own.weight, length: own.length}
    )
    return Heuristic(memory=_fields(places, not metric.is_whole), step=step, replaces="ils")


def _fields(cities: Cities | Places, is_real: bool) -> dict[str, Any]:
    size = cities.size
    count = size + cities.is_open
    return {
        **ring.fields(count),
        **neighbours.fields(size, count, cities.is_symmetric),
        **or_opt.fields(count),
        **kicks.FIELDS,
        **({} if cities.is_symmetric else patching.fields(size)),
        "steps": np.int64,
        "record": np.int64,  # the least length since the trip was last replaced
        "route": (size, np.int64),
        "offered": np.int64,  # the last record that was offered
        "due": np.int64,  # the first step at which the next may be
        "known": np.float64 if is_real else np.int64,  # the cost of `best`
    }


def _make_step(set_up: Callable[[Cities, Any, int, int], bool], stages: int) -> Callable[..., Any]:
    def step(cities: Cities, memory: Any, best: np.ndarray, best_cost: Any, chance: int) -> Any:
        """Set up for one city, or adopt what others found, or search for about one kick."""
        count = len(memory.order)
        stage, index = memory.steps // count, memory.steps % count
        if memory.steps == 0:
            _write_any_trip(cities, memory)
            memory.known = INFEASIBLE
        memory.steps += 1
        is_replaced = best_cost != memory.known and best_cost < math.inf
        if stage < stages:
            is_replaced = set_up(cities, memory, stage, index)
        elif is_replaced:
            for position in range(count):
                memory.order[position] = best[position] if position < len(best) else position
            memory.known = best_cost
        else:
            _search(cities, memory, chance)
        if is_replaced:
            ring.restart(cities, memory)
            memory.record, memory.offered, memory.due = WORST, WORST, 0
        if memory.length < memory.record:
            memory.record, memory.in_vain = memory.length, 0
        if not memory.length == memory.record < memory.offered or memory.steps < memory.due:
            return best_cost
        memory.offered, memory.due = memory.record, memory.steps + count // _CITIES_A_PAUSE
        return _offer(cities, memory, best, best_cost)

    return step


def _set_up_symmetric(cities: Cities, memory: Any, stage: int, index: int) -> bool:
    """Do one city's share of a set-up stage. Return whether `order` now has a new trip."""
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
        memory.order[position] = cities.first[position]
    neighbours.choose_nearby(cities, memory, index)
    memory.is_hasty = 1
    return index == 0


def _search(cities: Cities, memory: Any, chance: int) -> None:
    """Go on towards a local optimum or, if the trip is at one, perturb it with a kick."""
    if memory.awake == 0 and memory.is_hasty:
        memory.is_hasty = 0
        for city in memory.order:
            ring.wake(memory, city)
    if memory.awake == 0 and len(memory.order) >= 4:
        kicks.accept_or_undo(memory)
        kicks.kick(cities, memory, chance)
    for _ in range(_LOOKS):
        if memory.awake == 0:
            break
        if memory.noted > len(memory.journal) - 3 * or_opt.DEPTH:
            ring.keep(memory)
        city = ring.next_awake(memory)
        for way in range(-1, 2, 2):
            if or_opt.improve(cities, memory, city, way):
                break


def _offer(cities: Cities, memory: Any, best: np.ndarray, best_cost: Any) -> Any:
    """Make the trip the best solution, if it keeps the rules and costs less.

    Every start has the route's ends beside the extra city. So has any trip that beats one.
    """
    route, size = memory.route, len(best)
    city = size if cities.is_open else cities.start
    after = ring.beside(memory, city, 1)
    is_back = after != cities.start if cities.start >= 0 else after == cities.end
    way = -1 if is_back and cities.is_open else 1
    city = ring.beside(memory, city, way) if cities.is_open else city
    for position in range(size):
        route[position] = city
        city = ring.beside(memory, city, way)
    cost = length(cities, route)
    if cost == INFEASIBLE or cost >= best_cost:
        return best_cost
    for position in range(size):
        best[position] = route[position]
    memory.known = cost
    return cost


def _write_any_trip(cities: Cities, memory: Any) -> None:
    """Write to `order` some trip that has the route's ends beside the extra city."""
    order, size = memory.order, cities.size
    position = int(cities.start >= 0)
    for city in range(len(order)):
        if city == cities.start:
            order[0] = city
        elif city == cities.end:
            order[size - 1] = city
        else:
            order[size if city == size else position] = city
            position += 1


def _nearest_neighbour_step(cities: Cities, memory: Any, position: int) -> None:
    """Take a nearest-neighbour step: bring here the remaining city nearest to the one before."""
    order, stop = memory.order, cities.size - (cities.end >= 0)
    if 0 < position < stop:
        nearest, least = position, weight(cities, order[position - 1], order[position])
        for later in range(position + 1, stop):
            arc = weight(cities, order[position - 1], order[later])
            if arc < least:
                nearest, least = later, arc
        order[position], order[nearest] = order[nearest], order[position]
