"""A tour with time windows as a timetable: a row for each stop."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from secateur import Integers, Report
from secateur.problems.tsptw import plot
from secateur.toolkit import quoted
from secateur.toolkit.plots import Drawing
from secateur.toolkit.reports import Claim, Label, ProblemView, RowReader, Table, written

_FIGURES = "leg", "distance", "arrival", "wait", "start", "opens", "closes"


@dataclass(frozen=True, eq=False)
class Timetable(Report):
    """The report of a tour with time windows. Its tables are in the units of the cost."""

    travel: np.ndarray
    windows: np.ndarray

    name, measure, columns = "timetable", "distance", ("position", "place", *_FIGURES)

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"place": labels}

    def fits(self, space: object) -> bool:
        return space == Integers([len(self.travel)] * len(self.travel))

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        """List each stop with the leg that leads there. The last row is the return."""
        stops, names = [*solution, solution[0]], [quoted(label) for label in view.labels]
        visits = Counter(solution)
        faults = [f"the tour must start at {names[0]}, not {names[stops[0]]}"] * (stops[0] != 0)
        faults += [f"place {names[place]} comes twice" for place in visits if visits[place] > 1]
        faults += [f"place {name} is missing" for at, name in enumerate(names) if not visits[at]]
        is_tour, rows = not faults, []
        distance, start = 0, int(self.windows[stops[0], 0])
        for position, (last, place) in enumerate(itertools.pairwise([stops[0], *stops]), 1):
            leg, (opens, closes) = int(self.travel[last, place]), self.windows[place].tolist()
            distance, arrival = distance + leg, start + leg
            start = max(arrival, opens)
            figures = leg, distance, arrival, start - arrival, start, opens, closes
            rows.append((position, place, *map(view.figure, figures)))
            if is_tour and arrival > closes:
                reached, closed = (written(view.figure(time)) for time in (arrival, closes))
                stop = f"place {names[place]}" if place else f"the depot {names[place]}"
                faults.append(f"{stop} is reached at {reached}, but closes at {closed}")
        total = view.figure(distance if self.measure == "distance" else start)
        return Table(rows, total if is_tour else None, faults)

    def read(self, reader: RowReader) -> Claim:
        rows = reader.sorted_by("position")
        ends = reader.items(rows[:1] + rows[-1:], "place")
        returns = len(rows) > 1 and ends[0] == ends[1]
        order = reader.permutation(rows[: -1 if returns else None], "place")
        return Claim(order, None, reader.figures(rows, range(len(rows)), *_FIGURES))

    def read_list(self, items: list[int]) -> list[int]:
        """Accept a list without the depot, as published tours are, or with it at both ends."""
        if 0 not in items:
            return [0, *items]
        return items[:-1] if len(items) > 1 and items[0] == items[-1] == 0 else items

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        names = [view.labels[place] for place in self.column(table, "place")]
        times = (self.column(table, name) for name in ("arrival", "start", "opens", "closes"))
        return plot.timetable(names, *(np.array(each, float) for each in times))


class MakespanTimetable(Timetable):
    """The report of a tour that is to be back as early as it can."""

    measure = "makespan"


TIMETABLES = {report.measure: report for report in (Timetable, MakespanTimetable)}
"""The report for each objective."""
