"""Held and Karp's (1970) 1-trees, on a graph in which each path of joined edges is one vertex.

A tour is a tree on all paths but that of vertex 0, and an edge at each end of that one.
"""

from typing import Any

import numpy as np

from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof.core import (
    BITS,
    Core,
)
from secateur.problems.tsp.proof.edges import Edges
from secateur.toolkit import UNBOUNDED, WORST

SETTLED = -1  # the share of an edge that is gone or joined


def span(core: Core) -> bool:
    """Find the 1-tree of the least keys by Borůvka's method, and return whether there is one."""
    paths, size = core.paths - 1, 0
    group, link, best, least = core.group, core.link, core.best, core.least
    core.tree[0] = _cheapest_at(core, core.end, -1)
    core.tree[1] = _cheapest_at(core, core.other_end, core.tree[0])
    for ordinary in range(core.special, core.size):
        core.pool[np.uint32(size)], size = ordinary, size + 1
    for path in range(paths):
        link[path], least[path] = path, WORST
    count = 2
    while count <= paths:
        for vertex in core.ends[: core.end_count]:
            path = core.path[np.uint32(vertex)]
            group[np.uint32(vertex)] = _root(link, path) if path < paths else path
        kept = 0
        for place in range(size):
            edge = np.uint32(core.pool[place])
            one, other = _groups(core, edge)
            if one != other:
                core.pool[np.uint32(kept)], kept, key = edge, kept + 1, core.key[edge]
                best[one] = edge if key < least[one] else best[one]
                best[other] = edge if key < least[other] else best[other]
                least[one], least[other] = min(least[one], key), min(least[other], key)
        if kept == 0:
            return False
        for path in range(paths):
            if least[path] < WORST:
                one, other = _groups(core, np.uint32(best[path]))
                here, there, least[path] = _root(link, int(one)), _root(link, int(other)), WORST
                if here != there:
                    link[np.uint32(here)], core.tree[np.uint32(count)] = there, best[path]
                    count += 1
        size = kept
    return bool(min(core.tree[0], core.tree[1]) >= 0)


def settle(tables: Any, edges: Edges, core: Core, gap: int) -> None:
    """Drop the edges that would raise the last tree by `gap`, and join those whose loss would.

    An edge takes the place of the dearest on the cycle that it closes (Volgenant and Jonker, 1983).
    """
    gone, up, order, stand_in = edges.gone, core.best, core.link, core.least
    _hang(core)
    for edge in range(core.size):
        one, other, dearest = core.path[core.one[edge]], core.path[core.other[edge]], UNBOUNDED
        if edge < core.special:
            dearest = _displaced(core, edge)
        while edge >= core.special and one != other:
            if order[one] > order[other]:
                one, other = other, one
            dearest = max(dearest, core.key[up[one]])
            if up[one] != edge:
                stand_in[one] = min(stand_in[one], core.key[edge])
            one = _across(core, up[one], one)
        core.rise[edge] = min(core.key[edge] - dearest, gap)
        if core.rise[edge] == gap:
            core.share[edge] = SETTLED
            gone[core.one[edge]] |= 1 << core.rank[edge] if core.rank[edge] < BITS else 0
    for path in range(core.paths - 1):
        edge = up[path]
        if order[path] < WORST and stand_in[path] >= core.key[edge] + gap:
            core.share[edge] = SETTLED
            decided.join(tables, edges, core.one[edge], core.other[edge] - decided.shift_of(tables))


def _cheapest_at(core: Core, end: int, taken: int) -> int:
    cheapest, least = -1, WORST
    for edge in range(core.special):
        is_there = core.one[edge] == end or core.other[edge] == end
        if is_there and edge != taken and core.key[edge] < least:
            cheapest, least = edge, core.key[edge]
    return cheapest


def _displaced(core: Core, edge: int) -> int:
    """Return the key of the special edge whose place another would take."""
    end = core.other_end
    return int(core.key[core.tree[int(core.one[edge] == end or core.other[edge] == end)]])


def _groups(core: Core, edge: Any) -> tuple[np.uint32, np.uint32]:
    one, other = np.uint32(core.one[edge]), np.uint32(core.other[edge])
    return np.uint32(core.group[one]), np.uint32(core.group[other])


def _root(link: np.ndarray, path: int) -> int:
    while link[np.uint32(path)] != path:
        above = link[np.uint32(link[np.uint32(path)])]
        link[np.uint32(path)], path = above, above
    return path


def _across(core: Core, edge: int, path: int) -> int:
    return int(core.path[core.one[edge]] + core.path[core.other[edge]] - path)


def _hang(core: Core) -> None:
    """Give each path its edge towards a root, and a number below its parent's, by pulling leaves.

    The exclusive or of a leaf's edges is its only one.
    """
    paths, degree, up, order = core.paths - 1, core.group, core.best, core.link
    for path in range(paths):
        degree[path], up[path], order[path], core.least[path] = 0, 0, WORST, WORST
    for edge in core.tree[2 : paths + 1]:
        for path in (core.path[core.one[edge]], core.path[core.other[edge]]):
            degree[path] += 1
            up[path] ^= edge
    pulled = 0
    for first in range(paths):
        leaf = first
        while degree[leaf] == 1:
            parent = _across(core, up[leaf], leaf)
            degree[leaf], order[leaf], pulled = 0, pulled, pulled + 1
            degree[parent] -= 1
            up[parent] ^= up[leaf]
            leaf = parent
