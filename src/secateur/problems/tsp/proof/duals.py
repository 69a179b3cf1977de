"""What the prices of the cutting planes prove, worked out in integers.

A tour has two edges at each vertex, and crosses each cut often enough. So its weight is at least
what the prices pay for that, plus the reduced weights of its edges (Applegate et al., 2006).
"""

from typing import NamedTuple

import numpy as np

from secateur.problems.tsp.cities import MAX_SUM, Cities, without_fines
from secateur.problems.tsp.proof import cutting
from secateur.problems.tsp.proof.graph import Graph
from secateur.problems.tsp.proof.separation import Cut, Support


class Duals(NamedTuple):
    """Whole prices, and the bounds that follow from them."""

    graph: Graph
    vertices: np.ndarray
    cuts: dict[Cut, int]
    floor: int
    """No route weighs less."""
    rises: np.ndarray
    """[from, to]: what a route with this arc weighs more, at least."""
    support: Support


def duals_of(cities: Cities) -> Duals:
    """Run the cutting planes, and round their prices."""
    graph = Graph.of(cities, is_directed=not cities.is_symmetric)
    found = cutting.prices_of(graph, _first_prices(cities, graph))
    vertices = np.nan_to_num(found.vertices).clip(-MAX_SUM, MAX_SUM).astype(np.int64)
    cuts = {cut: int(min(price, MAX_SUM)) if price > 0 else 0 for cut, price in found.cuts.items()}
    if sum(price * len(cut.sets) for cut, price in cuts.items()) > 2 * MAX_SUM:
        cuts = dict.fromkeys(cuts, 0)  # or a reduced weight could pass 64 bits
    reduced = cutting.reduced(graph, graph.weight, vertices, cuts)

    floor = cities.offset + 2 * sum(vertices.tolist())
    floor += sum(cut.crossings * price for cut, price in cuts.items())
    if graph.shift:  # the edges between the two vertices of a city
        floor += sum((reduced.diagonal() - graph.weight.diagonal()).tolist())
    for pin in graph.pins:
        floor, reduced[pin] = floor + int(reduced[pin]), 0
    floor += sum(reduced[graph.is_edge & (reduced < 0)].tolist())
    rises = np.where(graph.is_edge, reduced, 0).clip(0, 4 * MAX_SUM)
    if floor < -2 * MAX_SUM:
        floor, rises = -2 * MAX_SUM, np.zeros_like(rises)
    rises = rises if graph.shift else rises + rises.T
    return Duals(graph, vertices, cuts, min(floor, cities.ceiling), rises, found.support)


def _first_prices(cities: Cities, graph: Graph) -> np.ndarray:
    """Let the cities pay for their cheapest arcs, so that what is left is of a usual size."""
    arcs = without_fines(cities)[: cities.size, : cities.size]
    arcs = np.where(np.eye(cities.size, dtype=bool), arcs.max(), arcs)
    leave = arcs.min(axis=1) // (1 if graph.shift else 2)
    enter = (arcs - leave[:, None]).min(axis=0) if graph.shift else leave
    if cities.is_open:  # the extra city's arcs weigh nothing, so it pays that back
        leave, enter = np.append(leave, -enter.min()), np.append(enter, -leave.min())
    return np.concatenate([leave, enter]) if graph.shift else leave
