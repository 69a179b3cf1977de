"""Defines how a problem's solutions are shown as a table or a plot, and read back from a file.

A table is worked out in plain Python from the instance as it was given, with none of the solver's
code, so it also serves as an independent check of a solution.
"""

import dataclasses
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from secateur.common.errors import InputError
from secateur.common.wording import Label, counted, plain_label, quoted
from secateur.model import spaces
from secateur.model.problem import Problem
from secateur.model.scale import DIGITS
from secateur.results.claims import Claim, UnreadableTableError, WrongSolutionError, within
from secateur.results.drawing.canvas import amount
from secateur.results.drawing.parts import Drawing
from secateur.results.figures import Figure, agrees, in_units
from secateur.results.rows import RowReader


@dataclass(frozen=True)
class Table:
    """The table of one solution, as `Report.table` returns it.

    Attributes
    ----------
    rows
        Each has a cell for each of the report's `columns`. A cell is a number, a text or, in a
        column that `Report.names` lists, the index of a name.
    total
        The cost that the rows come to, or None if they do not tell it.
    faults
        A sentence for each rule of the problem that the solution breaks.
    """

    rows: Sequence[tuple[Any, ...]]
    total: Figure | None = None
    faults: Sequence[str] = ()


class Report:
    """The base class for a problem's own table and plot, given as ``Problem(report=...)``.

    A subclass sets `columns` and defines `table`. All else is optional. A result keeps its report
    and is pickled with it, so a report should hold the instance's numbers and names, and no
    functions.

    Attributes
    ----------
    columns
        The headings of the table.
    name
        The key of the table in a JSON file.
    measure
        What the objective is called, such as ``"makespan"``.
    """

    columns: tuple[str, ...]
    name: ClassVar[str] = "table"
    measure: str = "objective"
    suffixes: ClassVar[tuple[str, ...]] = ()
    """Further file formats that suit the solution: ``".sln"`` for a permutation."""
    optional: ClassVar[tuple[str, ...]] = ()
    """The columns of names that a file need not have to be read back."""
    shows_history: ClassVar[bool] = True
    """Whether a plot also shows the objective over time."""

    def table(self, view: "ProblemView", solution: Sequence[int]) -> Table:
        """Work out the table of a solution, which is complete but need not be feasible."""
        raise NotImplementedError

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        """Map each column that holds indices to the names that those stand for."""
        return {}

    def facts(self, view: "ProblemView", table: Table) -> Mapping[str, str]:
        """Give further lines for a result's summary, each by a short name such as ``"late"``."""
        return {}

    def obstacle(self, view: "ProblemView") -> str | None:
        """Say why there is no solution. It is asked only once that has been proved."""
        return None

    def plot(self, view: "ProblemView", table: Table) -> Drawing | None:
        """Say how to draw a solution. By default a plot shows only the search."""
        return None

    def headline(self, objective: float, count: int | None, verdict: str) -> str:
        """Write the title of a plot. `verdict` says whether the objective was proved optimal."""
        return f"{f'{self.measure} {amount(objective)}'.capitalize()}, {verdict}"

    def read(self, reader: RowReader) -> Claim:
        """Recover a solution from the rows of a file, for ``verify`` and ``--initial``.

        By default the rows are the positions of a permutation, its items are in the first column
        of names, and all other columns are figures to check.
        """
        names = list(self.names(reader.labels))
        if not (names and spaces.is_distinct(reader.space)):
            cause = "the problem's Report has no method read, so only JSON can be read back"
            raise UnreadableTableError(f"{reader.path}: {cause}")
        position = next((each for each in self.columns if each.lower() == "position"), "position")
        rows = reader.sorted_by(position)
        figures = (column for column in self.columns if column not in names)
        order = reader.permutation(rows, names[0])
        return Claim(order, None, reader.figures(rows, range(len(rows)), *figures))

    def read_list(self, items: list[int]) -> list[int]:
        """Recover a solution from a plain list of items, which may by custom differ from it."""
        return items

    def fits(self, space: spaces.Space) -> bool:
        """Whether the report suits this space, as a copy of its problem may have another."""
        return True

    def column(self, table: Table, heading: str) -> list[Any]:
        """Return the cells of one column of a table."""
        place = self.columns.index(heading)
        return [row[place] for row in table.rows]


