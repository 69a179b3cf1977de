"""Reads a solution's table back, perhaps sorted, cut down or saved again by a spreadsheet."""

import csv
import dataclasses
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from secateur.common.errors import InputError
from secateur.common.wording import Label, quoted
from secateur.results.claims import Claim
from secateur.results.figures import written
from secateur.results.names import Names, as_text
from secateur.results.report import ProblemView
from secateur.results.rows import RowReader, StatedRow
from secateur.tables.files import workbook
from secateur.tables.grid import MAX_COLUMNS

Records = Iterator[tuple[str, list[str]]]  # a row's place in its file, and its cells
_HEAD = 30  # the rows that may stand above a header
_LISTED = 10  # columns or rows in a note
_ANY_HEADER = re.compile(
    r"\b([a-z]+)\b.*\b\1[ _]index\b|\b[a-z]+_index\b|\brow\W+column\b", re.I | re.M
)


def read_csv(path: Path, content: str, view: ProblemView) -> Claim | None:
    """Read a table with any separator, or return None if no header shows the text to be one."""
    for separator in ",;\t|":
        if claim := _from_records(path, _records(path, content, separator), view):
            return claim
    if _ANY_HEADER.search(content[:4000]):
        raise _unsuitable(path, view)
    return None


def read_workbook(path: Path, content: bytes, view: ProblemView) -> Claim:
    """Read the one sheet of a workbook that has a solution's header."""
    claims: list[Claim] = []
    for sheet in workbook.read_sheets(str(path), content, None):
        records = ((f"{sheet.source}, row {r.line}", [*map(_text, r.cells)]) for r in sheet.rows)
        claims += filter(None, [_from_records(path, records, view)])
    if len(claims) > 1:
        raise InputError(f"{path}: has {len(claims)} sheets that could be the solution; keep one")
    if not claims:
        raise _unsuitable(path, view)
    return claims[0]


def from_rows(
    path: Path,
    rows: list[StatedRow],
    view: ProblemView,
    write: Callable[[Label], str] = str,
    header: Sequence[str] = (),
) -> Claim:
    """Let the problem's report read the rows, and note what it has not looked at."""
    reader = RowReader(path, view.space, view.labels, view.decimals, view.names, write, rows)
    reader.columns |= set(filter(None, header))
    claim = view.report.read(reader)
    unchecked = [quoted(column) for column in sorted(reader.columns - reader.used)]
    notes = [f"these columns were not checked: {_listed(unchecked)}"] * bool(unchecked)
    if reader.totals:
        places = [row.where.removeprefix(f"{path}, ") for row in reader.totals]
        notes.append(f"these rows of totals were not checked: {_listed(places)}")
    return dataclasses.replace(claim, notes=[*claim.notes, *notes])


def _listed(texts: list[str]) -> str:
    more = len(texts) - _LISTED
    return ", ".join(texts[:_LISTED]) + f" and {more:,} more" * (more > 0)


def _from_records(path: Path, records: Records, view: ProblemView) -> Claim | None:
    own = {_column(heading): heading for heading in view.header}
    for where, cells in itertools.islice(records, _HEAD):
        titles = [_column(cell) for cell in cells]
        header = [own.get(title, title) for title in titles]
        if _is_header(header, view):
            return from_rows(path, [*_rows(where, titles, header, records)], view, as_text, header)
    return None


def _unsuitable(path: Path, view: ProblemView) -> InputError:
    columns = ", ".join(view.header)
    return InputError(f"{path}: lacks the header of this problem's solutions: {columns}")


def _text(cell: object) -> str:
    return written(cell) if isinstance(cell, float) else str(cell)


def _column(title: str) -> str:
    """Normalise a heading, and drop a byte order mark that a wrong encoding made letters of."""
    title = re.sub(r"^(?:[^ -~]{3}|\?)(?=[A-Za-z])", "", title.strip().strip('"'))
    return "_".join(re.split(r"[\s_-]+", title.casefold()))


def _is_header(titles: list[str], view: ProblemView) -> bool:
    needed = [name for name in view.names if name not in view.report.optional]
    needed = needed or [view.report.columns[-1]]
    if not all(name in titles or f"{name}_index" in titles for name in needed):
        return False
    is_titled = len(set(titles) & set(view.header)) > 1
    return is_titled or not Names(view.labels).find(needed[0])


def _records(path: Path, content: str, separator: str) -> Records:
    """Yield the rows. A spreadsheet that expected another separator saves each in one cell."""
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


def _rows(at: str, titles: list[str], header: list[str], records: Records) -> Iterator[StatedRow]:
    """Key the cells by `header`. Skip repeats of the header, whose normalised form is `titles`."""
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{at}: has {len(header):,} columns; the limit is {MAX_COLUMNS:,}")
    for title in (title for title, count in Counter(header).items() if title and count > 1):
        raise InputError(f"{at}: the column {title!r} comes twice")
    for where, cells in records:
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(f"{where}: has {len(cells)} cells, but the header has {len(header)}")
        if _column(cells[0]) != titles[0] or list(map(_column, cells)) != titles:
            pairs = zip(header, cells, strict=False)
            yield StatedRow(where, {title: cell for title, cell in pairs if title})
