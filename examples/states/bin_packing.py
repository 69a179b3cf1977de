"""Pack items into the fewest bins. In a solution, each item that does not fit opens a new bin."""

from collections import namedtuple

import numpy as np

import secateur as sc

Items = namedtuple("Items", "size capacity total")


def step(items, state, item):
    if sc.bitset.has(state.packed, item) or items.size[item] > items.capacity:
        return sc.INFEASIBLE
    sc.bitset.add(state.packed, item)
    opened = 1 if items.size[item] > state.room else 0
    state.room = (items.capacity if opened else state.room) - items.size[item]
    state.volume += items.size[item]
    return opened


def bound(items, state):
    """At best, no more room is wasted."""
    return max(0, items.total - state.volume - state.room + items.capacity - 1) // items.capacity


def bin_packing(size, capacity):
    return sc.StateProblem(
        data=Items(np.asarray(size), capacity, np.sum(size)),
        key={"packed": sc.Set(len(size))},
        more={"room": np.int64},  # in the bin that is open
        other={"volume": np.int64},
        choices=len(size),
        steps=len(size),
        step=step,
        bound=bound,
    )


if __name__ == "__main__":
    print(sc.solve(bin_packing(np.random.default_rng(0).integers(20, 100, 14), 150)))
