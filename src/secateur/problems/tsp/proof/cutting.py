"""The linear programme of Dantzig, Fulkerson and Johnson (1954), with combs, on HiGHS.

It begins with a few edges a city, and gains cuts and edges in turn. Nothing here has to be right:
the outcome is only prices, of which any give a bound that is then worked out in integers.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from secateur.problems.tsp.proof import separation
from secateur.problems.tsp.proof.graph import Graph
from secateur.problems.tsp.proof.separation import EPSILON, Cut, Support

_NEAREST = 6  # edges a city, to begin with
_DEAREST = 1e6  # of a usual edge: HiGHS's tolerances are absolute
_EFFORT = 40_000  # vertices times rounds
_MOST_ROUNDS = 120
_PRICING = 8  # rounds between two looks at all edges
_IDLE = 4  # rounds without a price, after which a cut loses its row


class Prices(NamedTuple):
    """A solution of the dual, in the graph's weights."""

    vertices: np.ndarray
    cuts: dict[Cut, float]
    """Every cut that was found, the latest last. Most have the price 0."""
    support: Support
    """The solution that goes with them."""


def prices_of(graph: Graph, start: np.ndarray) -> Prices:
    """Raise the bound with cutting planes, from these prices of the vertices."""
    programme = _Programme(graph, start)
    rounds = min(_MOST_ROUNDS, _EFFORT // graph.vertices)
    for number in range(1, rounds + 1):
        if not programme.solve():
            break
        support = programme.support()
        has_cuts = programme.add_cuts(separation.subtours(support))
        has_cuts = has_cuts or programme.add_cuts(separation.combs(support, graph.shift))
        if (not has_cuts or number % _PRICING == 0) and not programme.add_edges() and not has_cuts:
            break
    for _ in range(min(_PRICING, rounds // _PRICING)):
        if not (programme.solve() and programme.add_edges()):
            break
    return programme.prices()


def reduced(graph: Graph, weight: np.ndarray, prices: np.ndarray, cuts: dict[Cut, Any]) -> Any:
    """Return each edge's weight less the prices of its vertices and of the borders that it crosses.

    An edge crosses a border once for each end inside, unless both are.
    """
    priced = [(members, price) for cut, price in cuts.items() if price for members in cut.sets]
    inside, paid = np.zeros((len(priced), graph.vertices)), np.zeros(len(priced), weight.dtype)
    for row, (members, paid[row]) in enumerate(priced):
        inside[row, list(members)] = 1
    inner = _sum_over_sets(inside[:, : len(weight)], paid, inside[:, graph.shift :])
    return graph.less(weight, prices + paid @ inside.astype(weight.dtype)) + inner + inner


def _sum_over_sets(rows: np.ndarray, prices: np.ndarray, columns: np.ndarray) -> Any:
    """Add up the prices of the sets that hold both a row and a column.

    Only floats multiply fast, so whole prices go in parts that floats add without rounding.
    """
    if prices.dtype.kind == "f":
        return (rows.T * prices) @ columns
    low, high = (
        _sum_over_sets(rows, 1.0 * part, columns) for part in (prices % 2**32, prices >> 32)
    )
    return low.astype(np.int64) + (high.astype(np.int64) << 32)


class _Programme:
    """The rows are the degrees and then the cuts. Edges that every tour has are columns too."""

    def __init__(self, graph: Graph, start: np.ndarray) -> None:
        import highspy

        self._graph, self._start = graph, start.astype(np.float64)
        self._highs, self._optimal = highspy.Highs(), highspy.HighsModelStatus.kOptimal
        for option in {"output_flag": False, "presolve": "off", "parallel": "off"}.items():
            self._highs.setOptionValue(*option)
        vertices, count = graph.vertices, len(graph.weight)
        cost = graph.less(graph.weight, start).astype(np.float64)
        is_first = _cheapest(cost, graph)
        self._unit = float(np.median(np.abs(cost[is_first]))) or 1.0
        self._cost = np.clip(cost / self._unit, -_DEAREST, _DEAREST)
        self._is_out = graph.is_edge.copy()
        self._ends = np.zeros((2, 0), np.intp)
        self._rows: dict[Cut, np.ndarray] = {}  # with who is in each set
        self._idle: dict[Cut, int] = {}
        self._duals, self._values = np.zeros(vertices), np.zeros(0)
        self._priced: dict[Cut, float] = {}
        self._add_rows(np.zeros((vertices, 0)), np.full(vertices, 2.0), np.full(vertices, 2.0))
        if graph.shift:
            twins = np.array([np.arange(count), np.arange(count, vertices)])
            self._add_columns(twins, np.zeros(count), 1)
        for one, other in graph.pins:
            self._add(np.array([one]), np.array([other]), least=1)
        rows, columns = np.nonzero((is_first | _any_tour(graph)) & self._is_out)
        self._add(rows, columns)

    def solve(self) -> bool:
        """Solve from the last basis, and return whether that worked."""
        self._highs.run()
        if self._highs.getModelStatus() != self._optimal:
            return False
        solution, vertices = self._highs.getSolution(), self._graph.vertices
        duals, self._values = np.array(solution.row_dual), np.array(solution.col_value)
        self._duals = duals[:vertices]
        self._priced = dict(zip(self._rows, duals[vertices:].clip(0).tolist(), strict=True))
        for cut, crossed in zip(self._rows, solution.row_value[vertices:], strict=True):
            self._idle[cut] = (self._idle[cut] + 1) * (crossed > cut.crossings + EPSILON)
        if stale := {at: cut for at, cut in enumerate(self._rows) if self._idle[cut] > _IDLE}:
            self._highs.deleteRows(len(stale), np.array(list(stale), np.int32) + vertices)
            for cut in stale.values():
                del self._rows[cut]
        return True

    def support(self) -> Support:
        """Return the edges that the last solution uses."""
        support: Support = {vertex: {} for vertex in range(self._graph.vertices)}
        used = np.flatnonzero(self._values > EPSILON)
        for (one, other), x in zip(
            self._ends.T[used].tolist(), self._values[used].tolist(), strict=True
        ):
            support[one][other] = support[other][one] = x
        return support

    def add_cuts(self, cuts: Iterable[Cut]) -> bool:
        """Add the cuts that have no row yet, and return whether there was one."""
        vertices, fresh = self._graph.vertices, {}
        everyone = frozenset(range(vertices))
        for sets, crossings in cuts:
            smaller = (each if 2 * len(each) <= vertices else everyone - each for each in sets)
            if (cut := Cut(tuple(smaller), crossings)) not in self._rows:
                fresh[cut] = np.zeros((len(sets), vertices), bool)
                for row, members in zip(fresh[cut], cut.sets, strict=True):
                    row[list(members)] = True
                self._idle.pop(cut, None)
                self._idle[cut] = 0
        least = np.array([cut.crossings for cut in fresh], np.float64)
        self._add_rows(_crossings(fresh, self._ends), least, least + np.inf)
        self._rows |= fresh
        return bool(fresh)

    def add_edges(self) -> bool:
        """Add the edges that would lower the last solution most, and return whether any would."""
        gain = reduced(self._graph, self._cost, self._duals, self._priced)
        rows, columns = np.nonzero((gain < -EPSILON) & self._is_out)
        best = np.argsort(gain[rows, columns], kind="stable")[: 2 * self._graph.vertices]
        self._add(rows[best], columns[best])
        return len(best) > 0

    def prices(self) -> Prices:
        """Return the prices of the last solution."""
        cuts = {cut: self._priced.get(cut, 0) * self._unit for cut in self._idle}
        return Prices(self._start + self._duals * self._unit, cuts, self.support())

    def _add(self, rows: np.ndarray, columns: np.ndarray, least: int = 0) -> None:
        self._is_out[rows, columns] = False
        ends = np.array([rows, columns + self._graph.shift])
        self._add_columns(ends, self._cost[rows, columns], least)

    def _add_columns(self, ends: np.ndarray, costs: np.ndarray, least: int) -> None:
        count, vertices = len(costs), self._graph.vertices
        crossings = _crossings(self._rows, ends)
        cut, column = np.nonzero(crossings)
        columns = np.concatenate([np.arange(count), np.arange(count), column])
        rows = np.concatenate([*ends, vertices + cut])
        values = np.concatenate([np.ones(2 * count), crossings[cut, column]])
        order = np.argsort(columns, kind="stable")
        entries = _compressed(count, columns[order], rows[order], values[order])
        self._highs.addCols(count, costs, np.full(count, float(least)), np.ones(count), *entries)
        self._ends = np.hstack([self._ends, ends])

    def _add_rows(self, table: np.ndarray, least: np.ndarray, most: np.ndarray) -> None:
        rows, columns = np.nonzero(table)
        entries = _compressed(len(table), rows, columns, table[rows, columns])
        self._highs.addRows(len(table), least, most, *entries)


def _compressed(count: int, lines: np.ndarray, places: np.ndarray, values: np.ndarray) -> Any:
    """Return the entries of some rows or columns as HiGHS takes them. `lines` is sorted."""
    starts = np.searchsorted(lines, np.arange(count)).astype(np.int32)
    return len(values), starts, places.astype(np.int32), values.astype(np.float64)


def _crossings(cuts: dict[Cut, np.ndarray], ends: np.ndarray) -> np.ndarray:
    """Return how many borders of each cut each edge crosses."""
    rows = [(inside[:, ends[0]] != inside[:, ends[1]]).sum(axis=0) for inside in cuts.values()]
    return np.array(rows, np.int16).reshape(len(cuts), ends.shape[1])


def _cheapest(cost: np.ndarray, graph: Graph) -> np.ndarray:
    """Mark a few cheap edges out of each city, and into it."""
    cost = np.where(np.eye(len(cost), dtype=bool), np.inf, cost)
    count, is_cheap = min(_NEAREST, len(cost) - 1), np.zeros_like(graph.is_edge)
    for axis in range(2):
        places = np.argpartition(cost, count - 1, axis).take(range(count), axis)
        np.put_along_axis(is_cheap, places, True, axis)
    return np.asarray((is_cheap if graph.shift else is_cheap | is_cheap.T) & graph.is_edge)


def _any_tour(graph: Graph) -> np.ndarray:
    """Mark a nearest-neighbour tour that has the pinned arcs, so that no cut leaves no solution."""
    count = len(graph.weight)
    order = [city for arc in graph.pins[:1] for city in arc] or [0]
    if len(graph.pins) == 2:
        order = [min(graph.pins[1]), count - 1, min(graph.pins[0])]
    is_free, is_used = np.ones(count, bool), np.zeros_like(graph.is_edge)
    is_free[order] = False
    while len(free := np.flatnonzero(is_free)):
        order.append(int(free[graph.weight[order[-1], free].argmin()]))
        is_free[order[-1]] = False
    is_used[order, np.roll(order, -1)] = True
    return is_used if graph.shift else is_used | is_used.T
