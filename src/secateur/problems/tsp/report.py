"""A TSP's solution as a route: a row for each stop."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from secateur import Report, Tour
from secateur.problems.tsp import plot
from secateur.problems.tsp.metrics import ON_GLOBE
from secateur.problems.tsp.plain_distances import BETWEEN
from secateur.toolkit import quoted
from secateur.toolkit.plots import Drawing, amount
from secateur.toolkit.reports import Claim, Label, ProblemView, RowReader, Table


@dataclass(frozen=True, eq=False)
class Route(Report):
    """The report of a TSP. It has distances, in the units of the cost, or points and a metric."""

    distances: np.ndarray | None
    points: np.ndarray | None
    metric: str | None
    forbidden: np.ndarray | None
    """[from, to]: which arcs are forbidden, or None if none is."""
    fixed: tuple[tuple[int, int], ...]
    is_symmetric: bool
    """Whether a fixed pair may come in either order."""

    name, measure, columns = "route", "length", ("position", "city", "leg", "total")

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"city": labels}

    def fits(self, space: object) -> bool:
        rows: Any = self.distances if self.points is None else self.points
        return isinstance(space, Tour) and space.size == len(rows)

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        """List each stop with the leg that leads there. A round trip ends where it began."""
        space, labels = view.space, view.labels
        assert isinstance(space, Tour)
        stops = [*solution] if space.open or space.size == 1 else [*solution, solution[0]]
        arcs = list(itertools.pairwise(stops))
        if self.distances is not None:
            legs = [0, *(self.distances[arc].item() for arc in arcs)]
        else:
            points, between = np.asarray(self.points).tolist(), BETWEEN[str(self.metric)]
            legs = [0, *(between(points[one], points[other]) for one, other in arcs)]
        totals = itertools.accumulate(legs)
        columns = [[view.figure(length) for length in each] for each in (legs, totals)]

        def described(arc: tuple[int, int]) -> str:
            return f"from {quoted(labels[arc[0]])} to {quoted(labels[arc[1]])}"

        barred = [] if self.forbidden is None else [arc for arc in arcs if self.forbidden[arc]]
        taken = {*arcs, *(arc[::-1] for arc in arcs if self.is_symmetric)} if self.fixed else set()
        missing = [arc for arc in self.fixed if arc not in taken]
        faults = [*view.wrong_ends(solution)]
        faults += [f"the leg {described(arc)} is forbidden" for arc in barred]
        faults += [f"the fixed leg {described(arc)} is missing" for arc in missing]
        rows = list(zip(itertools.count(1), stops, *columns))
        return Table(rows, None if faults else columns[1][-1], faults)

    def read(self, reader: RowReader) -> Claim:
        assert isinstance(reader.space, Tour)
        rows, is_open = reader.sorted_by("position"), reader.space.open
        ends = reader.items(rows[:1] + rows[-1:], "city")
        returns = len(rows) > 1 and ends[0] == ends[1]
        order = reader.permutation(rows[: -1 if returns else None], "city", "cities")
        figures = reader.figures(rows, range(len(order) + (not is_open)), "leg", "total")
        if returns and (is_open or len(order) == 1):
            fault = f"{rows[-1].where}: the route returns to its start, but the instance's is open"
            return Claim(order, faults=[fault])
        lacks_return = bool(figures) and not (returns or is_open or len(order) == 1)
        fault = f"{reader.path}: lacks the way back; if the route does not return, give --open"
        return Claim(order, None, figures, [fault] * lacks_return)

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        cities, legs, totals = (self.column(table, name) for name in self.columns[1:])
        names = [view.labels[city] for city in cities]
        if self.points is None or self.points.shape[1] == 1:
            return plot.leg_by_leg(names, legs, totals)
        return plot.on_map(names, self.points[cities], self.metric, view.space.size)

    def headline(self, objective: float, count: int | None, verdict: str) -> str:
        unit = f" {ON_GLOBE[self.metric]}" if self.metric in ON_GLOBE else ""
        return f"Length {amount(objective)}{unit}, {verdict}"
