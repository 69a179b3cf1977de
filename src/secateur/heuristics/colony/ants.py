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
    """Whether a colony has reached its iterations or the target."""
    return bool(colony.iterations >= arrays.control[UNTIL] or colony.cost <= arrays.control[TARGET])


def has_work(arrays: ColonyMemory, number: int, place: int) -> bool:
    """Whether an ant of a colony has a round to take."""
    colony = arrays.colonies[number]
    is_finished = arrays.states[number * colony.places + place].finished > colony.iterations
    return not (is_finished or is_resting(arrays, colony))


def take_round(
    data: Any,
    arrays: ColonyMemory,
    number: int,
    place: int,
    member: int,
    workspace: Any,
    scratch_area: Any,
) -> None:
    """An ant's random numbers depend only on the seed, the iteration and its place."""
    colony = arrays.colonies[number]
    index, iteration, salt = number * colony.places + place, colony.iterations + 1, 0
    state, ant, is_done = arrays.states[index], arrays.ants[index], True
    copy = workspace.place[: hooks.size]  # of the solution, once it is written out
    if state.built < iteration:
        salt = 1 + random.scramble(random.scramble(colony.seed + iteration) + place)
        construction.build(data, arrays, number, workspace, member, salt)
    elif hooks.exchanges:
        for position in range(member, hooks.size + 1, hooks.members):
            workspace.order[position] = (
                ant.solution[position] if position < hooks.size else position
            )
        meet()
    if salt or hooks.exchanges:
        for position in range(member, hooks.size + 1 if hooks.has_arcs else 0, hooks.members):
            workspace.place[workspace.order[position]] = position
        meet()
        heading, is_done = hooks.improve(data, arrays, number, ant, workspace, member, salt != 0)
        _write_out(colony, workspace, heading, ant.solution, member)
        cost = _cost(data, colony, copy, member, scratch_area)
        if hooks.has_distance and cost == WORST:
            cost = _barred(data, colony, copy, member)
        if member == 0:
            state.cost, state.built = cost, iteration
    if is_done and hooks.descend(data, arrays, index, member, salt, scratch_area):
        _link(colony, ant.solution[:] if hooks.descends else copy, ant.beside, member)
        if member == 0:
            state.finished = iteration
    meet()


def key_of_whole_sum(total: float) -> int:
    """Of the remotenesses along a tour, for integer costs."""
    return wide(total) if total < math.inf else WORST


def _write_out(colony: Any, workspace: Any, heading: int, solution: Any, member: int) -> None:
    """From the ring, in the one way that the space writes a solution but for its direction.

    `workspace.place` gets a copy, which a GPU reads far sooner.
    """
    count, first = hooks.size + colony.is_open, 0
    if hooks.has_arcs and colony.is_open:
        after = exchanges.beside(workspace, count, hooks.size, heading)
        is_back = after != colony.start if colony.start >= 0 else after == colony.end
        heading = -heading if is_back else heading
        first = wide(workspace.place[hooks.size]) + heading
    elif hooks.has_arcs:
        first = wide(workspace.place[colony.start])
    meet()
    for position in range(member, hooks.size, hooks.members):
        source = first + heading * position
        source += count if source < 0 else -count if source >= count else 0
        solution[position] = workspace.place[position] = workspace.order[np.uint64(source)]
    meet()


def _cost(data: Any, colony: Any, solution: Any, member: int, scratch_area: Any) -> int:
    """The group adds up distances where it can. The cost has the last word on any record.

    Members that descend have a trial solution each. Others fill one together.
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
    (trial, scratch), step = scratch_area, 1 if hooks.descends else hooks.members
    for position in range(member % step, hooks.size, step):
        trial[position] = solution[position]
    meet()
    if member == 0:
        cost = hooks.key_of_cost(hooks.cost(data, trial, scratch))
    return least_of_group(cost if member == 0 else WORST)


def _barred(data: Any, colony: Any, solution: Any, member: int) -> int:
    """For an infeasible tour: more for each forbidden arc, and less for each demanded one."""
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
