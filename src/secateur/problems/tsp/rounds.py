"""The heuristic's rounds, each with its own candidates and size of moves.

The first is one quick descent. On a symmetric instance, each later one begins with an ascent. The
early ones are short, and so are their ascents, so any time limit is used well without being known.
After those a round lasts as long as it finds records, and three kinds take turns: few candidates by
alpha, plain neighbours with quick moves, and more candidates by alpha. The plain ones are for where
alpha misleads, as when many cities coincide.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import alphas, chains, moves, neighbours, one_trees, ring
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.prices import wide

FIELDS = dict.fromkeys(("round", "round_ends", "progress"), np.int64)

_QUICK_CUTS, _QUICK_MOVES = 3, 8
_EARLY = 3  # rounds
_TREES, _GROWTH = 25, 3  # in the first ascent, and from each early one to the next
_FIRST_STRIDE, _LAST_SHARE, _DECAY = 1.0, 0.01, 0.7  # `_DECAY` is from one ascent to the next
_EARLY_WORK = 5  # for each city and tree
_PATIENCE, _LARGE = 1000, 5000  # work for each city without a record, and again for so many cities
_NARROW = 5  # candidates


def begin(memory: Any) -> None:
    memory.most_cuts, memory.most_moves = _QUICK_CUTS, _QUICK_MOVES


def is_over(memory: Any) -> bool:
    return bool(memory.work >= memory.round_ends)


def note_record(memory: Any) -> None:
    if memory.round >= _EARLY:
        count = len(memory.order)
        memory.round_ends = memory.work + _PATIENCE * count * (1 + count // _LARGE)


def next_asymmetric(cities: Cities, memory: Any) -> None:
    """Change between quick moves, which solve most ATSPs soonest, and large ones."""
    memory.round = max(memory.round + 1, _EARLY)
    is_quick = (memory.round - _EARLY) % 2 == 0
    memory.most_cuts = _QUICK_CUTS if is_quick else chains.MOST_CUTS
    note_record(memory)


def next_symmetric(cities: Cities, memory: Any) -> None:
    """Take one step towards the next round. No search may run while `progress` is above 0."""
    count, early = len(memory.order), min(memory.round, _EARLY - 1)
    trees, city = _TREES * _GROWTH**early, memory.progress % count
    tree = memory.progress - 2 * count
    turn = max(memory.round + 1 - _EARLY, 0) % 3
    memory.progress += 1
    if turn == 1 and tree < 0:
        if tree < -count:
            memory.penalty[city] = 0
        else:
            neighbours.choose(cities, memory, city)
    elif tree < -count:  # the trip comes first, so that the graph is connected
        port = memory.order[city]
        one_trees.connect(cities, memory, port >> 1, wide(memory.mate[port]) >> 1)
    elif tree < 0:
        if memory.round == 0:
            one_trees.add_neighbours(cities, memory, memory.order[city] >> 1)
    elif turn != 1 and tree <= trees:
        if not one_trees.grow(cities, memory):
            memory.progress -= 1
        elif tree < trees:
            one_trees.ascend(memory, _FIRST_STRIDE * _DECAY**early * _LAST_SHARE ** (tree / trees))
        else:
            alphas.index_tree(memory)
    elif turn != 1 and tree <= trees + count:
        width = _NARROW if turn == 0 else neighbours.WIDTH
        alphas.choose(cities, memory, memory.order[city] >> 1, width)
    else:
        for port in memory.order:
            ring.join(cities, memory, port, wide(memory.mate[port]))  # at its new price
            ring.wake(memory, port >> 1)
        memory.most_cuts, memory.most_moves = chains.MOST_CUTS, moves.MOST_MOVES
        if turn == 1:
            begin(memory)
        memory.round, memory.progress, memory.is_kicked = memory.round + 1, 0, 0
        memory.round_ends = memory.work + _EARLY_WORK * trees * count
        note_record(memory)
