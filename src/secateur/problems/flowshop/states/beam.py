"""Beam searches for the total flow time, which take turns with annealing.

A node is rated by its jobs' ends, and by the machines' mean idle time so far for each job that is
left. Libralesso, Focke, Secardin and Jost (2022) showed that idle time guides a beam far better
than a bound does. Each beam is twice as wide as the last, and draws its prices of idleness anew.
"""

import dataclasses
from typing import Any

import numpy as np

from secateur import Heuristic, bitset
from secateur.problems.flowshop.states.annealing import OPERATIONS, carry
from secateur.problems.flowshop.states.data import Plant
from secateur.problems.flowshop.states.steps import place

_BYTES, _WIDEST = 12 << 20, 1 << 15  # for each walk
_TURNS = 3  # steps, of which annealing has one
_CHEAPEST, _DEAREST = 0.6, 1.25
_STEEPEST = 0.6  # how much more than on average the first machine's idleness may cost
_JOB_BITS = 12  # of a link, below the parent's place


def beside(annealing: Heuristic, plant: Plant) -> Heuristic:
    """Add beams to the heuristic, except on a GPU. Two layers take turns in the tables."""
    (jobs, machines), lasts = plant.times.shape, annealing.memory["last"][0]
    words, anneal = bitset.words_for(jobs), annealing.step
    width = min(_WIDEST, _BYTES // (4 * jobs + 16 * (machines + words + 3) + 4 * lasts))
    memory = {
        "links": ((jobs, width), np.int32),
        "ratings": (width, np.float64),
        "layer_frees": ((2, width, machines), plant.times.dtype),
        "layer_lasts": ((2, width, lasts), np.int16),
        "layer_jobs": ((2, width, words), np.uint64),
        "layer_ends": ((2, width), np.int64),
        "layer_idles": ((2, width), np.float64),
        "prices": (machines, np.float64),
        **dict.fromkeys(["width", "depth", "parents", "expanded", "children"], np.int64),
    }

    def step(plant: Plant, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
        if chance % _TURNS == 0 or not memory.has_begun:
            return anneal(plant, memory, best, best_cost, chance)
        return _step(plant, memory, best, best_cost, chance)

    fields = {**annealing.memory, **memory}
    return dataclasses.replace(annealing, memory=fields, step=step, on_gpu=annealing)


def _step(plant: Plant, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
    jobs, machines = plant.times.shape
    if memory.parents == 0:
        _plant_root(memory, jobs, chance)
    spent = 0
    while spent < OPERATIONS and memory.expanded < memory.parents:
        _expand(plant, memory, memory.expanded)
        memory.expanded += 1
        spent += (jobs - memory.depth) * machines
    if memory.expanded == memory.parents:
        _descend(plant, memory)
    return _conclude(plant, memory, best, best_cost) if memory.depth == jobs else best_cost


def _plant_root(memory: Any, jobs: int, chance: int) -> None:
    memory.width = min(2 * memory.width + 1, len(memory.ratings))
    price = _CHEAPEST + (_DEAREST - _CHEAPEST) * (chance >> 8 & 0xFF) / 0xFF
    tilt, machines = _STEEPEST * (chance >> 16 & 0xFF) / 0xFF, len(memory.prices)
    for machine in range(machines):
        memory.prices[machine] = price * (1 + tilt * (1 - 2 * machine / machines)) / machines
    memory.depth, memory.parents, memory.expanded, memory.children = 0, 1, 0, 0
    memory.layer_ends[0, 0] = memory.layer_idles[0, 0] = 0
    carry(memory.layer_frees[0, 0], memory.frees[0], 0, len(memory.free))
    carry(memory.layer_lasts[0, 0], memory.lasts[0], 0, len(memory.last))
    bitset.fill(memory.layer_jobs[0, 0], jobs)


def _child(plant: Plant, memory: Any, parent: int, job: int) -> tuple[int, float]:
    """Leave a child's machines in `free` and `last`. Return its sums of ends and of idleness."""
    side = memory.depth & 1
    before, idle = memory.layer_frees[side, parent], float(memory.layer_idles[side, parent])
    carry(memory.free, before, 0, len(before))
    carry(memory.last, memory.layer_lasts[side, parent], 0, len(memory.last))
    end = place(plant, memory.free, memory.last, job)
    for machine in range(len(before)):
        gap = memory.free[machine] - before[machine] - plant.times[job, machine]
        idle += memory.prices[machine] * gap
    return int(memory.layer_ends[side, parent]) + end, idle


def _expand(plant: Plant, memory: Any, parent: int) -> None:
    left = len(plant.times) - memory.depth - 1
    for job in bitset.members(memory.layer_jobs[memory.depth & 1, parent]):
        ends, idle = _child(plant, memory, parent, job)
        _offer(memory, ends + left * idle, parent << _JOB_BITS | job)


def _offer(memory: Any, rating: float, link: int) -> None:
    """Keep the best children in a heap, with the worst of them on top."""
    ratings, links, count = memory.ratings, memory.links[memory.depth], memory.children
    at = 0
    if count < memory.width:
        at, memory.children = count, count + 1
        while at and ratings[(at - 1) // 2] < rating:
            ratings[at], links[at], at = ratings[(at - 1) // 2], links[(at - 1) // 2], (at - 1) // 2
    elif rating < ratings[0]:
        while 2 * at + 1 < count:
            below = 2 * at + 1
            below += below + 1 < count and ratings[below + 1] > ratings[below]
            if ratings[below] <= rating:
                break
            ratings[at], links[at], at = ratings[below], links[below], below
    else:
        return
    ratings[at], links[at] = rating, link


def _descend(plant: Plant, memory: Any) -> None:
    """Make the children that were kept the next layer."""
    side = memory.depth & 1
    for node in range(memory.children):
        parent, job = divmod(int(memory.links[memory.depth, node]), 1 << _JOB_BITS)
        ends, idle = _child(plant, memory, parent, job)
        memory.layer_ends[1 - side, node], memory.layer_idles[1 - side, node] = ends, idle
        carry(memory.layer_frees[1 - side, node], memory.free, 0, len(memory.free))
        carry(memory.layer_lasts[1 - side, node], memory.last, 0, len(memory.last))
        bitset.assign(memory.layer_jobs[1 - side, node], memory.layer_jobs[side, parent])
        bitset.remove(memory.layer_jobs[1 - side, node], job)
    memory.depth += 1
    memory.parents, memory.expanded, memory.children = memory.children, 0, 0


def _conclude(plant: Plant, memory: Any, best: np.ndarray, best_cost: int) -> int:
    """End the beam. If it has a new best order, annealing begins a cycle from there."""
    ends, node = memory.layer_ends[memory.depth & 1], 0
    for other in range(memory.parents):
        node = other if ends[other] < ends[node] else node
    memory.parents, flow = 0, int(ends[node])
    for job in range(len(best)):
        flow -= int(plant.releases[job])
    if flow * plant.heaviest >= best_cost:
        return best_cost
    for position in range(len(best) - 1, -1, -1):
        node, best[position] = divmod(int(memory.links[position, node]), 1 << _JOB_BITS)
    memory.done = np.int64(memory.length) + 1
    return flow * plant.heaviest
