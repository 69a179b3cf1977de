"""Methods that descend again and again, and differ in where they start the next descent.

Hill climbing starts at random. Iterated local search (Lourenço, Martin and Stützle, 2003) kicks its
base, and variable neighbourhood search (Mladenović and Hansen, 1997) does so ever harder. Iterated
greedy (Ruiz and Stützle, 2007) rebuilds a part of its base, and GRASP (Feo and Resende, 1995)
builds a whole solution.

A cost needs a whole solution, so while one is being built, the items that are out wait at the end
of a permutation. A vector is built from zeros, by single changes.
"""

from typing import Any

import numpy as np

from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.numbering import shift
from secateur.heuristics.methods import descent
from secateur.heuristics.methods.base import MethodKernels
from secateur.model import methods, spaces
from secateur.model.adapters import Function
from secateur.model.scale import WORST
from secateur.targets import random
from secateur.targets.capture import hooks

_FORGETTING = 0.05  # of the mean loss, at each iteration


def hill_climbing(method: methods.HillClimbing, space: spaces.Space) -> MethodKernels:
    is_first = method.improvement == "first"
    return _kernels(space, _anywhere, _forget, 100, wants_first=is_first)


def ils(method: methods.ILS, space: spaces.Space) -> MethodKernels:
    strength = method.strength or 3 + space.size // 12
    return _kernels(space, _kicked, _anneal, 1000, strength=strength, heat=method.acceptance)


def vns(method: methods.VNS, space: spaces.Space) -> MethodKernels:
    strength = method.strength or 3 + space.size // 3
    return _kernels(space, _shaken, _escalate, 1000, strength=strength)


def iterated_greedy(method: methods.IteratedGreedy, space: spaces.Space) -> MethodKernels:
    removed = method.removed or (4 if spaces.is_distinct(space) else 4 + space.size // 5)
    return _kernels(space, _rebuilt, _anneal, 1000, strength=removed, heat=method.acceptance)


def grasp(method: methods.GRASP, space: spaces.Space) -> MethodKernels:
    return _kernels(space, _built, _forget, 200, greed=method.greed)


def _kernels(
    space: spaces.Space, propose: Function, accept: Function, patience: int, **settings: float
) -> MethodKernels:
    memory = {
        **descent.FIELDS,
        **dict.fromkeys(("base_cost", "strength", "level", "cursor"), np.int64),
        **dict.fromkeys(("heat", "loss", "greed", "share"), np.float64),
        "base_solution": (space.size, np.int64),
    }
    usual = {"descends": 1, "wants_first": 1, "greed": 1}
    return MethodKernels(
        decide=descent.loop(propose, accept),
        memory=memory,
        settings=usual | settings,
        patience=patience,
        scans_all=not settings.get("wants_first", True),
    )


def _anywhere(data: Any, w: Any, memory: Any) -> bool:
    if memory.step == 0:
        parts.begin(data, w)
    return bool(memory.step == 0)


def _kicked(data: Any, w: Any, memory: Any) -> bool:
    strength = min(2, memory.strength) + parts.draw(w, memory.strength - 1)
    return _perturbed(data, w, memory, hooks.kicking, strength)


def _shaken(data: Any, w: Any, memory: Any) -> bool:
    return _perturbed(data, w, memory, memory.level % hooks.searched, 1 + memory.level)


def _perturbed(data: Any, w: Any, memory: Any, kind: int, strength: int) -> bool:
    if memory.step > 0 or descent.is_lost(w, memory):
        return _anywhere(data, w, memory)
    parts.assign(w.solution, memory.base_solution)
    parts.kick(data, w, kind, strength)
    parts.request_cost(w)
    return True


def _rebuilt(data: Any, w: Any, memory: Any) -> bool:
    if memory.step > 0:
        return _insert_next(data, w, memory)
    if descent.is_lost(w, memory):
        return _built(data, w, memory)
    parts.assign(w.solution, memory.base_solution)
    kept = hooks.loose
    for _ in range(min(memory.strength, hooks.loose)):
        if hooks.distinct:
            shift(w.solution, hooks.low + parts.draw(w, kept), hooks.low + kept - 1)
            kept -= 1
        else:
            w.solution[parts.draw(w, hooks.loose)] = 0
    return _begin_building(w, memory, kept if hooks.distinct else 0)


def _built(data: Any, w: Any, memory: Any) -> bool:
    if memory.step > 0:
        return _insert_next(data, w, memory)
    parts.scatter(w)
    for position in range(0 if hooks.distinct else hooks.loose):
        w.solution[position] = 0
    return _begin_building(w, memory, 0)


def _begin_building(w: Any, memory: Any, kept: int) -> bool:
    memory.cursor = kept
    memory.share = memory.greed
    if not hooks.distinct:  # all choices compete, so far fewer must be seen
        memory.share *= (parts.draw(w, 1000) / 1000) ** 3
    parts.request_cost(w)
    return True


def _insert_next(data: Any, w: Any, memory: Any) -> bool:
    """Request the best of the next item's places, or of all changes, or of a sample of either."""
    has_result = memory.step > 1
    if has_result and w.chosen >= 0:
        parts.take(data, w)
    if memory.cursor == hooks.loose or (has_result and w.chosen < 0 and not hooks.distinct):
        return False
    base, span = 0, hooks.sizes[hooks.building]
    if hooks.distinct:
        base, span = memory.cursor * (hooks.loose - 1), memory.cursor
    memory.cursor += 1
    parts.request(w, hooks.building, base, span, w.cost, False)
    if memory.share < 1:
        parts.sample(w, 1 + int(memory.share * span))
    return True


def _forget(w: Any, memory: Any) -> None:
    pass


def _anneal(w: Any, memory: Any) -> None:
    """Accept a worse base at times. The temperature is a share of the mean loss."""
    is_accepted = memory.is_new or w.cost <= memory.base_cost
    if not is_accepted and w.cost < WORST:
        loss = parts.worsening(w.cost, memory.base_cost)
        memory.loss += _FORGETTING * (loss - memory.loss)
        is_accepted = loss < memory.heat * memory.loss * parts.tolerated(random.advance(w.random))
    if is_accepted:
        _rebase(w, memory)


def _escalate(w: Any, memory: Any) -> None:
    is_better = memory.is_new or hooks.last_tie(w.cost) < memory.base_cost
    memory.level = 0 if is_better else (memory.level + 1) % memory.strength
    if is_better or w.cost <= memory.base_cost:
        _rebase(w, memory)


def _rebase(w: Any, memory: Any) -> None:
    parts.assign(memory.base_solution, w.solution)
    memory.base_cost = w.cost
