"""Reads durations as people write them, such as `1:30`, `30 min` and `2 h`, in minutes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from secateur.tables import words
from secateur.tables.grid import Column, Grid, shown
from secateur.tables.numbers import Cell, is_number

MINUTES = {"seconds": Fraction(1, 60), "minutes": Fraction(1), "hours": Fraction(60)}
"""The minutes in each unit. A day is none of them, as it may be a working day."""

_UNITS = words.TIME_UNITS | {"m": "minutes", "mn": "minutes"}
_CLOCK = re.compile(
    r"(?:(\d{1,4}) days?,? )?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?(?: ?h)?", re.ASCII
)
_PART = re.compile(r"(\d{1,9}(?:[.,]\d{1,9})?) ?([a-z]*)\.?,? ?", re.ASCII)
_PLURALS = words.set_of("seconds minutes mins minuten hours hrs stunden heures horas minutos")
_IN_SECONDS = re.compile(r"(?i)(?<![:\w])m(?:m|ins?)? ?: ?s")  # mm:ss
_TWO_PARTS = re.compile(r"\d+:\d\d")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,500 may be one and a half


def typed(cell: Cell) -> Fraction | None:
    """Return the minutes in a cell that shows its own unit, or else None."""
    if not isinstance(cell, str):
        return None
    text = words.folded(cell[:60])
    if found := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (Fraction(part or 0) for part in found.groups())
        return 1440 * days + 60 * hours + minutes + seconds / 60
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text) or any(_GROUPED.fullmatch(number) for number, _ in parts):
        return None
    units = [_UNITS.get(word, word) for _, word in parts]
    if units == ["hours", ""] and len(parts[1][0]) == 2:  # 1h30
        units[1] = "minutes"
    if parts[0][1] == "m" and len(parts) == 1:  # may be metres
        return None
    if not MINUTES.keys() >= {*units} or len({*units}) < len(units):
        return None
    amounts = (Fraction(number.replace(",", ".")) for number, _ in parts)
    return sum(
        (each * MINUTES[unit] for each, unit in zip(amounts, units, strict=True)), Fraction()
    )


def typed_cells(column: Column) -> list[str]:
    """Return the different cells that show a unit of time."""
    texts = (cell for cell in {*column.cells} if isinstance(cell, str) and not cell.isdigit())
    return [text for text in texts if typed(text) is not None]


def has_typed(column: Column) -> bool:
    """Whether any cell shows a unit of time."""
    return bool(typed_cells(column))


def unit_of(column: Column) -> str:
    """Return the unit of time that a heading names, as in `Cut (h)`, or an empty string."""
    name = words.words_of(column.heading)
    bracketed = words.words_of(column.heading, brackets=True)[len(name) :]
    last = [word for word in name[-1:] if len(word) > 1 and word != "second"]  # unlike Line S
    plural = [word for word in name if word in _PLURALS]
    units = (words.TIME_UNITS.get(word) for word in (*bracketed, *last, *plural))
    return next(filter(None, units), "")


def exactly(values: np.ndarray) -> np.ndarray:
    """Convert parsed numbers to the fractions that they print as."""
    return np.array([Fraction(str(each)) for each in values.flat], object).reshape(values.shape)


def in_minutes(grid: Grid, columns: Sequence[Column], noun: str = "", bare: str = "") -> np.ndarray:
    """Parse columns into an array ``[row, column]`` of minutes, each a `Fraction`.

    A plain number has the unit of its cell's format, or else of its heading, or else `bare`. With
    none of them it is refused, unless it is 0. `noun` is as for `Grid.numbers`.
    """
    found = {cell: typed(cell) for column in columns for cell in {*column.cells}}
    plain = [replace(c, cells=[x if found[x] is None else 0 for x in c.cells]) for c in columns]
    amounts = grid.numbers(plain, noun)
    result = np.empty(amounts.shape, object)
    for place, column in enumerate(columns):
        usual = unit_of(column) or bare
        for row, (cell, amount) in enumerate(zip(column.cells, amounts[:, place], strict=True)):
            formats = grid.sheet.units.get(grid.lines[row], {})
            unit = " or ".join(formats.get(column.place, ())) or usual
            if amount and unit not in MINUTES:
                cause = f"is in {unit}, which cannot be counted in minutes"
                cause = cause if unit else _no_unit(grid, columns)
                raise grid.error_at(row, column, f"{shown(cell)} {cause}", noun)
            result[row, place] = found[cell] or Fraction(str(amount)) * MINUTES.get(unit, 0)
            if found[cell] and _TWO_PARTS.fullmatch(str(cell)):
                result[row, place] *= _of_first_part(grid, row, column, noun) / 60
    return result


def where_known(grid: Grid, columns: Sequence[Column], bare: str, noun: str = "") -> np.ndarray:
    """Do as `in_minutes` does, but give None for a cell that is no number and no duration."""
    cells = {cell for column in columns for cell in column.cells}
    known = {cell for cell in cells if is_number(cell) or typed(cell) is not None}
    plain = [replace(c, cells=[x if x in known else 0 for x in c.cells]) for c in columns]
    is_known = np.array([[cell in known for cell in column.cells] for column in columns], bool)
    minutes = in_minutes(grid, plain, noun, bare)
    minutes[~is_known.T] = None
    return minutes


def _no_unit(grid: Grid, columns: Sequence[Column]) -> str:
    others = (
        f"{shown(cell)} on {grid.sheet.unit} {line}"
        for column in columns
        for line, cell in zip(grid.lines, column.cells, strict=True)
        if typed(cell) is not None
    )
    advice = "give each a unit, as in 30 min, or put (min) in its heading"
    return f"has no unit, unlike {next(others, 'other times')}; {advice}"


def _of_first_part(grid: Grid, row: int, column: Column, noun: str) -> Fraction:
    """Return the minutes in the unit before the colon of `1:30`, which a heading may change."""
    if _IN_SECONDS.search(column.heading):
        return MINUTES["minutes"]
    if unit_of(column) in ("minutes", "seconds"):
        cause = "may be in hours and minutes or in minutes and seconds"
        advice = "put (h:mm) or (mm:ss) in the heading"
        raise grid.error_at(row, column, f"{column.cells[row]} {cause}; {advice}", noun)
    return MINUTES["hours"]
