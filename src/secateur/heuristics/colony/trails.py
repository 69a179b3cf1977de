"""The end of an iteration: the choice of the ants that lay trails, and the update of each row.

An ant lays the inverse of its cost. Trails are kept in units of the most that they can reach, which
rises with the best solution, so they lie between `lowest` and 1 on any scale of costs. What ants
lay on a row is added up in integers, so their order does not matter.
"""

from typing import Any

import numpy as np

from secateur.heuristics.colony.ants import is_resting
from secateur.heuristics.colony.layout import (
    AFTER,
    BEFORE,
    BEST,
    FIRST_ANT,
    GUIDE,
    WHOLE,
    ColonyMemory,
)
from secateur.heuristics.colony.measures import wide
from secateur.heuristics.colony.settings import FAINTEST
from secateur.model.scale import UNBOUNDED, WORST
from secateur.targets.capture import hooks
from secateur.targets.lockstep import add_in_group, least_of_group, loose_sum, meet, total_of_group

_FAINTEST, _ONE = np.float32(FAINTEST), np.float32(1)
_GUIDED_EVERY = 25, 5, 5, 3, 3, 2, 2, 2, 2, 2, 1  # iterations, in each period since the last wipe


def elect(arrays: ColonyMemory, number: int, member: int) -> None:
    """If all ants of a colony have finished, end its iteration and order the update."""
    colony = arrays.colonies[number]
    first = number * colony.places
    cost, winner, finished = WORST, FIRST_ANT, WORST
    for place in range(FIRST_ANT + member, colony.places, hooks.members):
        state = arrays.states[first + place]
        own = max(state.cost, UNBOUNDED if state.built > colony.iterations else WORST)
        cost, winner = min(cost, own), place if own < cost else winner
        finished = min(finished, state.finished)
    least = least_of_group(cost)
    winner = least_of_group(winner if cost == least else WORST)
    is_due = least_of_group(finished) > colony.iterations and not is_resting(arrays, colony)
    is_record = least < hooks.barred and _beats(least, colony.cost)
    best = least if is_record or colony.cost == WORST else colony.cost
    if is_due and not colony.is_elitist:
        each = WHOLE / (colony.places - FIRST_ANT)
        for place in range(FIRST_ANT + member, colony.places, hooks.members):
            state = arrays.states[first + place]
            state.amount = wide(each * _quality(state.cost, best))
    meet()
    if member == 0:
        colony.is_due, colony.leader = is_due, winner
        colony.lead_cost = least if is_record and not is_due else WORST
        if is_due:
            _order_update(arrays.states[first:], colony, winner, least, is_record)


def _order_update(states: Any, colony: Any, winner: int, cost: int, is_record: bool) -> None:
    kept = 1.0 if colony.cost == WORST == cost else 1 - colony.rho
    colony.new_best = colony.new_guide = -1
    if is_record:
        kept *= _quality(colony.cost, cost) if colony.cost < WORST else 1.0
        colony.cost, colony.improved_at, colony.new_best = cost, colony.iterations, winner
    if is_record or _beats(cost, colony.guide_cost):
        colony.guide_cost, colony.guided_at, colony.new_guide = cost, colony.iterations, winner
    colony.iterations += 1
    colony.kept, colony.unit, colony.lowest = kept, colony.rho / WHOLE, colony.floor
    colony.first_layer, colony.end_layer = FIRST_ANT, colony.places
    if not colony.is_elitist:
        return
    in_vain = colony.iterations - colony.guided_at
    period = min((colony.iterations - colony.wiped_at) // colony.period, len(_GUIDED_EVERY) - 1)
    layer = winner
    has_old_guide = colony.new_guide < 0 and colony.guide_cost < WORST
    if has_old_guide and colony.iterations % _GUIDED_EVERY[period] == 0:
        layer, cost = GUIDE, colony.guide_cost
    colony.first_layer, colony.end_layer = layer, layer + 1
    best = colony.cost if colony.cost < WORST else colony.guide_cost
    states[layer].amount = wide(WHOLE * _quality(cost, best))
    if in_vain > colony.stale_after:
        colony.lowest, colony.guide_cost = 1, WORST
        colony.wiped_at = colony.guided_at = colony.iterations


def _beats(cost: int, other: int) -> bool:
    return bool(cost < (hooks.first_tie(other) if other < hooks.barred else other))


def _quality(cost: int, best: int) -> float:
    """Rate a cost against the best. In any sign or sense, a loss of the best's size halves it."""
    if cost >= hooks.barred:
        return 1 / (1 + cost - best) if hooks.barred <= best <= cost < WORST else 0.0
    reference = float(hooks.value_of(best))
    size = abs(reference) if reference != 0 else 1.0
    return 1 / (1 + abs(float(hooks.value_of(cost)) - reference) / size)


def update(arrays: ColonyMemory, number: int, index: int, member: int, tally: Any) -> None:
    """Update one row of a colony's trails, and copy that row's part of a new best or guide."""
    colony, laid = arrays.colonies[number], tally.laid
    first, at = number * colony.places, number * hooks.size + index
    row, trails = arrays.rows[at], arrays.trails[at]
    if member == 0:
        _copy(arrays.ants[first:], colony.new_best, BEST, index)
        _copy(arrays.ants[first:], colony.new_guide, GUIDE, index)
    for turn in range((len(laid) if hooks.has_far else len(row.items)) // hooks.members):
        slot = np.uint64(turn * hooks.members + member)
        laid[slot if hooks.has_far else np.uint64(row.items[slot])] = 0
    meet()
    is_symmetric = colony.is_symmetric
    for place in range(
        first + colony.first_layer + member, first + colony.end_layer, hooks.members
    ):
        beside, amount = arrays.ants[place].beside, arrays.states[place].amount
        add_in_group(laid, wide(beside[np.uint64(index), AFTER]), amount)
        if is_symmetric:
            add_in_group(laid, wide(beside[np.uint64(index), BEFORE]), amount)
    meet()
    rule, alpha, rest = (colony.kept, colony.unit, colony.lowest), colony.alpha, np.float32(0)
    for turn in range(len(row.items) // hooks.members):
        slot = np.uint64(turn * hooks.members + member)
        trail = trails.trail[slot] = _renewed(trails.trail[slot], laid[row.items[slot]], rule)
        row.weight[slot] = _raised(trail, alpha) * trails.desirability[slot]
    if hooks.has_far:
        for turn in range(len(trails.far_trail) // hooks.members):
            slot = np.uint64(turn * hooks.members + member)
            trail = trails.far_trail[slot] = _renewed(trails.far_trail[slot], laid[slot], rule)
            weight = trails.far_weight[slot] = _raised(trail, alpha) * trails.far_desirability[slot]
            rest = loose_sum(rest, weight)
        share = total_of_group(rest) / hooks.members
        if member == 0:
            row.rest = share
    meet()


def _copy(ants: Any, origin: int, place: int, index: int) -> None:
    if origin >= 0:
        source, copy = ants[origin], ants[place]
        copy.solution[index] = source.solution[index]
        for side in (AFTER, BEFORE):
            copy.beside[index, side] = source.beside[index, side]


def _renewed(trail: np.float32, laid: int, rule: Any) -> np.float32:
    kept, unit, lowest = rule
    trail = trail * kept + np.float32(laid) * unit
    return lowest if trail < lowest else _ONE if trail > _ONE else trail


def _raised(trail: np.float32, alpha: np.float32) -> np.float32:
    return trail if alpha == 1 else max(np.float32(trail**alpha), _FAINTEST)
