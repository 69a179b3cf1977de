"""Simulated annealing over shifts and swaps, in cycles that each begin from the best order.

It minimises a *strain* that adds up over the jobs, so that it has a slope where the cost has none.
The temperature follows a falling share of accepted worsenings, and so needs no scale. The limit for
a move is drawn first, which lets most evaluations stop soon after the jobs that it moves.
"""

import math
from typing import Any

import numpy as np

from secateur import Heuristic
from secateur.problems.flowshop.states.data import COUNT, SUM, Plant
from secateur.problems.flowshop.states.steps import place, with_job
from secateur.toolkit.kernels import random

OPERATIONS = 1 << 15  # that a step may place, at most
_FIRST_CYCLE, _GROWTH = 4, 1.25  # moves for each pair of jobs, and from one cycle to the next
_HOTTEST, _COLDEST = 0.15, 0.003  # shares of the moves that are accepted worsenings
_NUDGE = 0.02  # of the temperature, for each accepted worsening
_LONGEST_BLOCK = 3
_ON_TIME = 0.4  # of its weight: the strain of a job that is only just on time


def heuristic(plant: Plant) -> Heuristic:
    """Build the heuristic. Row `i` of its tables is for the first `i` jobs of the order."""
    jobs, machines = plant.times.shape
    lasts = machines if plant.has_changeovers else 1
    memory = {
        **dict.fromkeys(["order", "trial"], (jobs, np.int16)),
        "frees": ((jobs + 1, machines), plant.times.dtype),
        "lasts": ((jobs + 1, lasts), np.int16),
        "free": (machines, plant.times.dtype),
        "last": (lasts, np.int16),
        "costs": (jobs + 1, np.int64),
        **dict.fromkeys(["strains", "pulls"], (jobs + 1, np.float64)),
        **dict.fromkeys(["has_begun", "known_cost", "done"], np.int64),
        **dict.fromkeys(["length", "hottest", "temperature"], np.float64),
    }
    return Heuristic(memory=memory, step=_step, replaces="annealing", on_gpu=True)


