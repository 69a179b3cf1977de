"""NEH (Nawaz, Enscore and Ham, 1983), then iterated greedy (Ruiz and Stützle, 2007).

An iteration takes out two jobs, improves what is left (Dubois-Lacoste, Pagnozzi and Stützle, 2017),
puts them back and improves the whole. In every phase a step is one call of `insertion.mover`. So
even the largest shop can be stopped at once, and the threads of a warp stay together.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import Heuristic, lanes
from secateur.problems.flowshop import insertion
from secateur.problems.flowshop.data import Shop
from secateur.toolkit import WORST
from secateur.toolkit.kernels import copy, private

REMOVED = 2  # jobs an iteration
TEMPERATURE = 0.07  # times the mean duration of an operation
MANY_JOBS = 75  # from which on ties are so common that slack is a better guide than chance
VECTOR_BYTES = 32  # on every CPU, so that a seed means the same on all of them

_START, _INSERT, _IMPROVE = range(3)
_FEWEST_LANES = lanes.width(1, np.int16)  # eight fill a vector register, which a GPU has not


def heuristic(shop: Shop) -> Heuristic:
    """Build the heuristic. A step tries a vector of jobs, but on a GPU one, to stay in cache."""
    (jobs, machines), width = shop.times.shape, VECTOR_BYTES // shop.by_job.itemsize
    move_one, move_any = (insertion.mover(machines, each, jobs >= MANY_JOBS) for each in (2, width))
    step_with_one, step_with_many = _make_step(move_one, 1), _make_step(move_any, width // 2)

    def step(shop: Shop, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
        if _FEWEST_LANES < 8:
            return step_with_one(shop, memory, memory.pair_rows, best, best_cost, chance)
        return step_with_many(shop, memory, memory.vector_rows, best, best_cost, chance)

    counters = ("iterations", "phase", "length", "cursor", "in_vain", "current_cost", "own_best")
    order = (-(-jobs // 8) * 8, np.int16)
    memory = {
        **dict.fromkeys(counters, np.int64),
        "temperature": np.float64,
        "order": order,  # order[:length] is scheduled, the rest waits for insertion
        "current": order,  # the schedule that the next iteration starts from
        "draft": order,
        **insertion.fields(shop, width),
        "pair_rows": insertion.rows_field(shop, 2),
        "vector_rows": insertion.rows_field(shop, width),
    }
    return Heuristic(memory=memory, step=step, replaces="iterated-greedy", on_gpu=True)


def _make_step(best_move: Callable[..., tuple[int, int]], tried: int) -> Callable[..., int]:
    def step(shop: Shop, memory: Any, rows: Any, best: Any, best_cost: int, chance: int) -> int:
        jobs, order, phase = len(best), private(memory.draft), memory.phase
        if phase == _START:
            _start(shop, memory)
        copy(order, memory.order)
        length, improves = memory.length, phase == _IMPROVE
        first = memory.cursor if improves else length - 1
        before, cost = best_move(shop, memory, rows, order, length, first, int(improves), chance)
        if length == jobs and cost < best_cost:
            _assign(best, order, jobs)
            best_cost = memory.own_best = cost

        in_vain = memory.in_vain + tried if improves and cost == before else 0
        cursor = first + tried if improves else chance >> 32
        if phase == _START:
            memory.phase, memory.length = _INSERT, 1
            return best_cost
        if length < jobs and (in_vain >= length or not improves):
            phase, length = _INSERT, length + 1
        elif in_vain >= length:
            _accept(memory, order, cost, best, best_cost, chance)
            length, in_vain = _take_out(order, jobs, chance), 0
        else:
            phase = _IMPROVE
        memory.phase, memory.length, memory.in_vain = phase, length, in_vain
        memory.cursor = np.uint32(cursor) % np.uint32(length)
        copy(memory.order, order)
        return best_cost

    return step


def _start(shop: Shop, memory: Any) -> None:
    """Sort the jobs for NEH. That order is also a first schedule, in case time is very short."""
    jobs, machines = shop.times.shape
    _assign(memory.order, shop.longest_first, jobs)
    work = 0.0
    for job in range(jobs):
        for machine in range(machines):
            work += shop.times[job, machine]
    memory.temperature = TEMPERATURE * work / (jobs * machines)
    memory.length, memory.current_cost, memory.own_best = jobs, WORST, WORST


def _accept(memory: Any, order: Any, cost: int, best: Any, best_cost: int, chance: int) -> None:
    """Make `order` the schedule that the next iteration starts from."""
    memory.iterations += memory.current_cost < WORST
    if best_cost < memory.own_best:  # someone else has found a better schedule
        _assign(order, best, len(best))
        cost = memory.current_cost = memory.own_best = best_cost
    if cost - memory.current_cost <= -memory.temperature * math.log(((chance >> 42) + 1) / 2**20):
        copy(memory.current, order)
        memory.current_cost = cost
    copy(order, memory.current)


def _take_out(order: np.ndarray, length: int, chance: int) -> int:
    """Move random jobs to the end, and return how many stay."""
    for _ in range(min(REMOVED, length - 1)):
        insertion.shift(order, (chance & 0xFFFFF) * length >> 20, length - 1)
        chance, length = chance >> 20, length - 1
    return length


def _assign(destination: np.ndarray, source: np.ndarray, count: int) -> None:
    for index in range(count):
        destination[index] = source[index]
