"""A QAP's solution as an assignment: a row for each facility."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from secateur import Permutation, Report
from secateur.problems.qap import plot
from secateur.toolkit.plots import Drawing
from secateur.toolkit.reports import Claim, Label, ProblemView, RowReader, Table


@dataclass(frozen=True, eq=False)
class Assignment(Report):
    """The report of a QAP. Facilities are the rows of `a`, and the labels name those of `b`."""

    a: np.ndarray
    b: np.ndarray
    facilities: tuple[Label, ...]

    name, measure, suffixes = "assignment", "cost", (".sln",)
    columns = "facility", "location", "cost", "total"

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"facility": self.facilities, "location": labels}

    def fits(self, space: object) -> bool:
        return space == Permutation(len(self.facilities))

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        """List the facilities, each with the terms of the cost from its row of `a`."""
        a, b = self.a.tolist(), self.b.tolist()
        rows, total = [], 0
        for facility, here in enumerate(solution):
            cost = sum(a[facility][other] * b[here][there] for other, there in enumerate(solution))
            total += cost
            rows.append((facility, here, *(view.figure(each) for each in (cost, total))))
        return Table(rows, rows[-1][-1])

    def read(self, reader: RowReader) -> Claim:
        facilities = reader.permutation(reader.rows, "facility", "facilities")
        pairs = zip(facilities, reader.permutation(reader.rows, "location"), strict=True)
        figures = reader.figures(reader.rows, facilities, "cost", "total")
        return Claim([location for _, location in sorted(pairs)], None, figures)

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        locations, costs = self.column(table, "location"), self.column(table, "cost")
        return plot.assignment(self.facilities, view.labels, locations, costs)
