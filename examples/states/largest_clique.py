"""Find the most vertices of a graph that are all joined. They are taken in rising order."""

from collections import namedtuple

import numpy as np

import secateur as sc
from secateur import bitset

Graph = namedtuple("Graph", "later")  # for each vertex, the set of its higher neighbours


def step(graph, state, vertex):
    if not bitset.has(state.candidates, vertex):
        return sc.INFEASIBLE
    bitset.intersect(state.candidates, graph.later[vertex])
    return 1


def colours(graph, state):
    """Colour the candidates greedily. A clique has at most one vertex of each colour."""
    count, plain, rest = 0, bitset.empty_like(state.candidates), bitset.empty_like(state.candidates)
    bitset.assign(plain, state.candidates)
    while not bitset.is_empty(plain):
        count += 1
        bitset.clear(rest)  # those that cannot have this colour
        for vertex in bitset.members(plain):
            if not bitset.has(rest, vertex):
                bitset.remove(plain, vertex)
                bitset.unite(rest, graph.later[vertex])
    return count


def largest_clique(joined):
    return sc.StateProblem(
        data=Graph(bitset.from_flags(np.triu(joined, 1))),
        key={"candidates": sc.Set(len(joined))},
        choices=len(joined),
        steps=len(joined),
        start=lambda graph, state: bitset.fill(state.candidates, len(graph.later)),
        step=step,
        bound=colours,
        is_goal=lambda graph, state: bitset.is_empty(state.candidates),
        maximize=True,
    )


if __name__ == "__main__":
    print(sc.solve(largest_clique(np.random.default_rng(0).random((60, 60)) < 0.5)))
