"""The edges that a node may still use, and the memory in which its 1-trees are found."""

from typing import Any

import numpy as np

from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof.edges import Edges

BITS = 63  # that a word holds without becoming negative

Core = Any
"""A node's working memory: a record with the `fields` here."""


def notes(cities: int, vertices: int, cuts: int) -> dict[str, Any]:
    """Return the fields of a state that a node hands down to its children."""
    return {
        "penalties": (vertices, np.int64),
        "prices": (cuts, np.int64),
        "gone": (cities, np.int64),  # a bit for each of the first in `near` that is too dear
    }


def fields(cities: int, vertices: int, cuts: int) -> dict[str, Any]:
    """Return the fields of the working memory."""
    edges = cities * vertices // 2
    by_edge, by_vertex, by_cut = ((count, np.int64) for count in (edges, vertices, cuts))
    return {
        **dict.fromkeys(("size", "special", "end_count", "paths", "end", "other_end"), np.int64),
        # The vertices that lack an edge, and the path of each. Vertex 0 is on the last path, which
        # goes from `end` to `other_end`.
        **dict.fromkeys(("ends", "path"), by_vertex),
        # The edges of the 1-tree: two at the last path, and then a tree on the others.
        **dict.fromkeys(("tree", "group", "link", "best", "least"), by_vertex),
        # The degree in the 1-tree less 2, and its average.
        **dict.fromkeys(("penalties", "excess", "heading"), by_vertex),
        # The crossings that a cut lacks with the joined edges, with the 1-tree too, and on average.
        **dict.fromkeys(("prices", "need", "shortfall", "cut_heading"), by_cut),
        "sets": by_cut,  # a bit for each set whose cut still has a need
        # The open edges, first the `special` ones at the last path: their vertices, and their
        # places in `near`.
        **dict.fromkeys(("one", "other", "rank"), by_edge),
        # A key has the penalties and prices too. A share is how often the 1-tree has had the edge.
        **dict.fromkeys(("weight", "key", "share", "pool"), by_edge),
        "rise": by_edge,  # what the 1-tree would gain with the edge in it
    }


def gather(tables: Any, edges: Edges, core: Core, too_much: int) -> bool:
    """List the open edges, and join those that a vertex needs. False if no tour is left."""
    gone, shift, size = edges.gone, decided.shift_of(tables), 0
    for city in range(len(tables.entry)):
        for rank in range(len(tables.entry) if edges.second[city] < 0 else 0):
            other = int(tables.near[city, rank])
            if tables.entry[city, other] >= too_much:
                break
            is_gone = rank < BITS and gone[city] >> rank & 1
            if other + shift > city and not is_gone and decided.is_open(tables, edges, city, other):
                core.one[size], core.other[size], core.rank[size] = city, other + shift, rank
                size += 1
    while not edges.is_void:
        size, before = _propagate(tables, edges, core, size), size
        if size == before:
            break
    core.size = size
    return not edges.is_void


def arrange(tables: Any, edges: Edges, core: Core) -> None:
    """Number the paths, of which there must be two or more, and put the special edges first."""
    end, before = 0, edges.second[0]
    while edges.second[end] >= 0:
        end, before = edges.first[end] + edges.second[end] - before, end
    ends = paths = special = 0
    for vertex in range(len(edges.far)):
        if edges.second[vertex] < 0:
            core.ends[ends], ends = vertex, ends + 1
            if vertex <= edges.far[vertex] and vertex != end and edges.far[vertex] != end:
                core.path[vertex] = core.path[edges.far[vertex]] = paths
                paths += 1
    core.path[end] = core.path[edges.far[end]] = paths
    for edge in range(core.size):
        if max(core.path[core.one[edge]], core.path[core.other[edge]]) == paths:
            for column in (core.one, core.other, core.rank):
                column[edge], column[special] = column[special], column[edge]
            special += 1
    for edge in range(core.size):
        core.weight[edge] = tables.weight[
            core.one[edge], core.other[edge] - decided.shift_of(tables)
        ]
    core.special, core.end_count, core.paths = special, ends, paths + 1
    core.end, core.other_end = end, edges.far[end]


def _propagate(tables: Any, edges: Edges, core: Core, size: int) -> int:
    """Take the edges that must be joined, or no longer fit, off the list; return its length."""
    spare, kept = core.excess, 0
    for vertex in range(len(spare)):
        spare[vertex] = int(edges.first[vertex] >= 0) + int(edges.second[vertex] >= 0) - 2
    for edge in range(size):
        spare[np.uint32(core.one[edge])] += 1
        spare[np.uint32(core.other[edge])] += 1
    for count in spare:
        if count < 0:
            edges.is_void = 1
    for edge in range(size):
        one, other = core.one[edge], core.other[edge]
        if min(spare[np.uint32(one)], spare[np.uint32(other)]) == 0:
            decided.join(tables, edges, one, other - decided.shift_of(tables))
        elif decided.fits(edges, one, other):
            core.one[kept], core.other[kept], core.rank[kept] = one, other, core.rank[edge]
            kept += 1
    return kept
