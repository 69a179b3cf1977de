"""An ant's part of an iteration. A round builds and costs a solution, or goes on improving it."""

import math
from typing import Any

import numpy as np

from secateur.heuristics.colony import construction, exchanges
from secateur.heuristics.colony.layout import AFTER, BARRED, BEFORE, TARGET, UNTIL, Bank
from secateur.heuristics.colony.measures import wide
from secateur.model.scale import WORST
from secateur.targets import random
from secateur.targets.capture import model
from secateur.targets.lockstep import least_of_group, meet, total_of_group


def is_resting(bank: Bank, colony: Any) -> bool:
    """Whether a colony has reached its iterations or the target."""
    return bool(colony.iterations >= bank.control[UNTIL] or colony.cost <= bank.control[TARGET])


def has_work(bank: Bank, number: int, place: int) -> bool:
    """Whether an ant of a colony has a round to take."""
    colony = bank.colonies[number]
    is_finished = bank.states[number * colony.places + place].finished > colony.iterations
    return not (is_finished or is_resting(bank, colony))


def take_round(
    data: Any, bank: Bank, number: int, place: int, member: int, bench: Any, desk: Any
) -> None:
    """An ant's random numbers depend only on the seed, the iteration and its place."""
    colony = bank.colonies[number]
    index, iteration, salt = number * colony.places + place, colony.iterations + 1, 0
    state, ant, is_done = bank.states[index], bank.ants[index], True
    copy = bench.place[: model.size]  # of the solution, once it is written out
    if state.built < iteration:
        salt = 1 + random.scramble(random.scramble(colony.seed + iteration) + place)
        construction.build(data, bank, number, bench, member, salt)
    elif model.exchanges:
        for position in range(member, model.size + 1, model.members):
            bench.order[position] = ant.solution[position] if position < model.size else position
        meet()
    if salt or model.exchanges:
        for position in range(member, model.size + 1 if model.has_arcs else 0, model.members):
            bench.place[bench.order[position]] = position
        meet()
        heading, is_done = model.improve(data, bank, number, ant, bench, member, salt != 0)
        _write_out(colony, bench, heading, ant.solution, member)
        cost = _cost(data, colony, copy, member, desk)
        if model.has_distance and cost == WORST:
            cost = _barred(data, colony, copy, member)
        if member == 0:
            state.cost, state.built = cost, iteration
    if is_done and model.descend(data, bank, index, member, salt, desk):
        _link(colony, ant.solution[:] if model.descends else copy, ant.beside, member)
        if member == 0:
            state.finished = iteration
    meet()


def key_of_whole_sum(total: float) -> int:
    """Of the remotenesses along a tour, for integer costs."""
    return wide(total) if total < math.inf else WORST


def _write_out(colony: Any, bench: Any, heading: int, solution: Any, member: int) -> None:
    """From the ring, in the one way that the space writes a solution but for its direction.

    `bench.place` gets a copy, which a GPU reads far sooner.
    """
    count, first = model.size + colony.is_open, 0
    if model.has_arcs and colony.is_open:
        after = exchanges.beside(bench, count, model.size, heading)
        is_back = after != colony.start if colony.start >= 0 else after == colony.end
        heading = -heading if is_back else heading
        first = wide(bench.place[model.size]) + heading
    elif model.has_arcs:
        first = wide(bench.place[colony.start])
    meet()
    for position in range(member, model.size, model.members):
        source = first + heading * position
        source += count if source < 0 else -count if source >= count else 0
        solution[position] = bench.place[position] = bench.order[np.uint64(source)]
    meet()


def _cost(data: Any, colony: Any, solution: Any, member: int, desk: Any) -> int:
    """The group adds up distances where it can. The cost has the last word on any record.

    Members that descend have a trial solution each. Others fill one together.
    """
    cost = WORST
    if model.has_distance and colony.adds_up:
        total = 0.0
        for position in range(member + colony.is_open, model.size, model.members):
            before = wide(solution[position - 1])
            total += model.remoteness(data, before, wide(solution[np.uint64(position)]))
        cost = model.key_of_sum(total_of_group(total))
        if cost >= model.first_tie(colony.cost):
            return wide(cost)
    (trial, scratch), step = desk, 1 if model.descends else model.members
    for position in range(member % step, model.size, step):
        trial[position] = solution[position]
    meet()
    if member == 0:
        cost = model.key_of_cost(model.cost(data, trial, scratch))
    return least_of_group(cost if member == 0 else WORST)


def _barred(data: Any, colony: Any, solution: Any, member: int) -> int:
    """For an infeasible tour: more for each forbidden arc, and less for each demanded one."""
    breaches = 0
    for position in range(member + colony.is_open, model.size, model.members):
        value = model.remoteness(data, wide(solution[position - 1]), wide(solution[position]))
        breaches += int(value == math.inf) - int(value == -math.inf)
    return wide(BARRED + model.size + wide(total_of_group(breaches)))


def _link(colony: Any, solution: Any, beside: Any, member: int) -> None:
    last = model.size - 1
    for position in range(member, model.size, model.members):
        item = wide(solution[position])
        if model.has_arcs:
            after = wide(solution[position + 1 if position < last else 0])
            before = wide(solution[position - 1])
            beside[item, AFTER] = model.size if colony.is_open and position == last else after
            beside[item, BEFORE] = model.size if colony.is_open and position == 0 else before
        else:
            beside[position, AFTER], beside[position, BEFORE] = item, model.size
