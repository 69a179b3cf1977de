"""Find the most vertices of a graph that are all joined. They are taken in rising order."""

from collections import namedtuple

import numpy as np

import secateur as sc

Graph = namedtuple("Graph", "later")  # for each vertex, the set of its higher neighbours


def start(graph, state):
    for vertex in range(len(graph.later)):
        sc.bitset.add(state.candidates, vertex)


def step(graph, state, vertex):
    if not sc.bitset.has(state.candidates, vertex):
        return sc.INFEASIBLE
    for word in range(len(state.candidates)):
        state.candidates[word] &= graph.later[vertex, word]
    return 1


def largest_clique(joined):
    later = [sc.bitset.from_members(np.flatnonzero(row), len(row)) for row in np.triu(joined, 1)]
    return sc.StateProblem(
        data=Graph(np.array(later)),
        key={"candidates": sc.Set(len(joined))},
        choices=len(joined),
        steps=len(joined),
        start=start,
        step=step,
        bound=lambda graph, state: sc.bitset.count(state.candidates),
        options=lambda graph, state, out: sc.bitset.assign(out, state.candidates),
        is_goal=lambda graph, state: sc.bitset.is_empty(state.candidates),
        maximize=True,
    )


if __name__ == "__main__":
    edges = np.triu(np.random.default_rng(0).random((60, 60)) < 0.5, 1)
    print(sc.solve(largest_clique(edges | edges.T)))
