"""Converts pandas DataFrames and Series to grids, without importing pandas."""

import datetime
import numbers
import re
from decimal import Decimal
from typing import Any

import numpy as np

from secateur.common.errors import InputError
from secateur.tables.grid import NO_LINE, Column, Grid, Sheet, text_of
from secateur.tables.numbers import Cell


def is_frame(value: Any) -> bool:
    """Whether a value is a DataFrame that says more than an array: it has names or text."""
    if not (hasattr(value, "iloc") and hasattr(value, "columns")):
        return False
    is_numeric = all(dtype.kind in "iuf" for dtype in value.dtypes)
    return not (is_numeric and _is_default(value.index) and _is_default(value.columns))


def is_series(value: Any) -> bool:
    """Whether a value is a pandas Series."""
    return hasattr(value, "iloc") and not hasattr(value, "columns")


def frame_grid(name: str, frame: Any) -> Grid:
    """Convert a DataFrame to a grid, without its blank rows and blank unnamed columns.

    Messages call the frame `name`, and count its rows from 0.
    """
    index, headings = _cells(frame.index), [text_of(cell) for cell in _cells(frame.columns)]
    is_matrix = sorted(map(text_of, index)) == sorted(headings)
    has_header = is_matrix or not _is_default(frame.columns)
    headings = [h if has_header and not re.fullmatch(r"Unnamed: \d+", h) else "" for h in headings]
    columns = [Column(at, h, _cells(frame.iloc[:, at])) for at, h in enumerate(headings)]
    columns = [c for c in columns if c.heading or c.cells.count("") < len(c.cells)]
    if is_matrix or not _is_default(frame.index):
        columns.insert(0, Column(-1, str(frame.index.name or ""), index, is_index=True))
    return _grid(name, columns, has_header)


def list_grid(name: str, values: Any) -> Grid:
    """Make a grid of one column from a list, with its blanks."""
    column = Column(0, name, _cells(values))
    return Grid(Sheet(name, [], "entry"), [column], list(range(len(values))), NO_LINE)


def series_grid(profits: Any, weights: Any, labels: Any) -> Grid:
    """Make a grid of items from lists of which one is a Series. Two are matched by index."""
    both = [each for each in (profits, weights) if is_series(each)]
    index = both[0].index
    if not index.equals(both[-1].index):
        other = weights.index
        if not (index.is_unique and other.is_unique and set(index) == set(other)):
            raise InputError("profits and weights must have the same index")
        weights = weights.loc[index]
    if is_series(labels) and labels.index.is_unique and set(labels.index) == set(index):
        labels = labels.loc[index]
    given = {"value": profits, "weight": weights} | ({} if labels is None else {"name": labels})
    columns: list[Column] = []
    for heading, cells in given.items():
        if isinstance(cells, str) or not hasattr(cells, "__len__") or len(cells) != len(index):
            raise InputError(f"there must be a {heading} for each of the {len(index)} items")
        columns.append(Column(len(columns), heading, _cells(cells)))
    if labels is None and not _is_default(index):
        columns.insert(0, Column(-1, "", _cells(index), is_index=True))
    grid = _grid("items", columns, has_header=True)
    grid.has_given_names = labels is not None
    return grid


def _grid(name: str, columns: list[Column], has_header: bool) -> Grid:
    rows = zip(*(c.cells for c in columns if not c.is_index or c.is_text), strict=True)
    blank = [row for row, cells in enumerate(rows) if cells.count("") == len(cells)]
    if not columns or len(blank) == len(columns[0].cells):
        raise InputError(f"{name} is empty")
    lines = list(range(len(columns[0].cells)))
    grid = Grid(Sheet(name, [], "row"), columns, lines, NO_LINE if has_header else None)
    grid.drop_rows(blank)
    grid.note_rows(map(str, blank), "empty")
    return grid


def _is_default(axis: Any) -> bool:
    return axis.name is None and axis.dtype.kind in "iu" and list(axis) == list(range(len(axis)))


def _cells(values: Any) -> list[Cell]:
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "kind", "") == "f" and getattr(dtype, "itemsize", 8) < 8:
        values = values.astype(str).astype(float)  # or 0.1 would become 0.10000000149
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")  # or they would become integers
    return [_cell(value) for value in (values.tolist() if hasattr(values, "tolist") else values)]


def _cell(value: Any) -> Cell:
    if type(value) is int and abs(value) < 10**60:
        return value
    if isinstance(value, float):
        return float(value) if value == value else ""
    if isinstance(value, Decimal) and value.is_finite():
        return value
    if isinstance(value, np.timedelta64 | np.datetime64):
        return _cells(np.array([value]))[0]
    if type(value) is datetime.timedelta:  # which would print like a time of day
        return f"{value.days} days {value - datetime.timedelta(value.days)}"
    if isinstance(value, numbers.Real) and not isinstance(value, int):
        return int(value) if isinstance(value, numbers.Integral) else _cell(float(value))
    if isinstance(value, tuple):
        return " ".join(text_of(_cell(part)) for part in value).strip()
    is_missing = value is None or type(value).__name__ in ("NAType", "NaTType")
    return "" if is_missing else str(value).strip()
