"""Reads Excel workbooks. Calamine reads the values, once a scan has found the file safe."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from secateur.common.errors import InputError
from secateur.tables import words
from secateur.tables.files.package import ADVICE, Package
from secateur.tables.files.workbook_scan import Findings, WorkbookScan
from secateur.tables.grid import MAX_CELLS, Row, Sheet, shown
from secateur.tables.layout import has_number
from secateur.tables.numbers import Cell

_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    """Whether a file's first bytes are those of a workbook, in a supported format or not."""
    return content.startswith((_ZIP, _COMPOUND))


def read_sheets(file: str, content: bytes, choice: str | None) -> list[Sheet]:
    """Read the sheet of that name or number, two as in `A+B`, or all visible ones with numbers."""
    from python_calamine import CalamineWorkbook

    if content.startswith(_COMPOUND):
        raise InputError(f"{file}: is an old .xls workbook, or has a password; {ADVICE}")
    with _reading(file):
        package = Package(content)
        scan = WorkbookScan(package)
        names = scan.visible if choice is None else _chosen(list(scan.parts), choice)
        book = CalamineWorkbook.from_filelike(package.with_usual_names())

    sheets, cells = [], 0
    for name in names:
        source = f"{file}:{shown(name)}"
        with _reading(source):
            found = scan.sheet(name)
            if (cells := cells + found.cells) > MAX_CELLS:
                raise InputError(f"takes the workbook over {MAX_CELLS:,} cells; pick one sheet")
            values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            rows = _rows(values, found)
        sheet = Sheet(source, rows, "row", title=name, merged=found.merged, units=found.units)
        if choice is not None or len(names) == 1 or any(map(has_number, sheet.rows)):
            sheets.append((sheet, found.hidden))
    if not sheets:
        raise InputError(f"{file}: has no visible sheet with numbers")
    for sheet, hidden in sheets if len(sheets) <= 2 else ():  # more are refused in any case
        if hidden:
            cause = f"{hidden} is hidden or filtered out; show it if it counts, or else delete it"
            raise InputError(f"{sheet.source}: {cause}")
    return [sheet for sheet, _ in sheets]


def _chosen(names: list[str], choice: str) -> list[str]:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {words.folded(name): name for name in names}
    for parts in ([choice], choice.split("+", 1)):
        if all(words.folded(part) in known for part in parts):
            return [known[words.folded(part)] for part in parts]
    raise InputError(f"has no sheet {choice!r}, only {', '.join(map(shown, names[:40]))}")


def _rows(values: list[list[Any]], found: Findings) -> list[Row]:
    for (line, column), text in found.faults.items():
        values += [[] for _ in range(line - len(values))]
        values[line - 1] += [""] * (column + 1 - len(values[line - 1]))
        values[line - 1][column] = text
    _clear_merged(values, found.merged)
    rows = []
    for line, row in enumerate(values, 1):
        cells = [each if type(each) is float and each == each else _cell(each) for each in row]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows.append(Row(line, cells))
    return rows


def _clear_merged(values: list[list[Any]], merged: list[tuple[range, range]]) -> None:
    """Blank all but the first value of a merged cell. Some programs keep the others, unseen."""
    left = 2 * MAX_CELLS
    for lines, columns in merged:
        for line in range(max(lines.start, 1), min(lines.stop, len(values) + 1)):
            row = values[line - 1]
            covered = slice(columns.start + (line == lines.start), columns.stop)
            row[covered] = blanks = [""] * len(row[covered])
            if (left := left - len(blanks) - 1) < 0:
                raise ValueError("merged cells overlap")


def _cell(value: Any) -> Cell:
    if isinstance(value, datetime.timedelta):
        minutes, rest = divmod(round(1000 * abs(value.total_seconds())), 60_000)
        text = f"{minutes // 60}:{minutes % 60:02}:{rest / 1000:06.3f}".removesuffix(".000")
        return "-" * (value.days < 0) + text
    return value if type(value) is int else str(value).strip()


@contextmanager
def _reading(source: str) -> Iterator[None]:
    """Turn damage into `InputError`. It shows as many exceptions, and in Calamine as a panic."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{source}: is a damaged workbook ({shown(str(error))})") from None
