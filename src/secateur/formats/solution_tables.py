"""A solution's table read back, perhaps sorted, cut down or saved again by a spreadsheet."""

import csv
import dataclasses
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from secateur.errors import InputError
from secateur.formats import workbook
from secateur.formats.claims import (
    Claim,
    Stated,
    WrongSolutionError,
    complete,
    distinct,
    named_item,
    whole,
    within,
)
from secateur.formats.names import Names, as_text
from secateur.formats.solution_marks import marks_of
from secateur.model.spaces import Binary, Tour, is_distinct
from secateur.reports.figures import written
from secateur.reports.subject import Subject
from secateur.reports.tables import Form, form_of
from secateur.tables.grid import MAX_COLUMNS
from secateur.tables.totals import is_summary
from secateur.wording import Label, counted, quoted

Records = Iterator[tuple[str, list[str]]]  # a row's place in its file, and its cells
_HEAD = 30  # the rows that may stand above a header
_LISTED = 10  # columns or rows in a note
_ANY_HEADER = re.compile(r"\b(job|city|facility|item)[ _]index\b|\brow\W+column\b", re.I)


class Row(NamedTuple):
    """Its place in a file, and its cells by their columns."""

    where: str
    cells: dict[str, str]


def read_csv(path: Path, content: str, subject: Subject) -> Claim | None:
    """With any separator, if a header says that the text is a table."""
    for separator in ",;\t|":
        if claim := _from_records(path, _records(path, content, separator), subject):
            return claim
    if _ANY_HEADER.search(content[:4000]):
        raise _unsuitable(path, subject)
    return None


def read_workbook(path: Path, content: bytes, subject: Subject) -> Claim:
    """From the one sheet that has a solution's header."""
    claims: list[Claim] = []
    for sheet in workbook.read_sheets(str(path), content, None):
        records = (
            (f"{sheet.source}, row {row.line}", [*map(_cell_text, row.cells)]) for row in sheet.rows
        )
        claims += filter(None, [_from_records(path, records, subject)])
    if len(claims) > 1:
        raise InputError(f"{path}: has {len(claims)} sheets that could be the solution; keep one")
    if not claims:
        raise _unsuitable(path, subject)
    return claims[0]


def from_rows(
    path: Path,
    rows: list[Row],
    subject: Subject,
    write: Callable[[Label], str] = str,
    header: Sequence[str] = (),
) -> Claim:
    """Columns of figures may be missing, and of a name and its index either will do."""
    reader = _Reader(path, subject, write, rows, header)
    listing = reader.values if isinstance(subject.space, Binary) else reader.order
    claim = {
        "schedule": reader.schedule,
        "route": reader.route,
        "assignment": reader.assignment,
        "items": reader.items,
        "board": reader.board,
        "listing": listing,
    }[reader.form.kind]()
    unchecked = [quoted(column) for column in sorted(reader.columns - reader.used)]
    notes = [f"these columns were not checked: {_listed(unchecked)}"] * bool(unchecked)
    if reader.totals:
        places = [row.where.removeprefix(f"{path}, ") for row in reader.totals]
        notes.append(f"these rows of totals were not checked: {_listed(places)}")
    return dataclasses.replace(claim, notes=[*claim.notes, *notes])


def _listed(texts: list[str]) -> str:
    more = len(texts) - _LISTED
    return ", ".join(texts[:_LISTED]) + f" and {more:,} more" * (more > 0)


def _from_records(path: Path, records: Records, subject: Subject) -> Claim | None:
    form = form_of(subject)
    for where, cells in itertools.islice(records, _HEAD):
        header = [_column(cell) for cell in cells]
        if _is_header(header, form, subject):
            return from_rows(path, list(_rows(where, header, records)), subject, as_text, header)
    return None


def _unsuitable(path: Path, subject: Subject) -> InputError:
    columns = ", ".join(form_of(subject).header)
    return InputError(f"{path}: lacks the header of this problem's solutions: {columns}")


def _cell_text(cell: object) -> str:
    return written(cell) if isinstance(cell, float) else str(cell)


def _column(title: str) -> str:
    """Read in a wrong encoding, the byte order mark becomes letters of the first title."""
    title = re.sub(r"^(?:[^ -~]{3}|\?)(?=[A-Za-z])", "", title.strip().strip('"'))
    return "_".join(re.split(r"[\s_-]+", title.casefold()))


