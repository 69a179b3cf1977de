"""A start for the QAP: simulated annealing over swaps, heated again whenever it has cooled."""

import math
from typing import Any

import numpy as np

from secateur.model.problem import Heuristic
from secateur.problems.qap.data import Plant
from secateur.problems.qap.gilmore_lawler import cost

_STEPS_AN_ITEM = 40  # in the first cooling; each one after it is a tenth longer
_HOT, _COLD = 0.3, 0.01  # times the mean change of cost that a swap makes


def heuristic(size: int) -> Heuristic:
    """The heuristic for an instance of this size."""
    counters = dict.fromkeys(("cost", "step", "length", "tried"), np.int64)
    memory = {"places": (size, np.int64), "change": np.float64, **counters}
    return Heuristic(memory=memory, step=step)


def step(plant: Plant, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
    """Try swapping one facility with each of the others."""
    size, places = len(best), memory.places
    if memory.length == 0:
        for facility in range(size):
            places[facility] = facility
        memory.cost, memory.length = cost(plant, places, places), _STEPS_AN_ITEM * size
    memory.step += 1
    if memory.step > memory.length:
        memory.step, memory.length = 0, memory.length + memory.length // 10
    heat = _HOT * (_COLD / _HOT) ** (memory.step / memory.length)
    threshold = -heat * math.log((chance + 1) / 2**62)

    one = chance % size
    for other in range(size):
        if other != one:
            change = _swap_change(plant, places, one, other)
            memory.tried += 1
            memory.change += (abs(change) - memory.change) / memory.tried
            if change <= threshold * memory.change:
                places[one], places[other] = places[other], places[one]
                memory.cost += change
        if memory.cost < best_cost:
            best_cost = memory.cost
            for facility in range(size):
                best[facility] = places[facility]
    return best_cost


def _swap_change(plant: Plant, places: np.ndarray, i: int, j: int) -> int:
    a, b, p, q = plant.a, plant.b, places[i], places[j]
    change = (a[i, i] - a[j, j]) * (b[q, q] - b[p, p]) + (a[i, j] - a[j, i]) * (b[q, p] - b[p, q])
    for k in range(len(places)):
        if k != i and k != j:
            r = places[k]
            change += (a[i, k] - a[j, k]) * (b[q, r] - b[p, r])
            change += (a[k, i] - a[k, j]) * (b[r, q] - b[r, p])
    return int(change)
