"""A table of coordinates: latitude and longitude, or x and y."""

import re
from typing import Any, NamedTuple

import numpy as np

from secateur.tables import numbers, totals, units, words
from secateur.tables.degrees import check_formats, check_notation, check_range
from secateur.tables.grid import Column, Grid

_ADVICE = "head the columns x and y, or latitude and longitude"
_FILLERS = frozenset({"coord", "coords", "coordinate", "koordinate", "pos", "position", "utm"})


class Points(NamedTuple):
    """What `tsp` takes."""

    points: np.ndarray
    metric: str
    labels: list[Any] | None
    account: list[str]
    """It starts with the metric."""
    are_named: bool
    """Whether headings said which coordinate is which."""


def has_degrees(grid: Grid) -> bool:
    """Whether its headings speak of latitude and longitude."""
    return all(
        any(words.mentions(column.heading, known) for column in grid.columns)
        for known in (words.LATITUDE, words.LONGITUDE)
    )


def has_plain_degrees(grid: Grid) -> bool:
    """Länge and Breite are also length and width, so the names or the numbers must bear it out."""
    sides = [column for column in grid.columns if words.mentions(column.heading, words.DIMENSION)]
    known = (words.LATITUDE | words.LONGITUDE) - words.DIMENSION
    if not has_degrees(grid) or any(words.mentions(c.heading, known) for c in grid.columns):
        return has_degrees(grid)
    headings = [column.heading for column in grid.columns]
    if any(words.mentions(h, words.JOB | (words.THING - words.PLACE)) for h in headings):
        return False
    cells = [str(cell) for column in sides for cell in column.cells[:200]]
    are_fine = 2 * sum(bool(re.search(r"[.,]\d\d", cell)) for cell in cells) > len(cells)
    return are_fine or any(words.mentions(heading, words.PLACE) for heading in headings)


def has_axes(grid: Grid) -> bool:
    """Whether its headings speak of x and y."""
    return bool(_axes(grid, words.X) and _axes(grid, words.Y))


def read_points(grid: Grid, *, has_metric: bool = False) -> Points:
    """The columns are found by their headings. Without a header there must be just two."""
    are_degrees = has_degrees(grid)
    if are_degrees:
        found = [grid.find("latitudes", words.LATITUDE), grid.find("longitudes", words.LONGITUDE)]
        used = [column for column in found if column is not None]
        if len({*used}) < 2:
            raise grid.error("give latitude and longitude a column each")
        check_notation(grid, used)
    elif has_axes(grid):
        axes = [_axes(grid, known) for known in (words.X, words.Y, words.Z)]
        for first, second, *_ in (axis for axis in axes if len(axis) > 1):
            raise grid.error(f"the columns {first.name} and {second.name} are the same axis")
        used = [axis[0] for axis in axes if axis]
        if len({words.unit_of(column.heading) for column in used} - {""}) > 1:
            names = " and ".join(column.name for column in used)
            raise grid.error(f"the columns {names} have different units; give all in one")
    else:
        used = _unheaded(grid)
    grid.take_names(used)
    grid.leave_out([column for column in grid.columns if column not in used])
    totals.drop_total_rows(grid, grid.columns, are_degrees=are_degrees)
    grid.check_size("places", len(grid.lines))
    points = grid.numbers(used, exact=False, has_thousands=not are_degrees)
    if are_degrees:
        check_formats(grid, used, points)
        check_range(grid, used, points)
    elif (
        grid.header is None and not has_metric and (points % 1).any() and (abs(points) <= 180).all()
    ):
        raise grid.error(f"these may be degrees or points in a plane; {_ADVICE}")
    else:
        units.check_formats(grid, used, units.in_headings(used))
    how = "straight lines in " + ("x and y" if len(used) == 2 else "x, y and z")
    grid.remarks.insert(0, "great circles in km" if are_degrees else how)
    metric = "great-circle" if are_degrees else "euclidean"
    return Points(points, metric, grid.labels(), grid.account(), grid.header is not None)


def _axes(grid: Grid, known: frozenset[str]) -> list[Column]:
    return [
        column
        for column in grid.columns
        if words.mentions(column.heading, known)
        and words.says(column.heading, known | _FILLERS | words.UNITS | words.THING)
    ]


def _unheaded(grid: Grid) -> list[Column]:
    used = [column for column in grid.columns if not column.is_text and not column.is_index]
    if len(used) == 3 and numbers.counts_up(used[0].cells, (0, 1)):
        used.pop(0).is_index = True
    if grid.header is not None or len(used) != 2:
        raise grid.error(f"this is neither a square table of distances nor coordinates; {_ADVICE}")
    return used
