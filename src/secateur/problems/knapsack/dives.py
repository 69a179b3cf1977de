"""The heuristic of a load with several limits or pieces: short searches from random dives.

A step follows the bounds down the tree, but with noise, so that a few items near to breaking even
go against them. Then it backtracks for a while, which solves the core that those leave. The last
items always cost something, so it passes over nodes that leave no reserve for them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur import Heuristic
from secateur.problems.knapsack import lagrangian
from secateur.problems.knapsack.cargo import CENTRAL, OPTIMAL, Cargo, fits, worth
from secateur.problems.knapsack.lagrangian import (
    IS_CLOSED,
    NOTHING,
    as_profit,
    favourite,
    least_sum,
)
from secateur.toolkit.kernels import random

_NODES, _NODES_ON_GPU = 20_000, 500  # in a step, besides those of the dive
_NOISE, _RESERVE = 0.5, 0.7  # at most, as shares of the gap between the best load and the bound
_LEAN = 0.25  # the weight of an item's own margin in a dive, which decides where bounds are level
_LAST = 20  # items, over which the reserve is spent


def heuristic(cargo: Cargo) -> Heuristic:
    """Build the heuristic. At each depth, the counts from `fewest` to `most` have been tried."""
    memory = {
        "state": (lagrangian.state_size(cargo), np.int64),
        **dict.fromkeys(["taken", "fewest", "most", "is_closed"], (len(cargo.pieces), np.int32)),
    }
    on_gpu = Heuristic(memory=memory, step=_step_of(_NODES_ON_GPU), on_gpu=True)
    return Heuristic(memory=memory, step=_step_of(_NODES), on_gpu=on_gpu)


def _step_of(nodes: int) -> Callable[..., Any]:
    def step(cargo: Cargo, memory: Any, best: np.ndarray, best_cost: Any, chance: int) -> Any:
        return _search(cargo, memory, best, best_cost, chance, nodes)

    return step


def _search(
    cargo: Cargo, memory: Any, best: np.ndarray, best_cost: Any, chance: int, nodes: int
) -> Any:
    items, state = len(best), memory.state
    lagrangian.root(cargo, state)
    known = best_cost / cargo.grade * 2.0**cargo.shift
    gap = max(0.0, cargo.sums[OPTIMAL] - known) if best_cost > 0 else 0.0
    word = random.following(np.uint64(chance))
    noise = _NOISE * gap * _share(word)
    word = random.following(word)
    reserve = _RESERVE * gap * _share(word)
    depth, is_new = 0, True
    for _ in range(items + nodes):
        item = cargo.by_rank[depth]
        if is_new:
            word = random.following(word)
            bonus = _LEAN * cargo.margins[item, CENTRAL] + noise * (2 * _share(word) - 1)
            taken = favourite(cargo, state, item, cargo.pieces[item], int(bonus), False)
            memory.fewest[depth], memory.most[depth] = taken + 1, taken - 1
            memory.is_closed[depth] = state[IS_CLOSED]
        kept = int(reserve * min(1.0, (items - 1 - depth) / _LAST))
        taken = _untried(cargo, memory, depth, best_cost, kept)
        is_new = taken >= 0 and depth + 1 < items
        if taken >= 0:
            memory.taken[item] = taken
        if is_new:
            lagrangian.extend(cargo, state, taken, item)
            depth += 1
        elif taken >= 0:
            best_cost = _keep_if_better(cargo, memory.taken, best, best_cost)
        elif depth == 0:
            break
        else:
            depth, noise = depth - 1, 0.0
            item = cargo.by_rank[depth]
            lagrangian.retract(cargo, state, memory.taken[item], item)
            state[IS_CLOSED] = memory.is_closed[depth]
    return best_cost


def _share(word: np.uint64) -> float:
    return float(random.fraction(word))


def _untried(cargo: Cargo, memory: Any, depth: int, best_cost: Any, kept: int) -> int:
    """Return a count beside those that were tried which may beat the best, or else -1."""
    item = cargo.by_rank[depth]
    while memory.fewest[depth] > 0 or memory.most[depth] < cargo.pieces[item]:
        is_fewer, is_first = memory.fewest[depth] > 0, memory.fewest[depth] > memory.most[depth]
        taken = int(memory.fewest[depth] - 1 if is_fewer else memory.most[depth] + 1)
        memory.fewest[depth] = min(memory.fewest[depth], taken)
        memory.most[depth] = max(memory.most[depth], taken)
        least = least_sum(cargo, memory.state, item, taken, False)
        if least != NOTHING and as_profit(cargo, least - kept) > best_cost:
            return taken
        if not is_fewer:
            memory.most[depth] = cargo.pieces[item]
        elif not is_first:
            memory.fewest[depth] = 0
    return -1


def _keep_if_better(cargo: Cargo, taken: np.ndarray, best: np.ndarray, best_cost: Any) -> Any:
    profit = worth(cargo, taken)
    if profit <= best_cost or not fits(cargo, taken):
        return best_cost
    for item in range(len(best)):
        best[item] = taken[item]
    return profit