def _step(plant: Plant, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
    jobs, machines = plant.times.shape
    if not memory.has_begun:
        best_cost = _begin(plant, memory, best, best_cost)
    if memory.done >= memory.length:
        _new_cycle(plant, memory, best, best_cost, chance)
    elif best_cost < memory.known_cost:
        memory.known_cost = best_cost
        _summarise(plant, memory, 0)
    share = memory.hottest * (_COLDEST / memory.hottest) ** (memory.done / memory.length)
    moves = 1 + OPERATIONS // (jobs * machines) if jobs > 1 else 0
    for move in range(moves):
        draw = random.scramble(chance + move)
        first, stop = _shuffle(plant, memory, draw)
        before, luck = memory.strains[jobs], random.fraction(random.following(np.uint64(draw)))
        memory.temperature *= 1 + _NUDGE * share
        if _is_within(plant, memory, first, stop, before - memory.temperature * math.log(luck)):
            carry(memory.order, memory.trial, first, stop)
            _summarise(plant, memory, first)
            memory.temperature *= 1 - _NUDGE * (memory.strains[jobs] > before)
            if memory.costs[jobs] < best_cost:
                best_cost = _record(plant, memory, best)
        else:
            carry(memory.trial, memory.order, first, stop)
    memory.temperature = min(memory.temperature, float(plant.horizon) * plant.heaviest + 1)
    memory.done += moves
    return best_cost


def _begin(plant: Plant, memory: Any, best: np.ndarray, best_cost: int) -> int:
    jobs = len(best)
    carry(memory.order, plant.first_order, 0, jobs)
    memory.costs[0], memory.has_begun = plant.least_cost, 1
    memory.temperature = 0.01 * plant.heaviest * (1 if plant.aim == COUNT else plant.horizon / jobs)
    _summarise(plant, memory, 0)
    return _record(plant, memory, best) if memory.costs[jobs] < best_cost else best_cost


def _new_cycle(plant: Plant, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> None:
    carry(memory.order, best, 0, len(best))
    carry(memory.trial, best, 0, len(best))
    memory.length = max(_GROWTH * memory.length, _FIRST_CYCLE * len(best) ** 2)
    memory.hottest = _HOTTEST * (_COLDEST / _HOTTEST) ** (chance % 64 / 128)
    memory.known_cost, memory.done = best_cost, 0
    _summarise(plant, memory, 0)


def _record(plant: Plant, memory: Any, best: np.ndarray) -> int:
    carry(best, memory.order, 0, len(best))
    memory.known_cost = memory.costs[len(best)]
    if plant.aim not in (SUM, COUNT):
        _summarise(plant, memory, 0)
    return int(memory.known_cost)


def carry(to: np.ndarray, origin: np.ndarray, first: int, stop: int) -> None:
    for at in range(first, stop):
        to[at] = origin[at]


def _shuffle(plant: Plant, memory: Any, draw: int) -> tuple[int, int]:
    """Change the trial, mostly over a short way. Return the range of positions that differ."""
    order, trial, jobs = memory.order, memory.trial, len(memory.order)
    reach = (draw & 0x3FF) * (draw >> 10 & 0x3FF) * (draw >> 20 & 0x3FF)
    size = 2 + (reach * (jobs - 1) >> 30)
    first = (draw >> 30 & 0xFFFFF) * (jobs - size + 1) >> 20
    kind, block = draw >> 50 & 3, 1
    if kind == 0:
        trial[first], trial[first + size - 1] = order[first + size - 1], order[first]
        return first, first + size
    if plant.no_wait or plant.has_changeovers:  # where neighbours suit each other
        block = min(1 + (draw >> 54) % _LONGEST_BLOCK, size - 1)
    turn = block if draw >> 52 & 1 else size - block
    for at in range(size):
        trial[first + at] = order[first + at + turn - size * (at + turn >= size)]
    return first, first + size


def _strain(plant: Plant, memory: Any, job: int, end: int) -> float:
    """Return a job's part. For a worst lateness, that is its excess over a new best."""
    weight, due = float(plant.weights[job]), int(plant.dues[job])
    if plant.aim == SUM:
        return weight * max(end - due, 0)
    if plant.aim == COUNT:
        return weight if end > due else weight * _ON_TIME * end / (due + 1)
    return (
        max(weight * (end - due) - int(memory.known_cost) + 1, 0.0) if plant.has_due[job] else 0.0
    )


def _resume(memory: Any, position: int) -> None:
    carry(memory.free, memory.frees[position], 0, len(memory.free))
    carry(memory.last, memory.lasts[position], 0, len(memory.last))


def _summarise(plant: Plant, memory: Any, first: int) -> None:
    """Fill the tables from a position on. A *pull* is the weight of the strained jobs so far."""
    _resume(memory, first)
    for at in range(first, len(memory.order)):
        job = memory.order[at]
        end = place(plant, memory.free, memory.last, job)
        strain = _strain(plant, memory, job, end)
        carry(memory.frees[at + 1], memory.free, 0, len(memory.free))
        carry(memory.lasts[at + 1], memory.last, 0, len(memory.last))
        memory.costs[at + 1] = with_job(plant, memory.costs[at], job, end)
        memory.strains[at + 1] = memory.strains[at] + strain
        memory.pulls[at + 1] = memory.pulls[at] + plant.weights[job] * (strain > 0)


def _is_within(plant: Plant, memory: Any, first: int, stop: int, limit: float) -> bool:
    """Whether the trial's strain is at most the limit.

    Past the move, the jobs that follow are taken to shift by the least shift of any machine.
    """
    jobs, strain = len(memory.order), memory.strains[first]
    _resume(memory, first)
    for at in range(first, jobs):
        job = memory.trial[at]
        strain += _strain(plant, memory, job, place(plant, memory.free, memory.last, job))
        if strain > limit:
            return False
        if at + 1 >= stop + plant.has_changeovers:
            shift = int(plant.horizon)
            for machine in range(len(memory.free)):
                shift = min(shift, int(memory.free[machine]) - int(memory.frees[at + 1, machine]))
            pull = memory.pulls[jobs] - memory.pulls[at + 1]
            if plant.aim == COUNT or plant.has_releases:
                shift = min(shift, 0)
            if strain + memory.strains[jobs] - memory.strains[at + 1] + shift * pull > limit:
                return False
    return True
