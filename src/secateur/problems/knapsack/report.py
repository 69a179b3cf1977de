"""A knapsack's solution as a load: a row for each item that is taken."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from secateur import Binary, Integers, Report
from secateur.problems.knapsack import plot
from secateur.problems.knapsack.marks import counts_of, marks_of
from secateur.toolkit import counted, quoted, reports, tables
from secateur.toolkit.plots import Drawing
from secateur.toolkit.reports import Claim, Label, ProblemView, RowReader, Table, of_fraction

_MOST_NAMED = 12  # items in a summary


class Limit(NamedTuple):
    """One limit of a load, in the user's units."""

    heading: str
    weights: Sequence[Fraction | int]
    capacity: Fraction
    """Larger in its last digit if weights are floats, which are here as they print."""

    def load(self, items: Sequence[int], counts: Sequence[int]) -> Fraction:
        """Return what so many pieces of these items take up."""
        pairs = zip(items, counts, strict=True)
        return Fraction(sum(self.weights[item] * count for item, count in pairs))


@dataclass(frozen=True, eq=False)
class Load(Report):
    """The report of a knapsack. A row has the figures of one piece, and the totals so far."""

    profits: np.ndarray
    """In the units of the cost."""
    limits: tuple[Limit, ...]
    items: tuple[Label, ...] = ()
    """The names and the quantities, if there are pieces: a problem's labels cannot name those."""
    quantities: tuple[int, ...] = ()

    name, measure = "items", "profit"

    @cached_property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        figures = "profit", *_titles([limit.heading for limit in self.limits])
        totals = (f"total_{figure}" for figure in figures)
        return "item", *["taken"] * bool(self.quantities), *figures, *totals

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"item": self.items or labels}

    def fits(self, space: object) -> bool:
        kind = Integers if self.quantities else Binary
        return isinstance(space, kind) and space.size == len(self.profits)

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        rows, faults = [], []
        profits, gained, loads = (
            self.profits.tolist(),
            0,
            list[Fraction | int]([0] * len(self.limits)),
        )
        for item in itertools.compress(itertools.count(), solution):
            taken, weights = int(solution[item]), [limit.weights[item] for limit in self.limits]
            gained += taken * profits[item]
            loads = [load + taken * weight for load, weight in zip(loads, weights, strict=True)]
            own = view.figure(profits[item]), *map(of_fraction, weights)
            totals = view.figure(gained), *map(of_fraction, loads)
            rows.append((item, *[taken] * bool(self.quantities), *own, *totals))
            if self.quantities and taken > (most := self.quantities[item]):
                faults.append(f"{taken:,} of {quoted(self.items[item])} are taken, of {most:,}")
        for limit, load in zip(self.limits, loads, strict=True):
            verb = f"{quoted(limit.heading)} comes to" if self.limits[1:] else "the items weigh"
            fault = f"{verb} {_written(load)}, but the capacity is {_written(limit.capacity)}"
            faults += [fault] * (load > limit.capacity)
        return Table(rows, view.figure(gained), faults)

    def facts(self, view: ProblemView, table: Table) -> Mapping[str, str]:
        if not (self.quantities or self.limits[1:]):
            return {}
        items, counts = self._taken(table)
        loads = (
            f"{name} {_written(limit.load(items, counts))} of {_written(limit.capacity)}"
            for limit, name in zip(self.limits, self._headings(), strict=True)
        )
        named = zip(items[:_MOST_NAMED], counts, strict=False) if self.quantities else ()
        listed = [f"{count:,} x {quoted(self.items[item])}" for item, count in named]
        listed += [f"and {len(items) - _MOST_NAMED:,} more"] * (0 < len(listed) < len(items))
        facts = {"taken": ", ".join(listed), "load": ", ".join(loads)}
        return {name: text for name, text in facts.items() if text}

    def read(self, reader: RowReader) -> Claim:
        listed = reader.distinct(reader.rows, "item")
        if self.quantities:
            marks = counts_of(reader)
        else:
            profits = self.profits[listed] / 10**reader.decimals
            others = reader.columns - {*self.columns, "item_index"}
            marks = marks_of(reader.rows, others, profits.tolist())
        reader.used.add(marks.column)
        rows = list(itertools.compress(reader.rows, marks.taken))
        taken = {item: int(count) for item, count in zip(listed, marks.taken, strict=True) if count}
        ranks = {item: rank for rank, item in enumerate(sorted(taken))}
        columns = self.columns[self.columns.index("profit") :]
        figures = reader.figures(rows, [ranks[item] for item in taken], *columns)
        note = f"the column {marks.column} takes {len(taken):,} of {counted(len(listed), 'row')}"
        solution = [taken.get(item, 0) for item in range(reader.space.size)]
        return Claim(
            solution, None, figures, notes=[note] * (marks.column not in ("", *self.columns))
        )

    def plot(self, view: ProblemView, table: Table) -> Drawing:
        profits = [reports.in_units(profit, view.decimals) for profit in self.profits.tolist()]
        items, counts = self._taken(table)
        taken = np.zeros(len(profits), int)
        taken[items] = counts
        limits = [
            plot.Limit(name, limit.weights, limit.load(items, counts), limit.capacity)
            for limit, name in zip(self.limits, self._headings(), strict=True)
        ]
        return plot.knapsack(self.items or view.labels, profits, limits, taken, self.quantities)

    def _taken(self, table: Table) -> tuple[list[int], list[int]]:
        items = self.column(table, "item")
        return items, self.column(table, "taken") if self.quantities else [1] * len(items)

    def _headings(self) -> list[str]:
        return (
            [tables.shown(limit.heading) for limit in self.limits]
            if self.limits[1:]
            else ["weight"]
        )


def _titles(headings: list[str]) -> list[str]:
    """Name the limits' columns like the others, as in `volume_m3`, or else by their numbers."""
    if len(headings) == 1:
        return ["weight"]
    titles = ["_".join(re.findall(r"[^\W_]+", tables.folded(heading))) for heading in headings]
    own = ["", "item", "item_index", "taken", "profit", "total_profit"]
    own += [*titles, *(f"total_{title}" for title in titles)]
    numbered = [f"weight_{number}" for number in range(1, len(titles) + 1)]
    return titles if len({*own}) == len(own) else numbered


def _written(amount: Fraction | int) -> str:
    return reports.written(of_fraction(amount))
