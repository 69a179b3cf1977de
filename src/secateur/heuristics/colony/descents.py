"""The ants' local search in the problem's neighbourhoods, a bounded number of moves at a time.

Each ant is a walker that takes the first move that gains. Moves have ranks, so that is the same
move however many members look for it, and wherever the stretches end.
"""

from typing import Any

from secateur.heuristics.colony.layout import ColonyMemory
from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.layout import FRESH, OUTDATED
from secateur.heuristics.methods import descent
from secateur.model.scale import UNBOUNDED, WORST
from secateur.targets import random
from secateur.targets.capture import hooks
from secateur.targets.lockstep import least_of_group, meet


def descend(
    data: Any, arrays: ColonyMemory, index: int, member: int, salt: int, buffers: Any
) -> bool:
    """Continue an ant's descent, or with a `salt` begin it. Return True at a local optimum."""
    w, state, solution = arrays.walkers[index], arrays.states[index], arrays.ants[index].solution
    trial, scratch = buffers
    if salt and member == 0:
        parts.assign(w.solution, solution)
        w.random[0], w.cost, w.best_cost = random.scramble(-salt), state.cost, UNBOUNDED
        w.kind, w.age, state.failures, state.moves = 0, OUTDATED, 0, 0
        _request(w)
    meet()
    left = hooks.stretch * hooks.members
    while left > 0 and w.wants_first:
        for part in range(member, hooks.parts if w.updating != FRESH else 0, hooks.members):
            hooks.update_summary(data, w, part, scratch)
        meet()
        stop = min(w.count, w.rank + hooks.reach * hooks.members)
        cost, rank = hooks.scan(
            data, w, state, (w.rank + member, stop, hooks.members), trial, scratch
        )
        first = least_of_group(rank if rank >= 0 else WORST)
        cost = least_of_group(cost if rank == first else WORST)
        left -= 1 + min(first, stop) - w.rank + (hooks.size if first < WORST else 0)
        meet()
        if member == 0:
            _take_result(data, w, state, cost, first, stop)
        meet()
    for position in range(member, hooks.size, hooks.members):
        solution[position] = w.solution[position]
    if member == 0:  # a sum of float deltas is no ground for a record
        state.cost = (
            hooks.key_of_cost(hooks.cost(data, w.solution, scratch)) if hooks.drifts else w.cost
        )
    meet()
    return not w.wants_first


def stay(data: Any, arrays: ColonyMemory, index: int, member: int, salt: int, buffers: Any) -> bool:
    """Stand in for `descend` where ants do not descend."""
    return True


def _request(w: Any) -> None:
    parts.request(w, w.kind, 0, hooks.sizes[w.kind], hooks.first_tie(w.cost), True)
    w.updating, w.age = w.age, FRESH


def _take_result(data: Any, w: Any, state: Any, cost: int, rank: int, stop: int) -> None:
    """Act on the moves tried up to rank `stop`. A local optimum clears `w.wants_first`."""
    w.rank, w.updating = stop, FRESH
    if rank < WORST:
        w.found, w.chosen = cost, rank
    if rank < WORST or stop == w.count:
        w.wants_first = descent.go_on(data, w, state)
        if w.wants_first:
            _request(w)
