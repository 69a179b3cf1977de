"""The heuristic of a load with several limits or pieces: short searches from random dives.

An iteration follows the bounds down the tree, but with noise, so that a few items near to breaking
even go against them. Then it backtracks for a while, which solves the core that those leave. The
last items always cost something, so it passes over nodes that leave no reserve for them.
"""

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

_NODES = 20_000  # in an iteration, besides those of the dive
_STEP = 4  # nodes
_NOISE, _RESERVE = 0.5, 0.7  # at most, as shares of the gap between the best load and the bound
_LEAN = 0.25  # the weight of an item's own margin in a dive, which decides where bounds are level
_LAST = 20  # items, over which the reserve is spent


def heuristic(cargo: Cargo) -> Heuristic:
    """Build the heuristic. At each depth, the counts from `fewest` to `most` have been tried."""
    memory = {
        "state": (lagrangian.state_size(cargo), np.int64),
        **dict.fromkeys(["taken", "fewest", "most", "is_closed"], (len(cargo.pieces), np.int32)),
        **dict.fromkeys(["depth", "is_new", "nodes_left", "iterations"], np.int64),
        **dict.fromkeys(["noise", "reserve"], np.float64),
    }
    return Heuristic(memory=memory, step=_step, on_gpu=True)


def _step(cargo: Cargo, memory: Any, best: np.ndarray, best_cost: Any, chance: int) -> Any:
    word = np.uint64(chance)
    if memory.nodes_left == 0:
        _begin(cargo, memory, best_cost, word)
    for _ in range(_STEP):
        word = random.following(word)
        best_cost = _visit(cargo, memory, best, best_cost, word)
        if memory.nodes_left == 0:
            memory.iterations += 1
            break
    return best_cost


def _begin(cargo: Cargo, memory: Any, best_cost: Any, word: np.uint64) -> None:
    known = best_cost / cargo.grade * 2.0**cargo.shift
    gap = max(0.0, cargo.sums[OPTIMAL] - known) if best_cost > 0 else 0.0
    memory.noise = _NOISE * gap * _share(word << np.uint64(2))
    memory.reserve = _RESERVE * gap * _share(word << np.uint64(32))
    memory.depth, memory.is_new, memory.nodes_left = 0, 1, len(cargo.pieces) + _NODES
    lagrangian.root(cargo, memory.state)


def _visit(cargo: Cargo, memory: Any, best: np.ndarray, best_cost: Any, word: np.uint64) -> Any:
    """Go down to the next child of the current node, or else back to its parent."""
    depth, last, state = memory.depth, len(best) - 1, memory.state
    item = cargo.by_rank[depth]
    if memory.is_new:
        bonus = _LEAN * cargo.margins[item, CENTRAL] + memory.noise * (2 * _share(word) - 1)
        first = favourite(cargo, state, item, cargo.pieces[item], int(bonus), False)
        memory.fewest[depth], memory.most[depth] = first + 1, first - 1
        memory.is_closed[depth] = state[IS_CLOSED]
    kept = int(memory.reserve * min(1.0, (last - depth) / _LAST))
    taken = memory.taken[item] = _untried(cargo, memory, depth, best_cost, kept)
    memory.is_new = taken >= 0 and depth < last
    memory.nodes_left -= 1
    if memory.is_new:
        lagrangian.extend(cargo, state, taken, item)
        memory.depth += 1
    elif taken >= 0:
        best_cost = _keep_if_better(cargo, memory.taken, best, best_cost)
    elif depth > 0:
        parent = cargo.by_rank[depth - 1]
        lagrangian.retract(cargo, state, memory.taken[parent], parent)
        state[IS_CLOSED] = memory.is_closed[depth - 1]
        memory.depth, memory.noise = depth - 1, 0.0
    else:
        memory.nodes_left = 0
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
