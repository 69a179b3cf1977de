"""Reads the table of a route: coordinates, distances or legs, and the hours of its stops."""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from secateur.common.errors import InputError
from secateur.common.wording import counted
from secateur.tables import calendar, evidence, legs, roles, shapes, travel, windows, words
from secateur.tables.grid import Column, Grid, shown, text_of
from secateur.tables.hours import Hours, Timing, read_hours
from secateur.tables.items import looks_like_items
from secateur.tables.matrix import Matrix, corner, is_square, looks_like_matrix, read_matrix
from secateur.tables.points import Points, has_axes, has_degrees, read_points
from secateur.tables.travel import METRES, MINUTES, SPELLINGS

__all__ = [
    "METRES",
    "MINUTES",
    "OF_HOURS",
    "SPELLINGS",
    "Hours",
    "Stops",
    "apply_roles",
    "are_places_and_hours",
    "holds_route",
    "holds_windows",
    "places_first",
    "read_route",
    "read_stops",
]

OF_HOURS = windows.ROLES


class Stops(NamedTuple):
    """The places of a route, and their times as they were given, in the same order."""

    places: Matrix | Points
    timing: Timing = MappingProxyType({})
    unit: str = ""
    """That of the distances or coordinates, if they state one of the `METRES` or `MINUTES`."""
    day: str = ""
    """The date of the times of day, if a column has it."""

    def hours(self, depot: int, begin: Any) -> Hours:
        """Read the times. One service time that was given for all stops is not for the depot."""
        count, timing = len(self.places[0]), dict(self.timing)
        if isinstance(service := timing.get("service"), np.ndarray) and service.ndim == 0:
            timing["service"] = np.where(np.arange(count) == depot, 0, service)
        for role, source in timing.items():
            if ((len(source.lines),) if isinstance(source, Grid) else source.shape) == (count,):
                continue
            if role == "service":
                raise InputError(f"service must be one time, or a list of {count:,}")
            pairs = counted(count, "pair")
            raise InputError(f"windows must have {pairs} of opening and closing times")
        hours = read_hours(timing, count, depot, begin)
        if self.day and hours.begin and hours.begin.has_date:
            first = calendar.Moment(hours.begin.moment.date())
            if not first.is_written_as(self.day):
                cause = f"the windows are on {shown(self.day)}, but work begins on {first}"
                raise InputError(f"{cause}; write each window with its date")
        return hours

    def with_times(self, timing: Timing) -> "Stops":
        """Add times from another source."""
        for role in self.timing.keys() & timing.keys():
            raise InputError(f"the times for {role} are given twice; leave out one of the two")
        return self._replace(timing={**self.timing, **timing})

    def with_table(self, grid: Grid) -> "Stops":
        """Add the times in a table of their own. If it names its rows, they are matched by name."""
        _take_as_pairs(grid)
        columns = windows.take_out(grid)
        if not columns:
            raise grid.error("no column has opening, closing or service times")
        day = windows.take_day(grid, columns) or self.day
        grid.take_names()
        windows.refuse_others(grid, grid.columns, lambda column: evidence.of_route(column.heading))
        roles.settle_others(grid, [], evidence.of_route)
        places, rows = self.places, range(len(grid.lines))
        places = places._replace(left_out=[*places.left_out, *grid.left_out])
        if places.labels is None and len(rows) == len(places[0]):
            places = places._replace(labels=grid.labels())
        order = rows if None in (grid.names, places.labels) else _matched(grid, places.labels or ())
        timing = _timing(grid, columns, order, grid.lines)
        return self._replace(places=places, day=day).with_times(timing)


def holds_route(grid: Grid) -> bool:
    """Whether a table has coordinates, distances or legs."""
    if legs.lists_legs(grid) and legs.has_lengths(grid):
        return not (shapes.holds_times(grid) or looks_like_items(grid))
    return shapes.holds_places(grid)


def places_first(grids: Sequence[Grid]) -> list[Grid]:
    """Sort a table of places before that of their hours. From and To may head either."""

    def rank(grid: Grid) -> tuple[bool, bool, bool, int]:
        has_hours = bool(windows.timed_columns(grid))
        return not shapes.holds_places(grid), not holds_route(grid), has_hours, -len(grid.lines)

    return sorted(grids, key=rank)


def are_places_and_hours(places: Grid, hours: Grid) -> bool:
    """Whether two tables make one route, unlike those of two days."""
    has_hours = bool(windows.timed_columns(hours)) and not shapes.holds_places(hours)
    return has_hours and holds_route(places)


def holds_windows(grid: Grid, *, is_hinted: bool) -> bool:
    """Whether a table has places and their windows, and cannot be a shop with due times.

    `is_hinted` says that the user has asked for something that only such a route has.
    """
    timed = windows.timed_columns(grid)
    rest = replace(grid, columns=[column for column in grid.columns if column not in timed])
    if not (timed and rest.columns and shapes.holds_places(rest)):
        return False
    has_service, has_windows = "service" in timed.values(), {*timed.values()} != {"service"}
    return is_hinted or (has_windows and (has_service or not shapes.holds_times(rest)))


