"""Holds a sheet as it was saved (`Sheet`), and the table that was found on it (`Grid`)."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from secateur.common.errors import InputError
from secateur.common.wording import printable
from secateur.model.left_out import LeftOut
from secateur.tables import numbers, words
from secateur.tables.numbers import Cell

MAX_CELLS = 10_000_000
MAX_COLUMNS = 2**14  # as in a spreadsheet
NO_LINE = -1
"""The line number of a data frame's header, which stands on no line."""


class Guess(str):
    """A remark on how a table was read that users must see, since it may be wrong."""


class Row(NamedTuple):
    """A row that is not blank, without the empty cells at its end."""

    line: int
    cells: list[Cell]
    fields: int = 0
    """The number of fields in a line of text, including the empty ones."""


@dataclass(frozen=True)
class Sheet:
    """The rows of a CSV file or of a worksheet, with the name of their source for messages."""

    source: str
    rows: list[Row]
    unit: str = "line"
    """What messages call a row."""
    has_point: bool = False
    """Whether 1.234 has a decimal point, unless another cell shows otherwise."""
    title: str = ""
    merged: Sequence[tuple[range, range]] = ()
    """The lines and the columns of each merged cell."""
    units: Mapping[int, Mapping[int, tuple[str, ...]]] = field(default_factory=dict)
    """By line and column, the units that a cell's format shows beside its number."""

    def check_size(self) -> None:
        """Refuse a sheet that is empty, or too large to read."""
        if not self.rows:
            raise InputError(f"{self.source}: is empty")
        widest = max(self.rows, key=lambda row: len(row.cells))
        if len(widest.cells) > MAX_COLUMNS:
            raise self.error(widest.line, f"has more than {MAX_COLUMNS:,} columns")
        if len(widest.cells) * len(self.rows) > MAX_CELLS:
            size = f"{len(widest.cells):,} columns and {len(self.rows):,} rows"
            raise self.error(widest.line, f"{size} are more than {MAX_CELLS:,} cells")

    def error(self, line: int, cause: str) -> InputError:
        """Make an error that names a row."""
        return InputError(f"{self.source}, {self.unit} {line}: {cause}")


@dataclass(eq=False)
class Column:
    """A heading, which may be empty, and the cells below it."""

    place: int
    heading: str
    cells: list[Cell]
    is_index: bool = False
    """Whether the column is known to name the rows."""
    role: str | None = None
    """The role that the user has given the column."""
    is_never_skipped: bool = False
    """Whether it is a machine at which a job waits its turn, even with a time of 0."""

    def means(self, role: str, known: frozenset[str]) -> bool:
        """Whether it was given this role, or has none and one of these words in its heading."""
        return self.role == role if self.role else words.mentions(self.heading, known)

    @property
    def name(self) -> str:
        """The heading, or else the column's number, as messages show it."""
        return shown(self.heading) or str(self.place + 1)

    @cached_property
    def is_text(self) -> bool:
        """Whether fewer than half of the filled cells stand for numbers."""
        sample = [cell for cell in self.cells[:200] if cell != ""]
        return 2 * sum(map(numbers.stands_for_number, sample)) < len(sample)

    def mostly(self, test: Callable[[str], object]) -> bool:
        """Whether the text of most filled cells passes a test, judging by the first 200."""
        texts = [text_of(cell) for cell in self.cells[:200] if cell != ""]
        return 2 * sum(bool(test(text)) for text in texts) > len(texts)

    def mostly_matches(self, pattern: str | re.Pattern[str]) -> bool:
        return self.mostly(lambda text: re.fullmatch(pattern, text[:60]))


