"""An ant's part of an iteration. A round builds and costs a solution, or goes on improving it."""

import math
from typing import Any

import numpy as np

from secateur.heuristics.colony import construction, exchanges
from secateur.heuristics.colony.layout import AFTER, BARRED, BEFORE, TARGET, UNTIL, ColonyMemory
from secateur.heuristics.colony.measures import wide
from secateur.model.scale import WORST
from secateur.targets import random
from secateur.targets.capture import hooks
from secateur.targets.lockstep import least_of_group, meet, total_of_group


def is_resting(arrays: ColonyMemory, colony: Any) -> bool:
    """Return whether a colony has reached its iteration limit or the target."""
    return bool(colony.iterations >= arrays.control[UNTIL] or colony.cost <= arrays.control[TARGET])


def has_work(arrays: ColonyMemory, number: int, place: int) -> bool:
    """Return whether an ant has yet to finish its colony's iteration."""
    colony = arrays.colonies[number]
    is_finished = arrays.states[number * colony.places + place].finished > colony.iterations
    return not (is_finished or is_resting(arrays, colony))


def take_round(
    data: Any, arrays: ColonyMemory, number: int, place: int, member: int, ring: Any, buffers: Any
) -> None:
    """Take an ant's round. Its random numbers depend only on the seed, iteration and place."""
    colony = arrays.colonies[number]
    index, iteration, salt = number * colony.places + place, colony.iterations + 1, 0
    state, ant, is_done = arrays.states[index], arrays.ants[index], True
    copy = ring.place[: hooks.size]  # of the solution, once it is written out
    if state.built < iteration:
        salt = 1 + random.scramble(random.scramble(colony.seed + iteration) + place)
        construction.build(data, arrays, number, ring, member, salt)
    elif hooks.exchanges:
        for position in range(member, hooks.size + 1, hooks.members):
            ring.order[position] = ant.solution[position] if position < hooks.size else position
        meet()
    if salt or hooks.exchanges:
        for position in range(member, hooks.size + 1 if hooks.has_arcs else 0, hooks.members):
            ring.place[ring.order[position]] = position
        meet()
        heading, is_done = hooks.improve(data, arrays, number, ant, ring, member, salt != 0)
        _write_out(colony, ring, heading, ant.solution, member)
        cost = _cost(data, colony, copy, member, buffers)
        if hooks.has_distance and cost == WORST:
            cost = _barred(data, colony, copy, member)
        if member == 0:
            state.cost, state.built = cost, iteration
    if is_done and hooks.descend(data, arrays, index, member, salt, buffers):
        _link(colony, ant.solution[:] if hooks.descends else copy, ant.beside, member)
        if member == 0:
            state.finished = iteration
    meet()


def key_of_whole_sum(total: float) -> int:
    """Return the key of the sum of the remotenesses along a tour, for integer costs."""
    return wide(total) if total < math.inf else WORST


def _write_out(colony: Any, ring: Any, heading: int, solution: Any, member: int) -> None:
    """Copy the group's ring of items to `solution`, in canonical form but for its direction.

    `ring.place` gets a copy, which a GPU reads far sooner.
    """
    count, first = hooks.size + colony.is_open, 0
    if hooks.has_arcs and colony.is_open:
        after = exchanges.beside(ring, count, hooks.size, heading)
        is_back = after != colony.start if colony.start >= 0 else after == colony.end
        heading = -heading if is_back else heading
        first = wide(ring.place[hooks.size]) + heading
    elif hooks.has_arcs:
        first = wide(ring.place[colony.start])
    meet()
    for position in range(member, hooks.size, hooks.members):
        source = first + heading * position
        source += count if source < 0 else -count if source >= count else 0
        solution[position] = ring.place[position] = ring.order[np.uint64(source)]
    meet()


def _cost(data: Any, colony: Any, solution: Any, member: int, buffers: Any) -> int:
    """Return the key of a solution's cost.

    The group adds up distances where it can, but the problem's cost confirms any new best. Members
    that descend have a trial solution each. Others fill one together.
    """
    cost = WORST
    if hooks.has_distance and colony.adds_up:
        total = 0.0
        for position in range(member + colony.is_open, hooks.size, hooks.members):
            before = wide(solution[position - 1])
            total += hooks.remoteness(data, before, wide(solution[np.uint64(position)]))
        cost = hooks.key_of_sum(total_of_group(total))
        if cost >= hooks.first_tie(colony.cost):
            return wide(cost)
    (trial, scratch), step = buffers, 1 if hooks.descends else hooks.members
    for position in range(member % step, hooks.size, step):
        trial[position] = solution[position]
    meet()
    if member == 0:
        cost = hooks.key_of_cost(hooks.cost(data, trial, scratch))
    return least_of_group(cost if member == 0 else WORST)


def _barred(data: Any, colony: Any, solution: Any, member: int) -> int:
    """Rank an infeasible tour: higher for each forbidden arc, and lower for each demanded one."""
    breaches = 0
    for position in range(member + colony.is_open, hooks.size, hooks.members):
        value = hooks.remoteness(data, wide(solution[position - 1]), wide(solution[position]))
        breaches += int(value == math.inf) - int(value == -math.inf)
    return wide(BARRED + hooks.size + wide(total_of_group(breaches)))


def _link(colony: Any, solution: Any, beside: Any, member: int) -> None:
    last = hooks.size - 1
    for position in range(member, hooks.size, hooks.members):
        item = wide(solution[position])
        if hooks.has_arcs:
            after = wide(solution[position + 1 if position < last else 0])
            before = wide(solution[position - 1])
            beside[item, AFTER] = hooks.size if colony.is_open and position == last else after
            beside[item, BEFORE] = hooks.size if colony.is_open and position == 0 else before
        else:
            beside[position, AFTER], beside[position, BEFORE] = item, hooks.size
