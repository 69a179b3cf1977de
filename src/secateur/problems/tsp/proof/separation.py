"""Finds inequalities that every tour keeps and a fractional solution breaks.

A cut is some sets of vertices, and how often at least a tour crosses their borders in all. One set
is crossed twice. A comb is a handle and an odd number `t` of disjoint teeth, each partly in the
handle, and is crossed `3t + 1` times (Chvátal, 1973; Grötschel and Padberg, 1979). Floats only
suggest the sets: whatever is returned has one of those two shapes, and so holds exactly.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

EPSILON = 1e-6
_VIOLATION = 0.02  # that makes a cut worth its row
_LARGEST_GRAPH = 150  # vertices after shrinking: a larger one has no minimum cut found
_LARGEST_PIECE = 90  # vertices: the cuts of a larger fractional piece take too long to find

Support = dict[int, dict[int, float]]
"""For each vertex its neighbours, with the value of the edge."""


class Cut(NamedTuple):
    """Sets whose borders every tour crosses at least `crossings` times in all."""

    sets: tuple[frozenset[int], ...]
    crossings: int


class Shrunk:
    """A solution in which sets of vertices count as one. The border of each is crossed twice."""

    def __init__(self, support: Support) -> None:
        self.edges = {vertex: dict(others) for vertex, others in support.items()}
        self.members = {vertex: [vertex] for vertex in support}

    def merge(self, kept: int, gone: int) -> None:
        """Make two vertices one."""
        self.members[kept] += self.members.pop(gone)
        for other, value in self.edges.pop(gone).items():
            del self.edges[other][gone]
            if other != kept:
                joint = self.edges[kept].get(other, 0) + value
                self.edges[kept][other] = self.edges[other][kept] = joint

    def expanded(self, vertices: Iterable[int]) -> frozenset[int]:
        """Return the original vertices that these stand for."""
        return frozenset(member for vertex in vertices for member in self.members[vertex])

    def whole_neighbours(self, vertex: int) -> list[int]:
        """List the vertices that share an edge of value 1 or more with this one."""
        return [other for other, value in self.edges[vertex].items() if value > 1 - EPSILON]


def subtours(support: Support) -> list[Cut]:
    """Find sets that are crossed less than twice. In a small graph, some are if there is one."""
    found = list(_components(support))
    if len(found) == 1:
        found = list(_thin_borders(Shrunk(support)))
    return [Cut((each,), 2) for each in found]


def combs(support: Support, shift: int) -> Iterator[Cut]:
    """Find blossoms, whose teeth are edges, again and again as tight sets are shrunk.

    Where each city is two vertices, `shift` apart, they count as one.
    """
    graph = Shrunk(support)
    for city in range(shift):
        graph.merge(city, shift + city)
    while True:
        while _shorten_paths(graph):
            pass
        yield from _blossoms(graph)
        if not _shrink_triangles(graph):
            return


def _components(edges: Mapping[int, Iterable[int]]) -> Iterator[frozenset[int]]:
    seen: set[int] = set()
    for first in edges:
        if first not in seen:
            seen.add(first)
            reached = [first]
            for vertex in reached:
                fresh = [other for other in edges[vertex] if other not in seen]
                seen.update(fresh)
                reached += fresh
            yield frozenset(reached)


def _thin_borders(graph: Shrunk) -> Iterator[frozenset[int]]:
    """Run Stoer and Wagner's (1997) minimum cut, after Crowder and Padberg's (1980) shrinking."""
    edges = graph.edges
    for vertex in list(edges):
        while vertex in edges and len(edges) > 2 and (whole := graph.whole_neighbours(vertex)):
            graph.merge(vertex, whole[0])
            if sum(edges[vertex].values()) < 2 - _VIOLATION:
                yield graph.expanded([vertex])
    while 2 < len(edges) <= _LARGEST_GRAPH:
        ties, order = dict.fromkeys(edges, 0.0), []
        queue = [(0.0, next(iter(edges)))]
        while queue:
            if (vertex := heapq.heappop(queue)[1]) in ties:
                del ties[vertex]
                order.append(vertex)
                for other, value in edges[vertex].items():
                    if other in ties:
                        ties[other] += value
                        heapq.heappush(queue, (-ties[other], other))
        graph.merge(*order[-2:])
        if sum(edges[order[-2]].values()) < 2 - _VIOLATION:
            yield graph.expanded([order[-2]])


def _shorten_paths(graph: Shrunk) -> bool:
    """Make each path of whole edges a single edge, so that it can be one tooth."""
    before = len(graph.edges)
    for vertex in list(graph.edges):
        if len(whole := graph.whole_neighbours(vertex)) == 2:
            graph.merge(whole[0], vertex)
    return len(graph.edges) < before


def _shrink_triangles(graph: Shrunk) -> bool:
    """Shrink some whole edges whose ends together have a whole edge to a third vertex."""
    edges, touched = graph.edges, set[int]()
    for one in list(edges):
        for other in graph.whole_neighbours(one) if one not in touched else ():
            for third in edges[one].keys() & edges[other].keys():
                is_tight = edges[one][third] + edges[other][third] > 1 - EPSILON
                if is_tight and touched.isdisjoint((one, other, third)):
                    touched.update((one, other, third))
                    graph.merge(one, other)
                    break
            if one in touched:
                break
    return bool(touched)


def _blossoms(graph: Shrunk) -> Iterator[Cut]:
    """Try the handles of a cut tree, as Letchford, Reinelt and Theis (2008) do."""
    slack = {
        vertex: {other: min(x, 1 - x) for other, x in others.items() if x < 1 - EPSILON}
        for vertex, others in graph.edges.items()
    }
    for piece in _components(slack):
        handles = [piece, *(_least_cuts(slack, piece) if len(piece) <= _LARGEST_PIECE else ())]
        for handle in handles:
            if len(handle) >= 3 and (comb := _comb(graph, handle)):
                yield comb


def _least_cuts(room: Support, piece: frozenset[int]) -> Iterator[frozenset[int]]:
    """Yield both sides of the cuts of Gusfield's (1990) tree."""
    first, *others = sorted(piece)
    parent = dict.fromkeys(others, first)
    for source in others:
        side = _least_cut(room, source, parent[source])
        parent |= {
            each: source for each in side - {source, first} if parent[each] == parent[source]
        }
        yield from (side, piece - side)


