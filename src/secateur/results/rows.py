"""Helps a report to recover a solution from the rows of its table, as a file states them."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from secateur.common.errors import InputError
from secateur.common.wording import Label, quoted
from secateur.model.spaces import Space
from secateur.results import claims
from secateur.results.claims import Stated, WrongSolutionError, whole, within
from secateur.results.names import Names
from secateur.tables.totals import is_summary


class StatedRow(NamedTuple):
    """A row of a solution's file: its place there, and its cells by their columns."""

    where: str
    cells: dict[str, str]


class RowReader:
    """Reads the rows of a solution's file, which a spreadsheet may have sorted or cut down.

    Its methods raise an error that names the line if the rows are no solution. Columns of figures
    may be missing, and of a name and its index either will do.
    """

    def __init__(
        self,
        path: Path,
        space: Space,
        labels: Sequence[Label],
        decimals: int,
        names: Mapping[str, Sequence[Label]],
        write: Callable[[Label], str],
        given: list[StatedRow],
    ) -> None:
        self.path, self.space, self.labels, self.decimals = path, space, labels, decimals
        self._names = {column: Names(each, write) for column, each in names.items()}
        self.rows: list[StatedRow] = []
        self.totals: list[StatedRow] = []
        for row in given:
            self._take_in(row)
        self.columns = {key for row in self.rows for key in row.cells}
        self.used: set[str] = set()
        """The columns that have been read. A note tells the user of any other."""

    def has(self, column: str) -> bool:
        """Whether the file has a column of names, or that of their indices."""
        return bool({column, f"{column}_index"} & self.columns)

    def number(self, row: StatedRow, column: str, count: int, first: int = 0) -> int:
        """Read a cell as one of `count` integers from `first` up, and count it from 0."""
        return within(row.where, whole(row.where, self._cell(row, column)), count, column, first)

    def sorted_by(self, column: str, may_repeat: bool = False) -> list[StatedRow]:
        """Sort the rows by the numbers in a column. If the file lacks it, keep their order."""
        if column not in self.columns:
            return self.rows
        keyed = [(whole(row.where, self._cell(row, column)), row) for row in self.rows]
        keyed.sort(key=lambda pair: pair[0])
        for (one, _), (other, row) in () if may_repeat else itertools.pairwise(keyed):
            if one == other:
                raise WrongSolutionError(f"{row.where}: {column} {one} comes twice")
        return [row for _, row in keyed]

    def items(self, rows: list[StatedRow], column: str) -> list[int]:
        """Return the index of the item that each row names in a column."""
        self.used |= {column, f"{column}_index"}
        return [self._item(row, column, f"{column}_index") for row in rows]

    def distinct(self, rows: list[StatedRow], column: str) -> list[int]:
        """Return the `items` of a column, and refuse any that comes twice."""
        found = zip((row.where for row in rows), self.items(rows, column), strict=True)
        return claims.distinct(found, self._names[column].labels, column)

    def permutation(self, rows: list[StatedRow], column: str, plural: str = "") -> list[int]:
        """Return the `items` of a column if each comes once. `plural` is for messages."""
        items, labels = self.distinct(rows, column), self._names[column].labels
        return claims.complete(f"{self.path}:", items, labels, column, plural)

    def figures(self, rows: list[StatedRow], places: Sequence[int], *columns: str) -> list[Stated]:
        """Collect the figures to check. `places` gives each row's index in the true table."""
        self.used.update(columns)
        return [
            Stated(row.where, text, place, column)
            for row, place in zip(rows, places, strict=False)
            for column in columns
            if (text := row.cells.get(column, "").strip())
        ]

    def _take_in(self, row: StatedRow) -> None:
        """Keep a row for the solution, unless it is blank, a comment or an added total."""
        if not (filled := [text for cell in row.cells.values() if (text := cell.strip())]):
            return
        is_comment = len(filled) == 1 and filled[0].startswith(("#", "```"))
        is_remark = is_comment or (not filled[0].isdigit() and is_summary(filled[0]))
        named = ((row.cells.get(column), names) for column, names in self._names.items())
        if not is_remark or any(text and names.find(text) for text, names in named):
            self.rows.append(row)
        elif not is_comment:
            self.totals.append(row)

    def _cell(self, row: StatedRow, column: str) -> str:
        self.used.add(column)
        if not (text := row.cells.get(column, "").strip()):
            raise InputError(f"{row.where}: has no {column}")
        return text

    def _item(self, row: StatedRow, column: str, indexed: str) -> int:
        names, name = self._names[column], row.cells.get(column, "")
        if not row.cells.get(indexed, "").strip():
            text = name if names.find(name) else self._cell(row, column)
            return claims.named_item(row.where, text, names, f"its {indexed} must say which")
        item = self.number(row, indexed, len(names.labels))
        if name.strip() and not names.may_be(name, item):
            raise WrongSolutionError(
                f"{row.where}: names the {column} {name[:30]!r}, but its {indexed} {item} is "
                f"{quoted(names.labels[item])}; to go by the name, clear the index"
            )
        return item
