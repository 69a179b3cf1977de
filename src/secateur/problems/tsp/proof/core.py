"""The edges that a node may still use, and the memory in which its 1-trees are found."""

from typing import Any, NamedTuple

import numpy as np

from secateur.problems.tsp.proof import edges as decided
from secateur.problems.tsp.proof.edges import IS_VOID, Edges

BITS = 63  # that a word holds without becoming negative
_BY_EDGE, _BY_VERTEX, _BY_CUT = 7, 10, 5
SIZE, SPECIAL, ENDS, PATHS, END, OTHER_END, _COUNTS = range(7)


class Notes(NamedTuple):
    """What a node hands down to its children."""

    penalties: np.ndarray
    prices: np.ndarray
    """[cut]"""
    gone: np.ndarray
    """[city]: a bit for each of the first `BITS` in `near` whose edge is too dear."""


class Core(NamedTuple):
    """A node's working memory. The arrays up to `pool` have an entry for each edge."""

    one: np.ndarray
    """An edge's vertices are this and `other`. The first `SPECIAL` edges touch vertex 0's path."""
    other: np.ndarray
    rank: np.ndarray
    """Its place in `near`."""
    weight: np.ndarray
    key: np.ndarray
    """Its weight with the penalties and the prices."""
    share: np.ndarray
    """How often it has lately been in the tree."""
    pool: np.ndarray
    ends: np.ndarray
    """The `ENDS` vertices that lack an edge. The arrays up to `heading` have one entry a vertex."""
    path: np.ndarray
    """The number of its path, of which there are `PATHS`. That of vertex 0 is the last."""
    tree: np.ndarray
    """The edges of the 1-tree: two of the special ones, and then a tree on the other paths."""
    group: np.ndarray
    link: np.ndarray
    best: np.ndarray
    least: np.ndarray
    penalties: np.ndarray
    excess: np.ndarray
    """Its degree in the 1-tree, less 2."""
    heading: np.ndarray
    need: np.ndarray
    """The crossings that a cut lacks with the joined edges alone. The rest are by cut too."""
    prices: np.ndarray
    shortfall: np.ndarray
    cut_heading: np.ndarray
    sets: np.ndarray
    """A bit for each set whose cut still has a need."""
    counts: np.ndarray


def notes_size(cities: int, vertices: int, cuts: int) -> int:
    """Return the words of the notes."""
    return vertices + cuts + cities


def notes_of(tables: Any, edges: Edges) -> Notes:
    """Divide the notes into their parts."""
    vertices, cuts = len(tables.penalties), len(tables.prices)
    notes = edges.notes
    return Notes(notes[:vertices], notes[vertices : vertices + cuts], notes[vertices + cuts :])


def core_size(cities: int, vertices: int, cuts: int) -> int:
    """Return the words of the working memory."""
    return _BY_EDGE * (cities * vertices // 2) + _BY_VERTEX * vertices + _BY_CUT * cuts + _COUNTS


def core_of(tables: Any, spare: np.ndarray) -> Core:
    """Divide the working memory into its parts."""
    v, c = len(tables.penalties), len(tables.prices)
    e = len(tables.entry) * v // 2
    at, by = spare[_BY_EDGE * e :], spare[_BY_EDGE * e + _BY_VERTEX * v :]
    # fmt: off
    return Core(
        spare[:e], spare[e : 2 * e], spare[2 * e : 3 * e], spare[3 * e : 4 * e],
        spare[4 * e : 5 * e], spare[5 * e : 6 * e], spare[6 * e : 7 * e],
        at[:v], at[v : 2 * v], at[2 * v : 3 * v], at[3 * v : 4 * v], at[4 * v : 5 * v],
        at[5 * v : 6 * v], at[6 * v : 7 * v], at[7 * v : 8 * v], at[8 * v : 9 * v],
        at[9 * v : 10 * v],
        by[:c], by[c : 2 * c], by[2 * c : 3 * c], by[3 * c : 4 * c], by[4 * c : 5 * c],
        by[5 * c :],
    )
    # fmt: on


def gather(tables: Any, edges: Edges, core: Core, too_much: int) -> bool:
    """List the open edges, and join those that a vertex needs. False if no tour is left."""
    gone, shift, size = notes_of(tables, edges).gone, decided.shift_of(tables), 0
    for city in range(len(tables.entry)):
        for rank in range(len(tables.entry) if edges.second[city] < 0 else 0):
            other = int(tables.near[city, rank])
            if tables.entry[city, other] >= too_much:
                break
            is_gone = rank < BITS and gone[city] >> rank & 1
            if other + shift > city and not is_gone and decided.is_open(tables, edges, city, other):
                core.one[size], core.other[size], core.rank[size] = city, other + shift, rank
                size += 1
    while not edges.words[IS_VOID]:
        size, before = _propagate(tables, edges, core, size), size
        if size == before:
            break
    core.counts[SIZE] = size
    return not edges.words[IS_VOID]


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
    for edge in range(core.counts[SIZE]):
        if max(core.path[core.one[edge]], core.path[core.other[edge]]) == paths:
            for column in (core.one, core.other, core.rank):
                column[edge], column[special] = column[special], column[edge]
            special += 1
    for edge in range(core.counts[SIZE]):
        core.weight[edge] = tables.weight[
            core.one[edge], core.other[edge] - decided.shift_of(tables)
        ]
    core.counts[SPECIAL], core.counts[ENDS], core.counts[PATHS] = special, ends, paths + 1
    core.counts[END], core.counts[OTHER_END] = end, edges.far[end]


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
            edges.words[IS_VOID] = 1
    for edge in range(size):
        one, other = core.one[edge], core.other[edge]
        if min(spare[np.uint32(one)], spare[np.uint32(other)]) == 0:
            decided.join(tables, edges, one, other - decided.shift_of(tables))
        elif decided.fits(edges, one, other):
            core.one[kept], core.other[kept], core.rank[kept] = one, other, core.rank[edge]
            kept += 1
    return kept