def _is_header(titles: list[str], form: Form, subject: Subject) -> bool:
    needed = [name for name in form.names if name != "machine"] or ["column"]
    if not all(name in titles or f"{name}_index" in titles for name in needed):
        return False
    is_titled = len(set(titles) & set(form.header)) > 1
    return is_titled or not Names(subject.labels).find(needed[0])


def _records(path: Path, content: str, separator: str) -> Records:
    """A spreadsheet that expected another separator has saved each whole row in one cell."""
    reader = csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if cells and not any(cells[1:]) and cells[0].count(separator) > 1:
                cells = next(csv.reader([cells[0]], delimiter=separator))
            if any(map(str.strip, cells)):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        if _ANY_HEADER.search(content[:4000]):
            raise InputError(f"{path}, line {reader.line_num}: is not CSV: {error}") from None


def _rows(at: str, header: list[str], records: Records) -> Iterator[Row]:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{at}: has {len(header):,} columns; the limit is {MAX_COLUMNS:,}")
    for title in (title for title, count in Counter(header).items() if title and count > 1):
        raise InputError(f"{at}: the column {title!r} comes twice")
    for where, cells in records:
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(f"{where}: has {len(cells)} cells, but the header has {len(header)}")
        if _column(cells[0]) != header[0] or list(map(_column, cells)) != header:
            pairs = zip(header, cells, strict=False)
            yield Row(where, {title: cell for title, cell in pairs if title})


