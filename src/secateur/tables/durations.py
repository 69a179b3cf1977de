"""Reads durations as people write them, such as `1:30`, `30 min` and `2 h`, in minutes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from secateur.tables import words
from secateur.tables.grid import Column, Grid, shown
from secateur.tables.numbers import Cell

MINUTES = {"seconds": Fraction(1, 60), "minutes": Fraction(1), "hours": Fraction(60)}
"""The minutes in each unit. A day is none of them, as it may be a working day."""

_UNITS = words.TIME_UNITS | {"m": "minutes", "mn": "minutes", "heures": "hours", "horas": "hours"}
_CLOCK = re.compile(
    r"(?:(\d{1,4}) days?,? )?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?(?: ?h)?", re.ASCII
)
_PART = re.compile(r"(\d{1,9}(?:[.,]\d{1,9})?) ?([a-z]*)\.?,? ?", re.ASCII)
_NO_UNIT = "has no unit, unlike other times; write it like 30 min, or put (min) in its heading"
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


def has_typed(column: Column) -> bool:
    """Whether any cell shows a unit of time."""
    return any(typed(cell) is not None for cell in {*column.cells})


def unit_of(column: Column) -> str:
    """Return the unit of time that a heading names, as in `Cut (h)`, or an empty string."""
    own = words.words_of(column.heading, brackets=True)
    is_bracketed = len(own) > len(words.words_of(column.heading))
    is_unit = bool(own) and (is_bracketed or len(own[-1]) > 1)  # Line S is not in seconds
    return words.TIME_UNITS.get(own[-1], "") if is_unit else ""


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
            unit = next(
                iter(grid.sheet.units.get(grid.lines[row], {}).get(column.place, ())), usual
            )
            if amount and unit not in MINUTES:
                cause = f"is in {unit}, which cannot be counted in minutes" if unit else _NO_UNIT
                raise grid.error_at(row, column, f"{shown(cell)} {cause}", noun)
            result[row, place] = found[cell] or Fraction(str(amount)) * MINUTES.get(unit, 0)
    return result
