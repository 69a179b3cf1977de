"""A TSP as a cycle through the vertices of an undirected graph.

An open route is a round trip through an extra city. Where arcs have a direction, each city is two
vertices, one to leave it from and one to enter it by, joined by an edge that every cycle has
(Jonker and Volgenant, 1983). The arc from `one` to `other` then ends at the vertex `shift + other`.
"""

from typing import NamedTuple

import numpy as np

from secateur.problems.tsp.cities import Cities


class Graph(NamedTuple):
    """The graph of an instance. Its tables have a row and a column for each city of the trip."""

    weight: np.ndarray
    is_edge: np.ndarray
    """Where there is no direction, an edge stands only above the diagonal."""
    pins: list[tuple[int, int]]
    """The arcs between the extra city and a given start or end."""
    shift: int

    @classmethod
    def of(cls, cities: Cities, is_directed: bool) -> "Graph":
        """Build the graph. Forbidden arcs are still in it, with their fines."""
        count, extra = cities.size + cities.is_open, cities.size
        is_edge = ~np.eye(count, dtype=bool) if is_directed else ~np.tri(count, dtype=bool)
        ends = (extra, cities.start), (cities.end, extra)
        pins = [arc for arc in ends if cities.is_open and min(arc) >= 0]
        pins = pins if is_directed else [(min(arc), extra) for arc in pins]
        return cls(cities.weight[:count, :count], is_edge, pins, count * is_directed)

    @property
    def vertices(self) -> int:
        """The number of vertices."""
        return len(self.weight) + self.shift

    def less(self, weight: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Return a table of weights, each less the prices of its two vertices."""
        return np.asarray(weight - prices[: len(weight), None] - prices[self.shift :])