class _Reader:
    """It has a method for each kind of table."""

    def __init__(
        self,
        path: Path,
        subject: Subject,
        write: Callable[[Label], str],
        rows: list[Row],
        header: Sequence[str],
    ) -> None:
        self._path, self._space, self._labels = path, subject.space, subject.labels
        self._subject, self.form = subject, form_of(subject)
        self._names = {column: Names(each, write) for column, each in self.form.names.items()}
        self._rows: list[Row] = []
        self.totals: list[Row] = []
        for row in rows:
            self._take_in(row)
        self.columns = {*filter(None, header), *(key for row in self._rows for key in row.cells)}
        self.used: set[str] = set()

    def schedule(self) -> Claim:
        if not self._has("machine"):
            return Claim(self._permutation(self._sorted("position"), "job"))
        rows, machines = self._sorted("position", may_repeat=True), self.form.names["machine"]
        jobs, stages = self._items(rows, "job"), self._items(rows, "machine")
        order = complete(f"{self._path}:", list(dict.fromkeys(jobs)), self._labels, "job")
        ranks = {job: rank for rank, job in enumerate(order)}
        places = [ranks[job] * len(machines) + at for job, at in zip(jobs, stages, strict=True)]
        operations = [f"{self._labels[job]} on {each}" for job in order for each in machines]
        wheres = (row.where for row in rows)
        found = distinct(zip(wheres, places, strict=True), operations, "operation")
        complete(f"{self._path}:", found, operations, "operation")
        return Claim(
            order, None, self._figures(rows, places, "position", "start", "end", "duration")
        )

    def route(self) -> Claim:
        assert isinstance(self._space, Tour)
        rows, is_open = self._sorted("position"), self._space.open
        ends = self._items(rows[:1] + rows[-1:], "city")
        returns = len(rows) > 1 and ends[0] == ends[1]
        order = self._permutation(rows[: -1 if returns else None], "city", "cities")
        figures = self._figures(rows, range(len(order) + (not is_open)), "leg", "total")
        if returns and (is_open or len(order) == 1):
            fault = f"{rows[-1].where}: the route returns to its start, but the instance's is open"
            return Claim(order, faults=[fault])
        lacks_return = bool(figures) and not (returns or is_open or len(order) == 1)
        fault = f"{self._path}: lacks the way back; if the route does not return, give --open"
        return Claim(order, None, figures, [fault] * lacks_return)

    def assignment(self) -> Claim:
        facilities = self._permutation(self._rows, "facility", "facilities")
        pairs = zip(facilities, self._permutation(self._rows, "location"), strict=True)
        figures = self._figures(self._rows, facilities, "cost", "total")
        return Claim([location for _, location in sorted(pairs)], None, figures)

    def items(self) -> Claim:
        listed = self._distinct(self._rows, "item")
        profits = self._subject.given.profits[listed] / 10**self._subject.decimals
        marks = marks_of(self._rows, self.columns - set(self.form.header), profits.tolist())
        self.used.add(marks.column)
        rows = list(itertools.compress(self._rows, marks.taken))
        taken = list(itertools.compress(listed, marks.taken))
        ranks = {item: rank for rank, item in enumerate(sorted(taken))}
        figures = self._figures(rows, [ranks[item] for item in taken], *self.form.columns[1:])
        note = f"the column {marks.column} takes {len(taken):,} of {counted(len(listed), 'row')}"
        solution = [int(item in ranks) for item in range(self._space.size)]
        return Claim(solution, None, figures, notes=[note] * bool(marks.column))

    def board(self) -> Claim:
        size, rows = self._space.size, self._sorted("row")
        found = [(row.where, self._number(row, "column", size, 1)) for row in rows]
        columns = distinct(found, self._labels, "column")
        complete(f"{self._path}:", columns, self._labels, "column")
        return Claim(columns, None, self._figures(rows, range(size), "row"))

    def values(self) -> Claim:
        items = self._permutation(self._rows, "item")
        bits = [self._number(row, "value", 2) for row in self._rows]
        return Claim([bit for _, bit in sorted(zip(items, bits, strict=True))])

    def order(self) -> Claim:
        rows, sizes = self._sorted("position"), self._space.sizes
        if is_distinct(self._space):
            return Claim(self._permutation(rows, "item"))
        if len(rows) != len(sizes):
            found = f"{counted(len(rows), 'position')}, not {len(sizes):,}"
            raise WrongSolutionError(f"{self._path}: has {found}")
        each = zip(rows, self._items(rows, "item"), sizes, strict=True)
        return Claim([within(row.where, item, size, "the index") for row, item, size in each])

    def _has(self, column: str) -> bool:
        return bool({column, f"{column}_index"} & self.columns)

    def _take_in(self, row: Row) -> None:
        """As a row of the solution, unless it is blank, a comment, or sums that were added."""
        if not (filled := [text for cell in row.cells.values() if (text := cell.strip())]):
            return
        is_comment = len(filled) == 1 and filled[0].startswith(("#", "```"))
        is_remark = is_comment or (not filled[0].isdigit() and is_summary(filled[0]))
        named = ((row.cells.get(column), names) for column, names in self._names.items())
        if not is_remark or any(text and names.find(text) for text, names in named):
            self._rows.append(row)
        elif not is_comment:
            self.totals.append(row)

    def _cell(self, row: Row, column: str) -> str:
        self.used.add(column)
        if not (text := row.cells.get(column, "").strip()):
            raise InputError(f"{row.where}: has no {column}")
        return text

    def _number(self, row: Row, column: str, count: int, first: int = 0) -> int:
        return within(row.where, whole(row.where, self._cell(row, column)), count, column, first)

    def _sorted(self, column: str, may_repeat: bool = False) -> list[Row]:
        """Without that column, the rows stand in their order."""
        if column not in self.columns:
            return self._rows
        keyed = [(whole(row.where, self._cell(row, column)), row) for row in self._rows]
        keyed.sort(key=lambda pair: pair[0])
        for (one, _), (other, row) in () if may_repeat else itertools.pairwise(keyed):
            if one == other:
                raise WrongSolutionError(f"{row.where}: {column} {one} comes twice")
        return [row for _, row in keyed]

    def _items(self, rows: list[Row], column: str) -> list[int]:
        self.used |= {column, f"{column}_index"}
        return [self._item(row, column, f"{column}_index") for row in rows]

    def _item(self, row: Row, column: str, indexed: str) -> int:
        names, name = self._names[column], row.cells.get(column, "")
        if not row.cells.get(indexed, "").strip():
            text = name if names.find(name) else self._cell(row, column)
            return named_item(row.where, text, names, f"its {indexed} must say which")
        item = self._number(row, indexed, len(names.labels))
        if name.strip() and not names.may_be(name, item):
            raise WrongSolutionError(
                f"{row.where}: names the {column} {name[:30]!r}, but its {indexed} {item} is "
                f"{quoted(names.labels[item])}; to go by the name, clear the index"
            )
        return item

    def _distinct(self, rows: list[Row], column: str) -> list[int]:
        found = zip((row.where for row in rows), self._items(rows, column), strict=True)
        return distinct(found, self.form.names[column], column)

    def _permutation(self, rows: list[Row], column: str, plural: str = "") -> list[int]:
        items, labels = self._distinct(rows, column), self.form.names[column]
        return complete(f"{self._path}:", items, labels, column, plural)

    def _figures(self, rows: list[Row], places: range | list[int], *columns: str) -> list[Stated]:
        """`places` says which row of the true table each one is."""
        self.used.update(columns)
        return [
            Stated(row.where, text, place, column)
            for row, place in zip(rows, places, strict=False)
            for column in columns
            if (text := row.cells.get(column, "").strip())
        ]
