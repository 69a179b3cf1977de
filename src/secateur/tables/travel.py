"""Reads how long the legs of a route are, and finds the unit that their table states."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from secateur.tables import calendar, durations, units, words
from secateur.tables.grid import Column, Grid, Guess

MINUTES = durations.MINUTES | {"days": Fraction(calendar.DAY)}
"""The minutes in each unit of time."""
METRES = {
    "mm": Fraction("0.001"),
    "cm": Fraction("0.01"),
    "ft": Fraction("0.3048"),
    "yd": Fraction("0.9144"),
    "m": Fraction(1),
    "km": Fraction(1000),
    "mi": Fraction("1609.344"),
}
"""The metres in each unit of length."""
SPELLINGS = words.TIME_UNITS | {
    word: spellings.split()[0]
    for spellings in (
        "mm millimetres millimeters",
        "cm centimetres centimeters",
        "ft feet",
        "yd yards",
        "m metres meters meter metros",
        "km kms kilometres kilometers kilometer kilometros",
        "mi miles meilen millas",
    )
    for word in spellings.split()
}

_NO_UNITS = re.compile(r"(?i)\w+ ?(/| per ) ?(h|hr|hour|min|s)\b|\d ?[a-z]+|[hm]+(:[ms]+)+")
_ORDINARY = words.set_of("second day")
_TIME = words.set_of("time times duration zeit fahrzeit dauer temps duree tiempo")
_OF_STOPS = words.set_of(
    "service unloading open opens opening closing window windows business working delivery"
)


def lengths(grid: Grid, columns: Sequence[Column], heading: str) -> np.ndarray:
    """Parse legs as `Grid.numbers` does, or in minutes if any is written like 1:30 or 45 min."""
    if not any(map(durations.has_typed, columns)):
        values = grid.numbers(columns, infinite=True)
        units.check_formats(grid, columns, {})
        return values
    is_barred = np.array([[*map(_is_infinite, column.cells)] for column in columns])
    finite = [  # under the table's heading, since the name of a place is no unit
        replace(column, heading=heading, cells=[0 if _is_infinite(c) else c for c in column.cells])
        for column in columns
    ]
    minutes = durations.in_minutes(grid, finite)
    minutes[is_barred.T] = math.inf
    grid.remarks.append("the legs count in minutes")
    return minutes


def unit_of_legs(grid: Grid, columns: Sequence[Column], heading: str, *, has_hours: bool) -> str:
    """Return the unit of the `lengths`, if any. `has_hours` is whether windows share the sheet."""
    if any(map(durations.has_typed, columns)):
        return "minutes"
    titles = _titles(grid)
    if has_hours:
        titles = [title for title in titles if not words.says(title, words.set_of("hours"))]
    return _one(grid, _in_formats(grid, columns) | _named([heading]), _named(titles))


def unit_of_axes(grid: Grid) -> str:
    """Return the unit of length of a table of coordinates, or an empty string."""
    stated = _in_formats(grid, grid.columns) | _named(column.heading for column in grid.columns)
    return _one(grid, stated & METRES.keys(), _named(_titles(grid)) & METRES.keys())


def _one(grid: Grid, stated: set[str], in_titles: set[str]) -> str:
    """Choose a unit. A title that names a length and a time has the time for the windows."""
    found = sorted(stated or in_titles & METRES.keys() or in_titles)
    if len(found) > 1:
        raise grid.error(f"the legs may be in {found[0]} or in {found[1]}; state only one unit")
    if found and not stated:
        grid.remarks.append(Guess(f"the legs are in {found[0]}, going by a title or sheet name"))
    return "".join(found)


def _titles(grid: Grid) -> list[str]:
    """Return the sheet's name, titles and footnotes, without the clauses that are about stops."""
    texts = [grid.sheet.title, *(str(cell)[:200] for row in grid.outside for cell in row.cells)]
    clauses = (clause for text in texts for clause in re.split(r"[,;.] ", text))
    return [
        clause
        for clause in clauses
        if words.mentions(clause, words.set_of("travel drive driving distance distances"))
        or not words.mentions(clause, _OF_STOPS)
    ]


def _in_formats(grid: Grid, columns: Sequence[Column]) -> set[str]:
    formats = filter(None, map(grid.sheet.units.get, grid.lines))
    shown = {unit for own in formats for c in columns for unit in own.get(c.place, ())}
    return {SPELLINGS[unit] for unit in shown if unit in SPELLINGS}


def _named(texts: Iterable[str]) -> set[str]:
    """Return the units in texts like `Drive (h)`, `Miles from` or `km`, unlike `Min distance`."""
    found = set()
    for text in (_NO_UNITS.sub(" ", each[:200]) for each in texts):
        own = words.words_of(text, brackets=True)
        marked = re.findall(r"(?:\b[ie]n |[(\[_])(\w+)(?: *[)\]]|$)", text.lower().strip(" ."))
        for word in (word for word in own if word in SPELLINGS.keys() - _ORDINARY):
            is_plain = len(word) > 3 or word == "km" or (len(word) > 1 and word == own[-1])
            if is_plain or word in marked or own == [word]:
                is_minutes = word == "m" and not _TIME.isdisjoint(own)
                found.add("minutes" if is_minutes else SPELLINGS[word])
    return found


def _is_infinite(cell: object) -> bool:
    return str(cell).lower() in ("inf", "+inf", "infinity", "∞")
