"""Latitudes and longitudes must be signed decimal degrees."""

import re

import numpy as np

from secateur.tables import numbers, words
from secateur.tables.grid import Column, Grid, shown

_NORTH_OR_EAST = frozenset({"n", "north", "nord", "norte", "e", "east", "est", "este", "ost", "ne"})
_SOUTH = frozenset({"s", "south", "sud", "sur", "se", "sw"})
_WEST = frozenset({"w", "west", "ouest", "oeste", "o", "nw", "sw"})  # O may be Ost or Ouest
_COMPASS = _NORTH_OR_EAST | _SOUTH | _WEST
_AREAS = frozenset({"region", "zone", "area", "district", "territory", "gebiet", "bezirk"})
_OTHER_UNITS = frozenset(
    {"rad", "rads", "radian", "radians", "gon", "dms", "ddmm", "arcsec", "mm", "cm", "m", "km"}
)
_MINUTES = frozenset({"min", "minutes", "minuten"})
_ADVICE = "write decimal degrees, with a minus sign for south and west"


def check_notation(grid: Grid, used: list[Column]) -> None:
    """Refuse other units, and hemispheres or minutes that stand apart from the numbers."""
    others = [column for column in grid.columns if column not in used]
    compasses = [column for column in others if _names_hemispheres(column)]
    for column, negative in zip(used, (_SOUTH, _WEST), strict=True):
        own = words.words_of(column.heading, brackets=True)
        if _OTHER_UNITS.intersection(own):
            raise grid.error(f"the column {column.name} is not in degrees; {_ADVICE}")
        if negative.intersection(own) - {"o"} and _NORTH_OR_EAST.isdisjoint(own):
            raise grid.error(f"the column {column.name} counts south or west; {_ADVICE}")
        for other in compasses:
            for row, (cell, side) in enumerate(zip(column.cells, other.cells, strict=True)):
                if words.mentions(side, negative) and _is_positive(cell):
                    cause = f"{shown(side)} seems to be a hemisphere; {_ADVICE}, and delete"
                    raise grid.error_at(row, other, f"{cause} this column")
    minutes = {column.place - 1 for column in others if words.says(column.heading, _MINUTES)}
    if all(column.place in minutes for column in used):
        raise grid.error(f"degrees and minutes stand in columns of their own; {_ADVICE}")


def check_formats(grid: Grid, columns: list[Column], points: np.ndarray) -> None:
    """Refuse other units and hemispheres that only a workbook's formats show."""
    for row, line in enumerate(grid.lines):
        for axis, negative in enumerate((_SOUTH, _WEST - {"o"})):
            for unit in grid.sheet.units.get(line, {}).get(columns[axis].place, ()):
                is_turned = points[row, axis] > 0 and words.mentions(unit, negative)
                if is_turned or words.mentions(unit, _OTHER_UNITS):
                    cause = f"its format shows {shown(unit)}; {_ADVICE}"
                    raise grid.error_at(row, columns[axis], cause)


def check_range(grid: Grid, columns: list[Column], points: np.ndarray) -> None:
    """Refuse the first place that is not on the globe."""
    for row, axis in np.argwhere(abs(points) > (90, 360))[:1]:
        name, limits = (("latitude", "-90..90"), ("longitude", "-360..360"))[axis]
        cause = f"{name} {columns[axis].cells[row]} is outside {limits}"
        if (abs(points[row]) <= (360, 90)).all():
            cause += "; latitude and longitude seem to be swapped"
        raise grid.error_at(row, None, cause)


def _names_hemispheres(column: Column) -> bool:
    if words.says(column.heading, words.NAME | words.THING | _AREAS):
        return False
    return all(words.says(cell, _COMPASS) for cell in column.cells if cell != "")


def _is_positive(cell: numbers.Cell) -> bool:
    return bool(re.match(r"\+?[0.,]*[1-9]", str(cell)))
