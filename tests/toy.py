"""A second problem, to show that the engine needs nothing that is special to flow shop."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import secateur as sc


class Prices(NamedTuple):
    price: np.ndarray  # [position, item], never negative
    overstated: int  # added to every bound: anything above 0 makes it wrong


def cost(data, solution) -> int:
    total = 0
    for position, item in enumerate(solution):
        total += data.price[position, item]
    return total


def root(data, state):
    state[0] = 0


def extend(data, state, item, position):
    state[0] += data.price[position, item]


def bounds(data, state, node, position, out):
    for item in range(len(out)):
        if sc.bitset.has(node.children, item):
            out[item] = state[0] + data.price[position, item] + data.overstated


def assignment(price, overstated=0, heuristic=None, trusted=False):
    """Make a linear assignment problem, with no `branch`, no scratch and no labels."""
    return sc.Problem(
        sc.Permutation(len(price)),
        data=Prices(np.asarray(price, np.int64), overstated),
        cost=cost,
        incremental=sc.Incremental(state=(1, np.int64), root=root, extend=extend, bounds=bounds),
        heuristic=heuristic,
        trusted=trusted,
    )


def part(data, state, node, position, number, out):
    """Give one of three parts of the bound. Which is the tightest depends on the child."""
    for item in range(len(out)):
        if sc.bitset.has(node.children, item):
            out[item] = state[0] + data.price[position, item] - (item + number) % 3


def in_parts(price):
    problem = assignment(price)
    return replace(problem, incremental=replace(problem.incremental, part=part, parts=3))


def cheapest(price):
    orders = itertools.permutations(range(len(price)))
    return min(sum(price[place][item] for place, item in enumerate(order)) for order in orders)
