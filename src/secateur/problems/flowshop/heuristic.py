"""The flow shop's own heuristic: iterated greedy, with ever wider beams beside it on a CPU.

A beam uses up whatever room its target leaves, so it does best with one just above the optimum.
The targets therefore go round. The first is just above the `floor`, below which complete beams have
found nothing: that is the right one wherever a proof is quick. The others come ever closer to the
incumbent. Each failure widens the next beam.
"""

from typing import Any

import numpy as np

from secateur import Heuristic
from secateur.problems.flowshop import beam, greedy
from secateur.problems.flowshop.data import Shop
from secateur.problems.flowshop.partial import makespan
from secateur.toolkit import WORST

FEWEST_JOBS = 30  # below which iterated greedy needs no help
FIRST_WIDTH = 16
GROWTH = 1.3
SHIFTS = (0, 1, 3, 5, 63)  # after the first turn, a target is the incumbent less so much of the gap


def heuristic(shop: Shop) -> Heuristic:
    """Build the heuristic. A GPU runs only iterated greedy: it has no room for a beam per walk."""
    alone = greedy.heuristic(shop)
    if len(shop.times) < FEWEST_JOBS:
        return alone
    greedy_step = alone.step

    def step(shop: Shop, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
        best_cost = greedy_step(shop, memory, best, best_cost, chance)
        if memory.current_cost < WORST and memory.floor < best_cost:
            best_cost = _search(shop, memory, best, best_cost, chance)
        return best_cost

    counters = "floor", "leap", "turn", "failures", "target", "is_searching"
    memory = {
        **alone.memory,
        **dict.fromkeys(counters, np.int64),
        "found": (len(shop.times), np.int16),
        "finishes": (shop.times.shape[1], np.int64),
        "beam": beam.memory_type(*shop.times.shape),
    }
    return Heuristic(memory=memory, step=step, replaces=alone.replaces, on_gpu=alone)


def _search(shop: Shop, memory: Any, best: np.ndarray, best_cost: int, chance: int) -> int:
    """Expand a few nodes of the beam. Iterated greedy goes on from any schedule that it finds."""
    if not memory.is_searching:
        _begin(shop, memory, best_cost, chance)
    memory.beam.target = memory.target = min(memory.target, best_cost)
    outcome, left = beam.SEARCHING, _nodes_a_step(len(best), memory)
    while outcome == beam.SEARCHING and left > 0:
        outcome, left = beam.advance(memory.beam), left - 1
    is_leap = memory.turn == 0 and memory.leap > 1  # it only tries to raise the floor cheaply
    if outcome == beam.SEARCHING and (memory.beam.is_complete or not is_leap):
        return best_cost

    memory.is_searching, cost = 0, WORST
    if outcome == beam.FOUND:
        beam.write_schedule(memory.beam, memory.found)
        cost = makespan(shop, memory.found, memory.finishes)
    if cost < best_cost:
        for position in range(len(best)):
            best[position] = memory.found[position]
        memory.turn -= memory.turn > 1
        return cost
    if outcome == beam.DIED and memory.beam.is_complete:
        memory.floor = memory.target
        memory.leap = min(2 * memory.leap, best_cost) if memory.turn == 0 else 1
    elif is_leap:
        memory.leap = max(memory.leap // 4, 1)
    else:
        memory.failures += 1
        memory.turn = (memory.turn + 1) % len(SHIFTS) if memory.target < best_cost else 0
    return best_cost


def _nodes_a_step(jobs: int, memory: Any) -> int:
    """Return the number of beam nodes to expand in one step.

    About five take as long as a step of iterated greedy, which is the better method up to 50 jobs.
    """
    nodes = min(max((jobs - 40) // 5, 2), 64)
    return nodes if memory.beam.width < beam.widest(memory.beam) else (nodes + 3) // 4


def _begin(shop: Shop, memory: Any, best_cost: int, chance: int) -> None:
    if memory.leap == 0:
        memory.leap = 1 + best_cost // 2
    gap = best_cost - memory.floor
    room = min(memory.leap, gap) if memory.turn == 0 else gap - (gap >> SHIFTS[memory.turn])
    width = int(min(FIRST_WIDTH * GROWTH ** min(memory.failures, 99), beam.widest(memory.beam)))
    mean = memory.temperature / greedy.TEMPERATURE
    memory.target, memory.is_searching = memory.floor + room, 1
    beam.begin(shop, memory.beam, width, memory.target, mean * ((chance & 1023) + 1) / 1024)