@dataclass(frozen=True, eq=False)
class ProblemView:
    """The facts about a problem that a report may use. Unlike a `Problem`, it can be pickled."""

    space: spaces.Space
    labels: tuple[Label, ...]
    """The names of the items, or their indices if the problem has no labels."""
    has_labels: bool
    decimals: int
    is_rounded: bool
    report: Report

    @classmethod
    def of(cls, problem: Problem) -> "ProblemView":
        """Make the view of a problem, with its own report if that fits, or a plain listing."""
        space, report = problem.space, problem.report
        if not isinstance(report, Report | None):
            raise InputError(f"report must be an instance of a Report, not {report!r}")
        count = space.size if isinstance(space, spaces.Binary) else spaces.item_count(space)
        labels = tuple(map(plain_label, problem.labels or range(count)))
        report = report if report and report.fits(space) else _listing(space)
        has_labels = problem.labels is not None
        return cls(space, labels, has_labels, problem.decimals, problem.is_rounded, report)

    @property
    def names(self) -> Mapping[str, Sequence[Label]]:
        """The report's columns of indices, with their names."""
        return self.report.names(self.labels)

    @property
    def header(self) -> tuple[str, ...]:
        """The headings of a file. Names may repeat or get damaged, so it has their indices too."""
        return (*self.report.columns, *(f"{column}_index" for column in self.names))

    def table(self, solution: Sequence[int]) -> Table:
        """Work out the report's table of a solution."""
        return self.report.table(self, solution)

    def true_of(self, solution: Sequence[int], objective: float) -> "tuple[ProblemView, Table]":
        """Return a result's view and table, or a plain listing if the report contradicts it."""
        table = self.table(solution)
        if not table.faults and (table.total is None or agrees(objective, table.total)):
            return self, table
        why = next(iter(table.faults), f"its total is {table.total}, not {objective}")
        warnings.warn(f"the problem's report is not used, as {why}", RuntimeWarning, stacklevel=4)
        plain = dataclasses.replace(self, report=_listing(self.space))
        return plain, plain.table(solution)

    def figure(self, amount: int | float) -> Figure:
        """Convert an amount from the units of the cost to the user's."""
        return self.meaningful(in_units(amount, self.decimals))

    def meaningful(self, figure: Figure) -> Figure:
        """Drop the digits that come only from rounding the data, so that 9 times 2/3 is 6."""
        if isinstance(figure, int) or not self.is_rounded:
            return figure
        return float(format(figure, f".{DIGITS - 1}g"))

    def wrong_ends(self, order: Sequence[int]) -> Iterator[str]:
        """Yield a fault for each wrong end of an open route. A round trip may start anywhere."""
        space, labels = self.space, self.labels
        is_open = isinstance(space, spaces.Tour) and space.open
        for position, city in spaces.pinned(space).items() if is_open else ():
            if order[position] != city:
                wanted, found = quoted(labels[city]), quoted(labels[order[position]])
                verb = "end" if position else "start"
                yield f"the route must {verb} at city {wanted}, not {found}"


class _Order(Report):
    """Lists the item at each position, for a problem without a report."""

    name, columns = "listing", ("position", "item")

    def names(self, labels: Sequence[Label]) -> Mapping[str, Sequence[Label]]:
        return {"item": labels}

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        return Table(list(enumerate(solution, 1)), None, list(view.wrong_ends(solution)))

    def read(self, reader: RowReader) -> Claim:
        rows, sizes = reader.sorted_by("position"), reader.space.sizes
        if spaces.is_distinct(reader.space):
            return Claim(reader.permutation(rows, "item"))
        if len(rows) != len(sizes):
            found = f"{counted(len(rows), 'position')}, not {len(sizes):,}"
            raise WrongSolutionError(f"{reader.path}: has {found}")
        each = zip(rows, reader.items(rows, "item"), sizes, strict=True)
        return Claim([within(row.where, item, size, "the index") for row, item, size in each])


class _Bits(_Order):
    """Lists the value of each item of a `Binary` space."""

    columns = "item", "value"

    def table(self, view: ProblemView, solution: Sequence[int]) -> Table:
        return Table(list(enumerate(solution)))

    def read(self, reader: RowReader) -> Claim:
        items = reader.permutation(reader.rows, "item")
        bits = [reader.number(row, "value", 2) for row in reader.rows]
        return Claim([bit for _, bit in sorted(zip(items, bits, strict=True))])


def _listing(space: spaces.Space) -> Report:
    return _Bits() if isinstance(space, spaces.Binary) else _Order()
