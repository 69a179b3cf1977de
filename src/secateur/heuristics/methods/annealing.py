"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983) that sets its own temperatures.

A short random walk measures what a move changes, as a geometric mean, which a few huge penalties do
not swamp. The walker cools from there until it is frozen, and does so again and again, each time
more slowly. So it needs no length of run.
"""

import math
from typing import Any

import numpy as np

from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.layout import OWN_PHASES, START, STAY
from secateur.heuristics.methods.base import MethodKernels
from secateur.model import spaces
from secateur.model.methods import Annealing
from secateur.model.scale import WORST
from secateur.targets import random
from secateur.targets.capture import hooks

_MEASURED = 50  # moves of the random walk
_BATCH = 256  # trials at one temperature, at most
_TRIALS = 20  # for each position, that cool by a factor e in the first cooling
_COLDEST = 1e-18  # of the first temperature; it is nearly always frozen long before
_SLOWER = 1.5
_TRYING = OWN_PHASES


def method_kernels(method: Annealing, space: spaces.Space) -> MethodKernels:
    settings = {
        "hottest": method.temperature or 0.0,
        "heat": method.temperature or np.inf,
        "rate": method.cooling or 1 / (_TRIALS * space.size),
    }
    memory = {**dict.fromkeys(settings, np.float64), "measured": np.int64, "frozen": np.int64}
    patience = 20_000 + 1000 * space.size
    return MethodKernels(
        decide=decide, allows=allows, memory=memory, settings=settings, patience=patience
    )


def decide(data: Any, w: Any, memory: Any) -> None:
    """Act on the last trials. An iteration is those up to an accepted one, or a rejected batch."""
    if w.phase == _TRYING and w.kind != STAY:
        w.iterations += 1
        is_move = w.chosen >= 0 and w.cost < WORST
        _cool(
            memory,
            w.chosen + 1 if w.chosen >= 0 else w.count,
            parts.worsening(w.found, w.cost) if is_move else 0.0,
        )
        if w.chosen >= 0:
            parts.take(data, w)
    if w.phase == START or (w.cost == WORST and w.kind != STAY):
        parts.begin(data, w)
    else:
        kind = parts.draw(w, hooks.searched)
        parts.request(w, kind, 0, hooks.sizes[kind], WORST, True)
        parts.sample(w, min(_BATCH, hooks.sizes[kind]))
    w.phase = _TRYING


def allows(data: Any, w: Any, memory: Any, rank: int, number: int, cost: int, trial: Any) -> bool:
    """Apply Metropolis's rule. Each trial has its own random number, whichever thread makes it."""
    if cost <= w.cost:
        return True
    loss = parts.worsening(cost, w.cost)
    if loss > 20 * memory.heat:
        return False
    return bool(loss < memory.heat * parts.tolerated(random.scramble(~(w.salt + rank))))


def _cool(memory: Any, trials: int, change: float) -> None:
    if memory.heat == np.inf:
        if change != 0:
            memory.measured += 1
            memory.hottest += math.log(abs(change)) / _MEASURED
        if memory.measured == _MEASURED:
            memory.heat = memory.hottest = math.exp(memory.hottest)
        return
    memory.heat /= 1 + memory.rate * trials
    memory.frozen = memory.frozen + trials if change == 0 else 0
    is_frozen = memory.frozen > 3 * hooks.sizes[0] and memory.frozen * memory.rate > 0.1
    if is_frozen or memory.heat < _COLDEST * memory.hottest:
        memory.heat, memory.rate, memory.frozen = memory.hottest, memory.rate / _SLOWER, 0