def apply_roles(given: roles.Roles, grids: Sequence[Grid]) -> None:
    """Give each role to the tables that have its heading, or else to the first."""
    headings = [{words.folded(column.heading) for column in grid.columns} for grid in grids]
    for heading, role in given.given.items():
        pairs = zip(grids, headings, strict=True)
        for grid in [grid for grid, own in pairs if words.folded(heading) in own] or grids[:1]:
            roles.Roles({heading: role}).apply(grid)


def read_route(grid: Grid) -> Matrix | Points:
    """Read the places of a route without time windows. Service times do not bear on it."""
    timed = {} if legs.lists_legs(grid) else windows.timed_columns(grid)
    if limits := [column for column, role in timed.items() if role != "service"]:
        raise grid.error(
            f"the column {limits[0].name} has time windows, which a plain TSP lacks; give "
            "--problem tsptw (sc.tsptw in Python), or to solve without, give "
            + roles.ignoring([column.heading for column in limits])
        )
    grid.leave_out(timed, "makes no difference")
    return _read_places(grid)


def read_stops(grid: Grid, *, are_points: bool = False, has_metric: bool = False) -> Stops:
    """Read the places of a route, and take along the columns that have their hours."""
    are_legs = legs.lists_legs(grid)
    lines, columns = grid.lines, {} if are_legs else windows.take_out(grid)
    day = windows.take_day(grid, columns)
    if not grid.columns:
        raise grid.error("this has times, but neither coordinates nor distances")
    places = read_points(grid, has_metric=has_metric) if are_points else _read_places(grid)
    if isinstance(places, Points):
        unit = "" if places.metric == "great-circle" else travel.unit_of_axes(grid)
    elif are_legs:
        length = legs.length_column(grid)
        unit = travel.unit_of_legs(grid, [length], length.heading, has_hours=False)
    else:
        unit = travel.unit_of_legs(grid, grid.columns, corner(grid), has_hours=bool(columns))
    rows = {line: row for row, line in enumerate(lines)}
    timing = _timing(grid, columns, [rows[line] for line in grid.lines], lines)
    return Stops(places, timing, unit, day)


def check_no_legs(grid: Grid) -> None:
    """Refuse a table that has a row for each pair of places, but does not say of what."""
    if legs.lists_legs(grid):
        raise grid.error(
            "this lists pairs of places; if it has their distances, give --problem tsp"
        )


def _read_places(grid: Grid) -> Matrix | Points:
    """Read a table as legs, distances or coordinates, as its headings or else its shape show."""
    if legs.lists_legs(grid):
        return legs.read_legs(grid)
    if looks_like_matrix(grid) or not (has_degrees(grid) or has_axes(grid) or not is_square(grid)):
        return read_matrix(grid, of_distances=True)
    return read_points(grid)


def _timing(
    grid: Grid, columns: dict[str, Column], rows: Sequence[int], lines: list[int]
) -> Timing:
    """Make a table of each column, with these of its rows. `lines` has the line of every row."""

    def picked(column: Column) -> Column:
        return replace(column, cells=[column.cells[row] for row in rows])

    own = [lines[row] for row in rows]
    at = {line: row for row, line in enumerate(grid.lines)}
    names = grid.names and replace(grid.names, cells=[grid.names.cells[at[line]] for line in own])
    return {
        role: replace(grid, columns=[picked(column)], lines=own, names=names)
        for role, column in columns.items()
    }


def _take_as_pairs(grid: Grid) -> None:
    """Take two columns whose headings say nothing for the opening and the closing times."""
    columns = [column for column in grid.columns if not column.is_index]
    free = [c for c in columns if not (c.role or words.heads_names(c.heading))]
    free = [c for c in free if evidence.of_route(c.heading) in (None, "window")]
    if len(free) == len(columns) == 2 and not windows.timed_columns(grid):
        columns[0].role, columns[1].role = "opens", "closes"


def _matched(grid: Grid, labels: Sequence[Any]) -> list[int]:
    """Return the row for each of these places."""
    assert grid.names is not None
    own = [words.folded(text_of(cell)) for cell in grid.names.cells]
    wanted = [words.folded(label) for label in labels]
    if own == wanted:
        return list(range(len(own)))
    rows: dict[str, int] = {}
    for row, name in enumerate(own):
        if name not in wanted:
            raise grid.error_at(row, None, "no place has this row's name")
        if rows.setdefault(name, row) != row or wanted.count(name) > 1:
            raise grid.error_at(row, None, "this name comes twice, so it cannot be matched")
    for label in (label for label, name in zip(labels, wanted, strict=True) if name not in rows):
        raise grid.error(f"no row has the times of {shown(label)}")
    return [rows[name] for name in wanted]
