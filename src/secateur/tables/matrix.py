"""Reads square tables of distances or flows, whose rows and columns stand for the same things."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from secateur.model.left_out import LeftOut
from secateur.model.spaces import MAX_SIZE
from secateur.tables import (
    durations,
    evidence,
    numbers,
    roles,
    totals,
    travel,
    units,
    windows,
    words,
)
from secateur.tables.grid import Column, Grid, Sheet, shown, text_of
from secateur.tables.layout import has_number


class Matrix(NamedTuple):
    """A square table. `values` is ``[from, to]``, with the columns in the order of the rows."""

    values: np.ndarray
    labels: list[Any] | None
    account: list[str]
    left_out: list[LeftOut]


def looks_like_matrix(grid: Grid) -> bool:
    """Whether most headings also name a row."""
    return _row_names(grid) is not None


def is_square(grid: Grid) -> bool:
    """Whether a table has as many columns of numbers as rows, and is no short list of points."""
    columns = [column for column in grid.columns if not column.is_text and not column.is_index]
    if len(columns) != len(grid.lines):
        return False
    return len(columns) > 3 or has_no_diagonal(columns)


def has_no_diagonal(columns: list[Column]) -> bool:
    """Whether the columns make a square with nothing but 0, `inf` or blanks on its diagonal."""
    return all(len(column.cells) == len(columns) for column in columns) and all(
        numbers.whole(cell) == 0 or not numbers.is_number(cell) or "inf" in str(cell)
        for cell in (column.cells[row] for row, column in enumerate(columns))
    )


def read_matrix(grid: Grid, *, of_distances: bool) -> Matrix:
    """Read a square table. Distances may be ``inf`` or one triangle; their diagonal is ignored."""
    roles.check_given(grid, ())
    roles.refuse_unmodelled(grid, grid.columns, lambda _: None)
    if column := _row_names(grid):
        column.is_index, names = True, {words.folded(text_of(cell)) for cell in column.cells}
        others = [c for c in grid.columns if c is not column]
        if of_distances:
            spare = [c for c in others if words.folded(c.heading) not in names]
            windows.refuse_others(grid, spare, _role)
        grid.take_names([c for c in others if words.folded(c.heading) in names])
    else:
        grid.take_names([c for c in grid.columns[1:] if not c.is_text and c.heading])
    _drop_totals(grid)
    grid.check_size("rows", MAX_SIZE)
    _align(grid)

    size = len(grid.lines)
    for row, column in enumerate(grid.columns):
        if of_distances or column.cells[row] in ("", "-", "x", "X", "\u2013", "\u2014"):
            column.cells[row] = 0
    if of_distances and size > 1:
        _mirror(grid)
    if of_distances:
        values = travel.lengths(grid, grid.columns, corner(grid))
    else:
        values = grid.numbers(grid.columns)
        units.check_formats(grid, grid.columns, {})
    return Matrix(values, grid.labels() or grid.headings(), grid.remarks, grid.left_out)


def corner(grid: Grid) -> str:
    """Return the heading above the names of the rows, once the matrix has been read."""
    return grid.names.heading if grid.names else ""


def halves(sheet: Sheet) -> tuple[Sheet, Sheet]:
    """Split a sheet of two stacked tables at the blank or text row that is nearest the middle."""
    rows = sheet.rows
    data = [index for index, row in enumerate(rows) if has_number(row)]
    if len(data) < 2:
        return sheet, replace(sheet, rows=[])
    cuts = [k for k in range(1, len(data)) if rows[data[k]].line > rows[data[k - 1]].line + 1]
    middle = len(data) // 2
    count = min(cuts, key=lambda k: abs(k - middle), default=middle)
    cut = data[(count if abs(count - middle) <= 1 else middle) - 1] + 1
    return replace(sheet, rows=rows[:cut]), replace(sheet, rows=rows[cut:])


def mentions_flows(grid: Grid) -> bool:
    """Whether a table's title, its corner cell or its sheet's name speaks of flows."""
    titles = [grid.sheet.title, grid.columns[0].heading, *(row.cells[0] for row in grid.outside)]
    return any(words.mentions(title, words.FLOW) for title in titles)


def _role(column: Column) -> str | None:
    is_name = column.place == 0 or words.heads_names(column.heading)
    return None if is_name else evidence.of_route(column.heading)


def _row_names(grid: Grid) -> Column | None:
    if grid.header is None or not 2 <= len(grid.columns) >= len(grid.lines) / 2:
        return None
    headings = {words.folded(column.heading) for column in grid.columns} - {""}
    for column in (grid.columns[0], grid.columns[1], grid.columns[-1]):
        names = {words.folded(text_of(cell)) for cell in column.cells[: MAX_SIZE + 1]}
        is_own = words.folded(column.heading) in names - {""} and not column.is_text
        if not is_own and 2 * len(names & headings) > max(len(names), len(headings) - 1):
            return column
    return None


def _drop_totals(grid: Grid) -> None:
    """Check and remove totals. A last row called Total may also be a place, with its column."""
    name = "" if grid.names is None else grid.names.cells[-1]
    named = [column for column in grid.columns if totals.is_summary(column.heading)]
    has_row, is_square = totals.is_summary(name), len(grid.columns) == len(grid.lines)
    if not has_row and (not named or len(grid.columns) <= len(grid.lines)):
        return
    size = len(grid.lines) - has_row
    others = [column for column in grid.columns if column not in named]
    if not size or not others:
        grid.drop_rows([size] * has_row)
        return
    table = totals.approximate(grid, [*others, *named], range(len(grid.lines)))
    values = table[:size, : len(others)]
    bare = np.where(_diagonal(grid, others, size), np.nan, values)
    parts = totals.Parts(values.reshape(-1, 1))

    def fits(given: np.ndarray, name: numbers.Cell, *tables: np.ndarray) -> bool:
        return any(parts.give(given, name, each).all() for each in tables)

    row_fits = not has_row or fits(table[size, : len(others)], name, values, bare)
    wrong = [
        column
        for at, column in enumerate(named, len(others))
        if not fits(table[:size, at], column.heading, values.T, bare.T)
    ]
    if has_row and is_square and named and not table[size, -1] > 0:
        is_unproven = size < 2 or (not row_fits and wrong)
        if is_unproven and (table[size, -1] == 0 or not words.says(name, words.TOTAL)):
            return
    advice = "correct or delete it, or rename it if it counts"
    if not row_fits:
        raise grid.error_at(size, None, f"does not sum up the rows above; {advice}")
    for column in wrong[:1]:
        raise grid.error(f"the column {column.name} does not sum up the others; {advice}")
    grid.note_rows([shown(name)] * has_row, "summary")
    grid.drop_rows([size] * has_row)
    grid.leave_out(named, "summary")


def _diagonal(grid: Grid, columns: list[Column], size: int) -> np.ndarray:
    if grid.names is None or grid.header is None:
        return np.eye(size, len(columns), dtype=bool)
    rows = np.array([words.folded(text_of(cell)) for cell in grid.names.cells[:size]])
    return np.asarray(rows[:, None] == np.array([words.folded(c.heading) for c in columns]))


def _align(grid: Grid) -> None:
    if grid.names is not None and grid.header is not None:
        rows = [words.folded(text_of(cell)) for cell in grid.names.cells]
        headings = [words.folded(column.heading) for column in grid.columns]
        columns = dict(zip(headings, grid.columns, strict=True))
        for row, name in enumerate(rows):
            if name not in columns:
                raise grid.error_at(row, None, "no column has this row's name")
        for name in sorted(columns.keys() - set(rows))[:1]:
            raise grid.error(f"no row has the name of the column {columns[name].name}")
        if rows != headings:
            if not len(columns) == len(rows) == len(headings):
                raise grid.error("a name comes twice, so rows and columns cannot be matched")
            grid.columns = [columns[name] for name in rows]
            grid.remarks.append("the columns are matched to the rows by name")
    if len(grid.columns) != len(grid.lines):
        size = f"{len(grid.lines):,} rows and {len(grid.columns):,} columns"
        raise grid.error(f"the table must be square, but has {size}")


def _mirror(grid: Grid) -> None:
    """Fill a triangle that is wholly empty, or all zeros, from the other."""
    columns = [column.cells for column in grid.columns]

    def is_void(parts: Iterable[list[numbers.Cell]]) -> bool:
        cells = {cell for part in parts for cell in part}
        zeros = (
            re.fullmatch(r"0([.,]0*)?", str(cell)) or durations.typed(cell) == 0 for cell in cells
        )
        return cells <= {""} or (len(columns) > 2 and all(zeros))

    above = [cells[:at] for at, cells in enumerate(columns)]
    below = [cells[at + 1 :] for at, cells in enumerate(columns)]
    is_blank = all({*part} <= {""} for part in above)
    is_lower = is_blank or (is_void(above) and not is_void(below))
    if is_lower or is_void(below):
        for at, row in enumerate(list(zip(*columns, strict=True))):
            part = slice(at) if is_lower else slice(at + 1, None)
            columns[at][part] = row[part]
        grid.remarks.append("one triangle is given, and holds both ways")
