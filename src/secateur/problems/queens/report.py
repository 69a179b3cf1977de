"""A solution of queens as a board: the row and the column of each."""

import itertools
from collections.abc import Sequence

from secateur import Permutation, Report
from secateur.problems.queens import plot
from secateur.toolkit import counted, reports
from secateur.toolkit.plots import Drawing


class Board(Report):
    """The report of N queens. Every solution costs the same, so its plot shows no history."""

    name, measure, columns, shows_history = "board", "cost", ("row", "column"), False

    def fits(self, space: object) -> bool:
        return isinstance(space, Permutation)

    def table(self, view: reports.ProblemView, solution: Sequence[int]) -> reports.Table:
        queens = [(row, column + 1) for row, column in enumerate(solution, 1)]
        faults = [
            f"the queens in rows {one[0]} and {other[0]} share a diagonal"
            for one, other in itertools.combinations(queens, 2)
            if other[0] - one[0] == abs(other[1] - one[1])
        ]
        return reports.Table(list(queens), 0, faults)

    def read(self, reader: reports.RowReader) -> reports.Claim:
        size, rows = reader.space.size, reader.sorted_by("row")
        found = [(row.where, reader.number(row, "column", size, 1)) for row in rows]
        columns = reports.distinct(found, reader.labels, "column")
        reports.complete(f"{reader.path}:", columns, reader.labels, "column")
        return reports.Claim(columns, None, reader.figures(rows, range(size), "row"))

    def plot(self, view: reports.ProblemView, table: reports.Table) -> Drawing:
        return plot.board(table.rows)

    def headline(self, objective: float, count: int | None, verdict: str) -> str:
        return f"One of {counted(count, 'solution')}" if count and count > 1 else "A solution"
