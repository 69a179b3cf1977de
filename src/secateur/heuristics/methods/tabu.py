"""Tabu search (Glover, 1989), with the random tenures of Taillard (1991).

An item may not return to a position that it has just left. In a permutation a move is tabu only if
all of its positions would get such an item; in a vector, if any would. A move that beats the best
solution is always allowed. In a permutation most tenures are short and a few are very long, as in
Taillard's later code.

The search goes in periods. A long one, after a gentle kick, suits rugged landscapes. Several short
ones follow, each far from the best solution, for those whose deep valleys no tenure leads out of.
A period that is still finding better solutions runs on into the next. Periods are counted in
requests, so that all walks of a GPU have their costly restarts in the same few rounds.
"""

from typing import Any

import numpy as np

from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.layout import OWN_PHASES, START, STAY
from secateur.heuristics.methods.base import MethodKernels
from secateur.model import spaces
from secateur.model.methods import Tabu
from secateur.model.scale import WORST
from secateur.targets.capture import hooks

_MOST_SLOTS = 1 << 16  # pairs of a position and an item beyond this share their slots
_LONG, _SHORT = 30, 1.5  # the requests of a period, for each position
_PERIODS = 7  # of which the first is long
_SCANNING = OWN_PHASES


def method_kernels(method: Tabu, space: spaces.Space) -> MethodKernels:
    """Set up tabu search. Each of a tenure's `draws` is a random share of the one before."""
    size = space.size
    if method.tenure or not spaces.is_distinct(space):
        (shortest, longest), draws = method.tenure or (1, 3 + size // 6), 1
    else:
        shortest, longest, draws = 1 + size // 32, 3 + min(8 * size, 100 + 2 * size), 4
    tenures = {"shortest": shortest, "longest": longest, "draws": draws}
    settings = {**tenures, "long": _LONG * size, "short": 4 + int(_SHORT * size)}
    slots = min(_MOST_SLOTS, size * spaces.item_count(space))
    counters = dict.fromkeys([*settings, "period", "requests", "slack"], np.int64)
    return MethodKernels(
        decide=decide,
        allows=allows,
        memory={"until": (slots, np.int64), **counters},
        settings=settings,
        patience=2000 + 400 * size,
        scans_all=True,
    )


def decide(data: Any, w: Any, memory: Any) -> None:
    """Make the chosen move, which is one iteration, and request the next.

    It is first sought among those that are not much worse than recent ones, which spares most
    looks at the tabu list.
    """
    memory.requests += 1
    if w.phase == START:
        parts.begin(data, w)
        w.phase = _SCANNING
        return
    if w.phase == _SCANNING and w.kind != STAY:
        if w.chosen < 0 and w.found < WORST:
            w.rank, w.found = 0, WORST
            return
        w.iterations += 1
        if w.chosen >= 0:
            _move(data, w, memory)
        if _ends_in_vain(w, memory) or w.chosen < 0:
            _restart(data, w, memory)
            return
    w.phase = _SCANNING
    parts.request(w, 0, 0, hooks.sizes[0], min(w.cost, WORST - memory.slack) + memory.slack, False)


def allows(data: Any, w: Any, memory: Any, rank: int, number: int, cost: int, trial: Any) -> bool:
    """Allow a move that is not tabu, or that beats the best solution (aspiration)."""
    if hooks.last_tie(cost) < w.best_cost:
        return True
    return not hooks.is_forbidden(data, w.solution, number, memory.until, w.iterations, trial)


def _move(data: Any, w: Any, memory: Any) -> None:
    extra = memory.longest - memory.shortest
    for _ in range(memory.draws):
        extra = parts.draw(w, extra + 1)
    end = w.iterations + memory.shortest + extra
    hooks.forbid(data, w.solution, parts.chosen_number(w), memory.until, end)
    half_rise = max(0, min((w.found >> 1) - (w.cost >> 1), 1 << 60))  # whole ones might overflow
    memory.slack = max(3 * half_rise + 3, memory.slack - (memory.slack >> 8))
    parts.take(data, w)


def _ends_in_vain(w: Any, memory: Any) -> bool:
    """Go on to the next period if it is time. True if this one's second half has gained nothing."""
    length = memory.short if memory.period else memory.long
    if memory.requests < length:
        return False
    memory.requests, memory.period = memory.requests - length, (memory.period + 1) % _PERIODS
    return bool(w.iterations - w.improved_at > length // 2)


def _restart(data: Any, w: Any, memory: Any) -> None:
    if w.cost == WORST:
        parts.begin(data, w)
        return
    if w.chosen >= 0 and (memory.period or parts.draw(w, 2)):
        parts.assign(w.solution, w.best)
    if memory.period:
        strength = hooks.loose - parts.draw(w, 2 * hooks.loose // 3)
    else:
        strength = 1 + parts.draw(w, 2 + hooks.loose // 4)
    parts.kick(data, w, hooks.kicking, strength)
    parts.request_cost(w)
