"""Mending a move that leaves two cycles, by an exchange of two edges between them.

The whole is a move that no chain could make, and its two parts may lie far apart (Helsgaun, 2009).
"""

from typing import Any

import numpy as np

from secateur.problems.tsp import moves, ring
from secateur.problems.tsp.cities import Cities
from secateur.problems.tsp.pieces import MOVE, START
from secateur.problems.tsp.prices import is_directed, owner, price, wide

_FEWEST, _MOST = 10, 10_000  # cities on the smaller cycle


def fields(count: int) -> dict[str, Any]:
    """Return the memory. `listed` has the number of the last cycle that each city was on."""
    return {"listed": (count, np.int64), "cycles": np.int64}


def splice(cities: Cities, memory: Any, count: int, most: int) -> bool:
    """Add the cheapest exchange to a planned move, if one costs less than `most`, and plan that."""
    size = _list_smaller_cycle(memory, count)
    memory.work += size // 4
    best, chosen, partner = most, -1, -1
    for index in range(size):
        city = memory.spare[index]
        for slot in range(memory.near.shape[1]):
            other = wide(memory.near[owner(memory, 2 * city), slot])
            if memory.listed[other] == memory.cycles:
                continue
            for sides in range(1 if is_directed(memory) else 4):
                one, two = 2 * city + (sides >> 1), 2 * other + (sides & 1 ^ 1)
                cost = memory.near_price[owner(memory, one), slot]
                cost -= memory.edge[one] + memory.edge[two]
                cost += price(cities, memory, wide(memory.mate[one]), wide(memory.mate[two]))
                if cost < best and not (_is_cut(memory, count, one) or _is_cut(memory, count, two)):
                    best, chosen, partner = cost, one, two
    if chosen < 0:
        return False
    memory.ports[count], memory.ports[count + 1] = memory.mate[chosen], partner
    for index in range(count, count + 2):
        memory.cuts[index] = ring.rank(memory, memory.ports[index])
    return moves.plan(memory, count + 2, count) == count + 2


def _is_cut(memory: Any, count: int, port: int) -> bool:
    is_cut = False
    for index in range(count):
        is_cut |= (memory.ports[index] == port) | (memory.ports[index] == memory.mate[port])
    return is_cut


def is_worth_it(memory: Any, count: int) -> bool:
    """Return whether the planned move leaves just two cycles, neither tiny, and one not huge."""
    size = _inner_cycle(memory, count)[1]
    return bool(_FEWEST <= min(size, len(memory.order) - size) <= _MOST)


def _inner_cycle(memory: Any, count: int) -> tuple[int, int]:
    """Return a bit for each path off the cycle of the end 0, and their cities if they form one."""
    moves.measure_paths(memory, count)
    starts, joined = memory.pieces[MOVE, START], memory.joined
    inner, end = (1 << count) - 2, joined[0]
    while end != 2 * count - 1:
        inner, end = inner ^ 1 << (end + 1) // 2, joined[moves.far_end(end)]
    end, left, size = 1, inner, 0
    while not inner >> (end + 1) // 2 & 1:
        end += 2
    while left >> (end + 1) // 2 & 1:
        path = (end + 1) // 2
        left, size = left ^ 1 << path, size + (starts[path + 1] - starts[path]) // 2
        end = joined[moves.far_end(end)]
    return inner, 0 if left else size


def _list_smaller_cycle(memory: Any, count: int) -> int:
    """List its cities in `spare`, and return how many there are."""
    inner, size = _inner_cycle(memory, count)
    starts, total = memory.pieces[MOVE, START], len(memory.order)
    memory.cycles += 1
    listed = 0
    for index in range(count):
        path = (memory.ends[index] // 2 + 1) % count  # the one after this cut
        if (inner >> path & 1) == (2 * size < total):
            port = memory.ports[index]
            port = port if memory.ends[index] & 1 else wide(memory.mate[port])
            length = starts[path + 1] - starts[path] + (2 * total - starts[count]) * (path == 0)
            for _ in range(length // 2):
                memory.spare[np.uint64(listed)], listed = port >> 1, listed + 1
                memory.listed[np.uint64(port >> 1)] = memory.cycles
                port = wide(memory.mate[np.uint64(port ^ 1)])
    return listed
