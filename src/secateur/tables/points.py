"""Reads a table of coordinates: x and y, or latitude and longitude in signed decimal degrees."""

import re
from typing import Any, NamedTuple

import numpy as np

from secateur.model.left_out import LeftOut
from secateur.tables import contents, evidence, numbers, roles, totals, units, windows, words
from secateur.tables.grid import Column, Grid, shown
from secateur.tables.rows import repeats

_ADVICE = "head the columns x and y, or latitude and longitude, or give --column HEADING=x"
_AXES = {"x": words.X, "y": words.Y, "z": words.Z}
_SPAN = frozenset({"from", "to", "von", "bis", "desde", "hasta"})
_FILLERS = frozenset({"coord", "coords", "coordinate", "koordinate", "pos", "position", "utm"})
_NORTH_OR_EAST = frozenset({"n", "north", "nord", "norte", "e", "east", "est", "este", "ost", "ne"})
_SOUTH = frozenset({"s", "south", "sud", "sur", "se", "sw"})
_WEST = frozenset({"w", "west", "ouest", "oeste", "o", "nw", "sw"})  # O may be Ost or Ouest
_COMPASS = _NORTH_OR_EAST | _SOUTH | _WEST
_AREAS = frozenset({"region", "zone", "area", "district", "territory", "gebiet", "bezirk"})
_OTHER_UNITS = words.set_of("rad rads radian radians gon dms ddmm arcsec mm cm m km")
_MINUTES = frozenset({"min", "minutes", "minuten"})
_POSITIVE = re.compile(r"\+?[0.,]*[1-9]")
_DEGREES_ADVICE = "write decimal degrees, with a minus sign for south and west"


class Points(NamedTuple):
    """The arguments of `tsp` that a table of coordinates gives."""

    points: np.ndarray
    metric: str
    labels: list[Any] | None
    account: list[str]
    """The remarks on how the table was read, of which the first names the metric."""
    left_out: list[LeftOut]
    are_named: bool
    """Whether headings said which coordinate is which."""


def has_degrees(grid: Grid) -> bool:
    """Whether a table's headings name latitude and longitude."""
    return grid.has("latitude", words.LATITUDE) and grid.has("longitude", words.LONGITUDE)


def has_plain_degrees(grid: Grid) -> bool:
    """Whether a table surely holds degrees. Länge and Breite also mean length and width."""
    sides = [column for column in grid.columns if words.mentions(column.heading, words.DIMENSION)]
    known = (words.LATITUDE | words.LONGITUDE) - words.DIMENSION
    if not has_degrees(grid) or grid.has("latitude", known):
        return has_degrees(grid)
    headings = [column.heading for column in grid.columns]
    if any(words.mentions(h, words.JOB | (words.THING - words.PLACE)) for h in headings):
        return False
    cells = [str(cell) for column in sides for cell in column.cells[:200]]
    are_fine = 2 * sum(bool(re.search(r"[.,]\d\d", cell)) for cell in cells) > len(cells)
    return are_fine or any(words.mentions(heading, words.PLACE) for heading in headings)


def has_axes(grid: Grid) -> bool:
    """Whether a table's headings name x and y."""
    return bool(_axes(grid, "x") and _axes(grid, "y"))


def read_points(grid: Grid, *, has_metric: bool = False) -> Points:
    """Read coordinates from the columns that headings name, or from the only two there are."""
    are_degrees = has_degrees(grid) and not any(c.role in _AXES for c in grid.columns)
    roles.check_given(grid, ("latitude", "longitude") if are_degrees else [*_AXES])
    if are_degrees:
        found = [grid.find("latitude", words.LATITUDE), grid.find("longitude", words.LONGITUDE)]
        used = [column for column in found if column is not None]
        if len({*used}) < 2:
            raise grid.error("give latitude and longitude a column each")
        _check_degree_notation(grid, used)
    elif has_axes(grid):
        axes = [_axes(grid, axis) for axis in _AXES]
        for first, second, *_ in (axis for axis in axes if len(axis) > 1):
            raise grid.error(f"the columns {first.name} and {second.name} are the same axis")
        used = [axis[0] for axis in axes if axis]
        if len({words.unit_of(column.heading) for column in used} - {""}) > 1:
            names = " and ".join(column.name for column in used)
            raise grid.error(f"the columns {names} have different units; give all in one")
    else:
        used = _unheaded(grid)
    windows.refuse_others(grid, [c for c in grid.columns if c not in used], _role)
    texts = [column for column in grid.columns if column.is_text and column not in used]
    grid.take_names(used)
    roles.refuse_unclear(grid, [c for c in texts if c is not grid.names and _may_constrain(c)])
    roles.settle_others(grid, used, evidence.of_route)
    totals.drop_total_rows(grid, grid.columns, are_degrees=are_degrees)
    grid.check_size("places", len(grid.lines))
    points = grid.numbers(used, exact=False, has_thousands=not are_degrees)
    is_headed = grid.header is not None
    if are_degrees:
        _check_degree_formats(grid, used, points)
        _check_on_globe(grid, used, points)
    elif not (is_headed or has_metric) and (points % 1).any() and (abs(points) <= 180).all():
        raise grid.error(f"these may be degrees or points in a plane; {_ADVICE}")
    else:
        units.check_formats(grid, used, units.in_headings(used))
    how = "straight lines in " + ("x and y" if len(used) == 2 else "x, y and z")
    grid.remarks.insert(0, "great circles in km" if are_degrees else how)
    metric = "great-circle" if are_degrees else "euclidean"
    return Points(points, metric, grid.labels(), grid.remarks, grid.left_out, is_headed)


