"""Pack items, numbered from the largest, into the fewest bins. One that does not fit opens one."""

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


def options(items, state, out):
    """One item of each size that fits, or a perfect fit alone. If none fits, the largest."""
    most, largest = state.room, len(items.size)
    for item, size in enumerate(items.size):
        if not sc.bitset.has(state.packed, item):
            largest = min(largest, item)
            if size <= most:
                sc.bitset.add(out, item)
                most = -1 if size == state.room else size - 1
    if sc.bitset.is_empty(out):
        sc.bitset.add(out, largest)


def bound(items, state):  # at best, no more room is wasted
    return max(0, items.total - state.volume - state.room + items.capacity - 1) // items.capacity


def bin_packing(size, capacity):
    count, items = len(size), Items(-np.sort(np.negative(size)), capacity, np.sum(size))
    fields = {"key": {"packed": sc.Set(count)}, "more": {"room": int}, "other": {"volume": int}}
    functions = {"step": step, "options": options, "bound": bound}
    return sc.StateProblem(data=items, choices=count, steps=count, **fields, **functions)


if __name__ == "__main__":
    print(sc.solve(bin_packing(np.random.default_rng(0).integers(20, 100, 60), 150)))
