"""A schedule as steps between states: each adds a job, as early as the machines allow.

If every machine is free `d` later, no job that follows ends more than `d` later. So a state may
dominate one with earlier machines, if its cost is less by `d` times the weight that is left (Della
Croce, Ghirardi and Tadei, 2002). That holds if each machine's `priced`, the cost plus its time at
that rate, is no higher. The rate is one more than the weight, so that no tie is ever lost.

A worst lateness is charged as a whole in the last step, as a lesser one so far may yet tie.
"""

from typing import Any

import numpy as np

from secateur import INFEASIBLE, Set, bitset
from secateur.problems.flowshop.states.data import COUNT, SUM, WORST_OF, Plant


def fields(plant: Plant) -> dict[str, Any]:
    """Declare the fields of a state. `last` is 1 + the latest job on a machine with changeovers."""
    (jobs, machines), kind = plant.times.shape, plant.times.dtype.type
    return {
        "key": {"left": Set(jobs), "last": (machines if plant.has_changeovers else 1, np.int16)},
        "less": {"priced": (machines, kind), "cost": kind},
        "other": {"free": (machines, kind), "weight": kind},
    }


def start(plant: Plant, state: Any, scratch: np.ndarray) -> None:
    state.cost = plant.least_cost
    for job in range(len(plant.weights)):
        bitset.add(state.left, job)
        state.weight += plant.weights[job]


def step(plant: Plant, state: Any, job: int, scratch: np.ndarray) -> int:
    if not bitset.has(state.left, job):
        return INFEASIBLE
    bitset.remove(state.left, job)
    before = int(state.cost)
    cost = with_job(plant, before, job, place(plant, state.free, state.last, job))
    state.cost, state.weight = cost, state.weight - plant.weights[job]
    base, rate = (cost, int(state.weight) + 1) if plant.aim == SUM else (0, 1)
    for machine in range(len(state.free)):
        state.priced[machine] = base + rate * state.free[machine]
    if plant.aim == WORST_OF:
        return cost if bitset.is_empty(state.left) else 0
    return cost - before


def options(plant: Plant, state: Any, out: np.ndarray, scratch: np.ndarray) -> None:
    """Jobs that are late in any case go last, unless one might shorten a changeover."""
    if plant.aim != COUNT or plant.has_changeovers:
        bitset.assign(out, state.left)
        return
    for job in bitset.members(state.left):
        for machine in range(len(state.free)):
            scratch[machine] = state.free[machine]
        if plant.weights[job] and _end_of(plant, scratch, state.last, job) <= plant.dues[job]:
            bitset.add(out, job)
    if bitset.is_empty(out):
        bitset.add(out, bitset.first(state.left))


def with_job(plant: Plant, cost: int, job: int, end: int) -> int:
    """Return a cost once a job that ends at this time has been added."""
    weight, lateness = int(plant.weights[job]), end - int(plant.dues[job])
    if plant.aim == SUM:
        return cost + weight * max(lateness, 0)
    if plant.aim == COUNT:
        return cost + weight * (lateness > 0)
    return max(cost, weight * lateness) if plant.has_due[job] else cost


def place(plant: Plant, free: np.ndarray, last: np.ndarray, job: int) -> int:
    """Add a job to the times at which machines are free. Return when it ends."""
    end = _end_of(plant, free, last, job)
    for machine in range(len(last) * plant.has_changeovers):
        if plant.visits[job, machine] and plant.table_of[machine] >= 0:
            last[machine] = job + 1
    return end


def _end_of(plant: Plant, free: np.ndarray, last: np.ndarray, job: int) -> int:
    time, machines = int(plant.releases[job]), plant.times.shape[1]
    if plant.is_direct:
        for machine in range(machines):
            time = free[machine] = max(time, int(free[machine])) + int(plant.times[job, machine])
        return time
    elapsed = 0
    for machine in range(machines * plant.no_wait):
        if plant.visits[job, machine]:
            time = max(time, _ready(plant, free, last, job, machine) - elapsed)
            elapsed += int(plant.times[job, machine])
    for machine in range(machines):
        if plant.visits[job, machine]:
            time = max(time, _ready(plant, free, last, job, machine))
            time = free[machine] = time + int(plant.times[job, machine])
    return time


def _ready(plant: Plant, free: np.ndarray, last: np.ndarray, job: int, machine: int) -> int:
    """Return when a machine can take a job. It changes over while it waits for it."""
    table, time = plant.table_of[machine], int(free[machine])
    if table >= 0 and last[machine]:
        return time + int(plant.changeovers[table, last[machine] - 1, job])
    return time