def _role(column: Column) -> str | None:
    if column.is_index or not column.heading:
        return None
    role = evidence.of_route(column.heading)
    if role == "vehicle":  # but a first column like Route point names the places
        return None if column.place == 0 and len({*column.cells}) == len(column.cells) else role
    if words.says(column.heading, _SPAN) and (not column.is_text or roles.is_timetable(column)):
        return "window"
    if words.heads_names(column.heading):
        return None
    if roles.is_timetable(column):
        return role if role in ("service", "ignore") else "window"
    is_range = all(re.match(r"\d+\W+\d+\W*$|$", str(cell)[:60]) for cell in column.cells[:200])
    is_stated = column.place > 0 and not evidence.describes_places(column.heading)
    return role if not column.is_text or is_range or is_stated else None


def _may_constrain(column: Column) -> bool:
    """Whether text stands for numbers, or divides the places into groups, as drivers would."""
    if words.heads_names(column.heading) or evidence.describes_places(column.heading):
        return False
    is_grouping = repeats(column) and len({*column.cells} - {""}) > 1
    return is_grouping or contents.holds_amounts(column) or contents.holds_ticks(column)


def _axes(grid: Grid, axis: str) -> list[Column]:
    known = _AXES[axis]
    return [column for column in grid.columns if column.role == axis] or [
        column
        for column in grid.columns
        if column.means(axis, known)
        and words.says(column.heading, known | _FILLERS | words.UNITS | words.THING)
    ]


def _unheaded(grid: Grid) -> list[Column]:
    used = [column for column in grid.columns if not column.is_text and not column.is_index]
    if len(used) == 3 and numbers.counts_up(used[0].cells, (0, 1)):
        used.pop(0).is_index = True
    if grid.header is not None or len(used) != 2:
        raise grid.error(f"this is neither a square table of distances nor coordinates; {_ADVICE}")
    return used


def _check_degree_notation(grid: Grid, used: list[Column]) -> None:
    """Refuse units other than degrees, and hemispheres or minutes in columns of their own."""
    others = [column for column in grid.columns if column not in used]
    compasses = [column for column in others if _names_hemispheres(column)]
    for column, negative in zip(used, (_SOUTH, _WEST), strict=True):
        own = words.words_of(column.heading, brackets=True)
        if _OTHER_UNITS.intersection(own):
            raise grid.error(f"the column {column.name} is not in degrees; {_DEGREES_ADVICE}")
        if negative.intersection(own) - {"o"} and _NORTH_OR_EAST.isdisjoint(own):
            raise grid.error(f"the column {column.name} counts south or west; {_DEGREES_ADVICE}")
        for other in compasses:
            for row, (cell, side) in enumerate(zip(column.cells, other.cells, strict=True)):
                if words.mentions(side, negative) and _POSITIVE.match(str(cell)):
                    cause = f"{shown(side)} seems to be a hemisphere; {_DEGREES_ADVICE}, and delete"
                    raise grid.error_at(row, other, f"{cause} this column")
    minutes = {column.place - 1 for column in others if words.says(column.heading, _MINUTES)}
    if all(column.place in minutes for column in used):
        raise grid.error(f"degrees and minutes stand in columns of their own; {_DEGREES_ADVICE}")


def _check_degree_formats(grid: Grid, columns: list[Column], points: np.ndarray) -> None:
    """Refuse other units and hemispheres that only a workbook's formats show."""
    for row, line in enumerate(grid.lines):
        for axis, negative in enumerate((_SOUTH, _WEST - {"o"})):
            for unit in grid.sheet.units.get(line, {}).get(columns[axis].place, ()):
                is_turned = points[row, axis] > 0 and words.mentions(unit, negative)
                if is_turned or words.mentions(unit, _OTHER_UNITS):
                    cause = f"its format shows {shown(unit)}; {_DEGREES_ADVICE}"
                    raise grid.error_at(row, columns[axis], cause)


def _check_on_globe(grid: Grid, columns: list[Column], points: np.ndarray) -> None:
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