@dataclass
class Grid:
    """A table found on a sheet. Readers remove rows and columns, and list them in `left_out`."""

    sheet: Sheet
    columns: list[Column]
    lines: list[int]
    header: int | None
    """The line of the header, if there is one."""
    outside: list[Row] = field(default_factory=list)
    """The titles above the table and the footnotes below it."""
    remarks: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    machines: list[Column] = field(default_factory=list)
    """The columns of all machines in order, if the user has listed them."""
    names: Column | None = None
    """The column that names the rows, once `take_names` has found one."""
    breaks: frozenset[int] = frozenset()
    """The lines of the rows that follow a blank one."""
    has_given_names: bool = False
    """Whether the caller listed the rows' names."""
    row_roles: dict[int, str] = field(default_factory=dict)
    """The roles that the user has given to rows, by their lines."""

    def turned(self) -> "Grid":
        """Return a copy with the rows for columns. Its lines are the columns' numbers."""
        names = self.names.cells if self.names else [""] * len(self.lines)
        rows = zip(self.lines, names, *(column.cells for column in self.columns), strict=True)
        columns = [
            Column(line, text_of(name), cells, role=self.row_roles.get(line))
            for line, name, *cells in rows
        ]
        units: dict[int, dict[int, tuple[str, ...]]] = {}
        for line, own in self.sheet.units.items():
            for place, shows in own.items():
                units.setdefault(place + 1, {})[line] = shows
        sheet = replace(self.sheet, unit="column", merged=(), units=units)
        lines = [column.place + 1 for column in self.columns]
        headings = Column(-1, "", [column.heading for column in self.columns])
        return Grid(sheet, columns, lines, NO_LINE, self.outside, self.remarks, names=headings)

    def take_names(self, spare: Collection[Column] = ()) -> None:
        """Choose the column that names the rows, and leave out others of names or ids."""
        taken = set(spare)
        free = [c for c in self.columns if c not in taken and c.role in (None, "name")]
        headed = [c for c in free if words.heads_names(c.heading) or c.is_index]
        taken = set(headed)
        others = (column for column in free if column not in taken)
        unheaded = [c for c in others if c.is_text or (self.header is not None and not c.heading)]

        def rank(column: Column) -> tuple[bool, ...]:
            is_remark = words.mentions(column.heading, words.REMARK)
            is_name = column.is_index or words.mentions(column.heading, words.NAME)
            is_first = column in taken or column is self.columns[0]
            own = [cell for cell in column.cells if cell != ""]
            repeats = len({*own}) < len(own)
            return (
                column.role != "name",
                is_remark,
                not is_first,
                repeats,
                not column.is_text,
                not is_name,
                not column.heading,
            )

        # Any other column of text may be one of damaged numbers.
        found = headed + [c for c in unheaded if c is self.columns[0] or _has_no_number(c)]
        self.names = min(found, key=rank, default=None)
        if self.names is not None and self.names.means("remark", words.REMARK):
            self.names = None
        if self.names is not None and "" in self.names.cells:  # Total may stand among the ids
            for other in (column for column in headed[:3] if not column.is_index):
                pairs = zip(self.names.cells, other.cells, strict=True)
                self.names.cells = [own if name == "" else name for name, own in pairs]
        self.columns = [column for column in self.columns if column is not self.names]
        self.leave_out([column for column in found if column is not self.names], "text or ids")

    def leave_out(self, columns: Collection[Column], reason: str) -> None:
        """Remove columns, and record them in `left_out`."""
        gone = set(columns)
        named = (c for c in self.columns if c in gone and (c.role or not c.is_index))
        self.left_out += [LeftOut("column", column.name, reason) for column in named]
        self.columns = [column for column in self.columns if column not in gone]

    def note_rows(self, names: Iterable[str], reason: str) -> None:
        """Record in `left_out` that these rows are not used."""
        self.left_out += [LeftOut("row", name, reason) for name in names]

    def drop_rows(self, rows: Collection[int]) -> None:
        """Remove the rows at these indices, without recording them."""
        if rows:
            kept = sorted(set(range(len(self.lines))).difference(rows))
            self.lines = [self.lines[row] for row in kept]
            for column in [*self.columns, *filter(None, [self.names])]:
                column.cells = [column.cells[row] for row in kept]

    def labels(self) -> list[Any] | None:
        """Return the names of the rows. A row without one is named after its line."""
        if self.names is None:
            return None
        pairs = zip(self.names.cells, self.lines, strict=True)
        return as_labels([f"{self.sheet.unit} {n}" if cell == "" else cell for cell, n in pairs])

    def headings(self) -> list[Any] | None:
        """Return the names of the columns, or None if there is no header."""
        return None if self.header is None else as_labels([c.heading for c in self.columns])

    def has(self, role: str, known: frozenset[str]) -> bool:
        """Whether any column has this role, or has none and one of these words in its heading."""
        return any(column.means(role, known) for column in self.columns)

    def find(self, role: str, *choices: frozenset[str]) -> Column | None:
        """Find the one column with this role, or else by the first set of words that matches."""
        unassigned = (c for c in self.columns if not (c.role or c.is_index))
        free = [column for column in unassigned if not words.heads_names(column.heading)]
        hinted = ([c for c in free if words.mentions(c.heading, known)] for known in choices)
        for found in ([c for c in self.columns if c.role == role], *hinted):
            found = [c for c in found if c.role or not words.heads_ratios(c.heading)] or found
            if len(found) > 1:
                names = f"{found[0].name} and {found[1].name}"
                advice = f"say which with --column HEADING={role} (columns=)"
                raise self.error(f"the columns {names} could both hold the {role}s; {advice}")
            if found:
                return found[0]
        return None

    def numbers(self, columns: Sequence[Column], noun: str = "", **notation: bool) -> np.ndarray:
        """Parse columns into an array ``[row, column]``, with `numbers.parse`'s options."""
        cells = [cell for row in zip(*(c.cells for c in columns), strict=True) for cell in row]

        def blame(index: int, cause: str) -> InputError:
            row, column = divmod(index, len(columns))
            return self.error_at(row, columns[column], cause, noun)

        found = numbers.parse(cells, blame, has_point=self.sheet.has_point, **notation)
        return found.reshape(len(self.lines), len(columns))

    def check_not_negative(self, values: np.ndarray, columns: Sequence[Column]) -> None:
        """Refuse the first negative value, naming its cell."""
        for row, place in np.argwhere(values < 0)[:1]:
            raise self.error_at(row, columns[place], f"{columns[place].cells[row]} is negative")

    def check_size(self, noun: str, most: int) -> None:
        """Refuse too many rows, or none."""
        if not self.lines:
            raise self.error(f"there are no {noun}")
        if len(self.lines) > most:
            raise self.error_at(most, None, f"there are {len(self.lines):,} {noun}, over {most:,}")

    def error(self, cause: str) -> InputError:
        """Make an error about the table as a whole, or its header."""
        if self.header == NO_LINE or (self.header is None and not self.lines):
            return InputError(f"{self.sheet.source}: {cause}")
        return self.sheet.error(self.lines[0] if self.header is None else self.header, cause)

    def error_at(self, row: int, column: Column | None, cause: str, noun: str = "") -> InputError:
        """Make an error about a row or a cell. `noun` says what a column stands for."""
        line = self.lines[row]
        name = "" if self.names is None else shown(self.names.cells[row])
        place = f"{self.sheet.source}, {self.sheet.unit} {line}" + f" ({name})" * bool(name)
        if column is not None:
            across = "row" if self.sheet.unit == "column" else "column"
            place += f", {noun if noun and column.heading else across} {column.name}"
            if any(line in lines and column.place in span for lines, span in self.sheet.merged):
                cause += "; it is part of a merged cell, so unmerge it and fill in each"
        return InputError(f"{place}: {cause}")


def as_labels(cells: Sequence[Cell]) -> list[Any]:
    """Convert cells to integers if all are written as such, or else to text."""
    texts = [text_of(cell) for cell in cells]
    are_whole = all(text.isdigit() and str(numbers.whole(text)) == text for text in texts)
    return [int(text) for text in texts] if are_whole else list(texts)


def text_of(cell: Cell) -> str:
    """Return a cell as text, with 7 for the 7.0 that a workbook stores."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def shown(cell: Cell) -> str:
    """Return a cell as text for a message: shortened, and safe to print."""
    text = " ".join(text_of(cell).split())
    return printable(text[:40]) + "..." * (len(text) > 40)


def described(name: str, account: Sequence[str]) -> str:
    """Append to a problem's name the remarks on how its table was read."""
    return "; ".join([name, *account])


def _has_no_number(column: Column) -> bool:
    return column.is_text and not any(map(numbers.is_number, column.cells))
