"""A steady-state genetic algorithm: each child, improved by descent if wanted, replaces the worst.

No solution is a member twice. A population that has long had no better child is drawn anew, but for
its best.
"""

from typing import Any

import numpy as np

from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.layout import REPLACE_IF_BETTER, REPLACE_RANDOM
from secateur.heuristics.methods import descent
from secateur.heuristics.methods.base import MethodKernels
from secateur.model import spaces
from secateur.model.methods import Genetic
from secateur.model.scale import WORST
from secateur.targets.capture import hooks

_STALE = 10  # children without improvement, for each member


def method_kernels(method: Genetic, space: spaces.Space) -> MethodKernels:
    count = method.population or (20 if method.local_search else 100)
    memory = {
        **descent.FIELDS,
        **dict.fromkeys(("filled", "drawn", "in_vain"), np.int64),
        "mutation": np.float64,
        "costs": (count, np.int64),
        "members": ((count, space.size), np.int32),
        "is_used": (space.size, np.int8),
    }
    settings = {"descends": method.local_search, "wants_first": 1, "mutation": method.mutation}
    return MethodKernels(
        decide=descent.loop(_breed, _admit),
        emigrate=emigrate,
        immigrate=immigrate,
        memory=memory,
        settings=settings,
        patience=count * (50 if method.local_search else 500 + 10 * space.size),
    )


def emigrate(w: Any, memory: Any, migrant: Any, wants_best: bool) -> None:
    parts.emigrate(w, memory, migrant, True)
    if not wants_best and memory.filled:
        member = parts.draw(w, memory.filled)
        migrant.cost = memory.costs[member]
        parts.assign(migrant.solution, memory.members[member])


def immigrate(w: Any, memory: Any, migrant: Any, policy: int) -> None:
    _enter(w, memory, migrant.solution, migrant.cost, policy)
    parts.note_migrant(w, migrant)


def _breed(data: Any, w: Any, memory: Any) -> bool:
    if memory.step > 0:
        return False
    if memory.filled < 2 or memory.drawn < len(memory.costs):
        memory.drawn += 1
        parts.begin(data, w)
        return True
    mother, father = memory.members[_select(w, memory)], memory.members[_select(w, memory)]
    if hooks.distinct:
        _cross_orders(w, mother, father, memory.is_used)
    else:
        for position in range(len(mother)):
            w.solution[position] = mother[position] if parts.draw(w, 2) else father[position]
    if parts.draw(w, 1 << 20) < memory.mutation * (1 << 20):
        parts.kick(
            data, w, parts.draw(w, hooks.searched), 1 + parts.draw(w, 2 + 2 * memory.descends)
        )
    parts.request_cost(w)
    return True


def _select(w: Any, memory: Any) -> int:
    one, other = parts.draw(w, memory.filled), parts.draw(w, memory.filled)
    return one if memory.costs[one] <= memory.costs[other] else other


def _cross_orders(w: Any, mother: np.ndarray, father: np.ndarray, is_used: np.ndarray) -> None:
    """Keep a stretch of the mother and what both share. Fill the rest in the father's order."""
    one, other = parts.draw(w, len(mother)), parts.draw(w, len(mother))
    for position in range(len(mother)):
        is_inside = min(one, other) <= position <= max(one, other)
        is_used[mother[position]] = is_inside or mother[position] == father[position]
    place = 0
    for position in range(len(mother)):
        item = mother[position]
        if not is_used[item]:
            while is_used[father[place]]:
                place += 1
            item, place = father[place], place + 1
        w.solution[position] = item


def _admit(w: Any, memory: Any) -> None:
    memory.in_vain += 1
    is_better = w.cost < memory.costs[_worst(memory)]
    if _enter(w, memory, w.solution, w.cost, REPLACE_IF_BETTER) and is_better:
        memory.in_vain = 0
    if memory.in_vain > _STALE * len(memory.costs) and w.best_cost < WORST:
        parts.assign(memory.members[0], w.best)
        memory.costs[0], memory.filled, memory.in_vain = w.best_cost, 1, 0
        memory.drawn = 1


def _enter(w: Any, memory: Any, solution: np.ndarray, cost: int, policy: int) -> bool:
    place, is_copy = _worst(memory), cost == WORST
    for member in range(memory.filled):
        if memory.costs[member] == cost:
            is_copy |= _is_same(memory.members[member], solution)
    is_full = memory.filled == len(memory.costs)
    if is_copy or (is_full and policy == REPLACE_IF_BETTER and cost > memory.costs[place]):
        return False
    if not is_full:
        place, memory.filled = memory.filled, memory.filled + 1
    elif policy == REPLACE_RANDOM:
        place = parts.draw(w, memory.filled)
    parts.assign(memory.members[place], solution)
    memory.costs[place] = cost
    return True


def _worst(memory: Any) -> int:
    place = 0
    for member in range(memory.filled):
        place = member if memory.costs[member] > memory.costs[place] else place
    return place


def _is_same(one: np.ndarray, other: np.ndarray) -> bool:
    position = 0
    while position < len(one) and one[position] == other[position]:
        position += 1
    return position == len(one)
