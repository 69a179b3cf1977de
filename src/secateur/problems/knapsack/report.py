"""A knapsack's solution as a load: a row for each item that is taken."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from secateur import Binary, InputError, Report
from secateur.problems.knapsack import plot
from secateur.toolkit import counted, quoted, reports
from secateur.toolkit.plots import Drawing
from secateur.toolkit.reports import Claim, Label, ProblemView, RowReader, Table, of_fraction

_TITLES = {"take", "taken", "selected", "chosen", "picked", "packed", "included", "quantity", "qty"}
_YES = {"1", "1.0", "1,0", "x", "y", "yes", "true", "ja", "wahr", "oui", "vrai", "\u2713"}
_NO = {"", "0", "0.0", "0,0", "-", "n", "no", "false", "nein", "falsch", "non", "faux"}


@dataclass(frozen=True, eq=False)
class Load(Report):
    """The report of a knapsack. Profits are in the units of the cost, and weights in the user's."""

    profits: np.ndarray
    weights: tuple[Fraction, ...]
    capacity: Fraction
    """Larger in its last digit if weights are floats, which are here as they print."""

    name, measure = "items", "profit"
    columns = "item", "profit", "weight", "total_profit", "total_weight"

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"item": labels}

    def fits(self, space: object) -> bool:
        return space == Binary(len(self.weights))

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        rows = []
        profits, gained, load = self.profits.tolist(), 0, Fraction(0)
        for item in itertools.compress(itertools.count(), solution):
            gained, load = gained + profits[item], load + self.weights[item]
            own = view.figure(profits[item]), of_fraction(self.weights[item])
            rows.append((item, *own, view.figure(gained), of_fraction(load)))
        weight, capacity = (reports.written(of_fraction(each)) for each in (load, self.capacity))
        fault = f"the items weigh {weight}, but the capacity is {capacity}"
        return Table(rows, view.figure(gained), [fault] * (load > self.capacity))

    def read(self, reader: RowReader) -> Claim:
        listed = reader.distinct(reader.rows, "item")
        profits = self.profits[listed] / 10**reader.decimals
        others = reader.columns - {*self.columns, "item_index"}
        marks = marks_of(reader.rows, others, profits.tolist())
        reader.used.add(marks.column)
        rows = list(itertools.compress(reader.rows, marks.taken))
        taken = list(itertools.compress(listed, marks.taken))
        ranks = {item: rank for rank, item in enumerate(sorted(taken))}
        figures = reader.figures(rows, [ranks[item] for item in taken], *self.columns[1:])
        note = f"the column {marks.column} takes {len(taken):,} of {counted(len(listed), 'row')}"
        solution = [int(item in ranks) for item in range(reader.space.size)]
        return Claim(solution, None, figures, notes=[note] * bool(marks.column))

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        profits = [reports.in_units(profit, view.decimals) for profit in self.profits.tolist()]
        chosen = self.column(table, "item")
        return plot.knapsack(view.labels, profits, self.weights, self.capacity, chosen)


class Marks(NamedTuple):
    """The title of the column that says which items are taken, or "", and each row's answer."""

    column: str
    taken: list[bool]


def marks_of(
    rows: Sequence[tuple[str, dict[str, str]]], columns: set[str], profits: Sequence[float]
) -> Marks:
    """Find which rows are taken, from one of `columns`, which have no other meaning.

    `profits` are those of the rows' items. They are needed as the heading `value` stands over the 0
    and 1 of a listed solution, but over the profits in a table of items.
    """
    texts: dict[str, set[str]] = {column: set() for column in columns}
    filled = dict.fromkeys(columns, 0)
    for _, cells in rows:
        for column in columns.intersection(cells):
            if text := _text(cells, column):
                texts[column].add(text)
                filled[column] += 1
    telling = sorted(columns & _TITLES) or sorted(
        column
        for column, found in texts.items()
        if found and found <= _YES | _NO and (found & _NO or filled[column] < len(rows))
    )
    if not (telling and rows):
        return Marks("", [True] * len(rows))
    column = telling[0]
    taken = [_is_taken(where, column, _text(cells, column)) for where, cells in rows]
    is_plain = column in _TITLES or (column == "value" and taken != list(profits))
    if len(telling) > 1 or not is_plain:
        raise InputError(
            f"{rows[0][0]}: the column {quoted(telling[-1])} may say which items are taken; "
            "head one such column take, or delete it and list only the items taken"
        )
    return Marks(column, taken)


def _text(cells: dict[str, str], column: str) -> str:
    return cells.get(column, "").strip().casefold()


def _is_taken(where: str, column: str, text: str) -> bool:
    if text not in _YES and text not in _NO:
        raise InputError(f"{where}: {column} is {text[:30]!r}, not 1 or 0")
    return text in _YES