def _least_cut(room: Support, source: int, sink: int) -> frozenset[int]:
    """Return the source's side of a minimum cut, by shortest augmenting paths."""
    flow: dict[tuple[int, int], float] = {}
    while True:
        came_from, reached = {source: source}, [source]
        for vertex in reached:
            for other, most in room[vertex].items():
                if other not in came_from and most - flow.get((vertex, other), 0) > EPSILON:
                    came_from[other] = vertex
                    reached.append(other)
            if sink in came_from:
                break
        else:
            return frozenset(reached)
        path, vertex = [], sink
        while vertex != source:
            path.append((came_from[vertex], vertex))
            vertex = came_from[vertex]
        more = min(room[one][other] - flow.get((one, other), 0) for one, other in path)
        for one, other in path:
            flow[one, other] = flow.get((one, other), 0) + more
            flow[other, one] = -flow[one, other]


def _comb(graph: Shrunk, handle: frozenset[int]) -> Cut | None:
    """Give a handle its best teeth, and return the comb if it is violated."""
    border = {
        (inner, outer): x
        for inner in sorted(handle)
        for outer, x in graph.edges[inner].items()
        if outer not in handle
    }
    teeth = {edge for edge, x in border.items() if x > 0.5}
    if border and len(teeth) % 2 == 0:
        teeth ^= {min(border, key=lambda edge: abs(border[edge] - 0.5))}
    if sum(1 - x if edge in teeth else x for edge, x in border.items()) > 1 - _VIOLATION:
        return None
    uses = Counter(end for edge in teeth for end in edge)
    shared = {end for end, count in uses.items() if count > 1}
    apart = sorted(edge for edge in teeth if shared.isdisjoint(edge))
    if len(apart) < 3 or len(apart) % 2 == 0:
        return None
    sets = handle ^ shared, *apart  # a vertex of two teeth changes sides, and both are dropped
    return Cut(tuple(map(graph.expanded, sets)), 3 * len(apart) + 1)
