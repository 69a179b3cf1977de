"""Reads the opening, closing and service times of a route's stops, in one unit."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from secateur.common.errors import InputError
from secateur.tables import calendar, durations, numbers
from secateur.tables.calendar import Begin
from secateur.tables.grid import NO_LINE, Column, Grid, Guess, Sheet, shown, text_of
from secateur.tables.numbers import Cell
from secateur.tables.windows import is_blank, is_moment

Timing = Mapping[str, Grid | np.ndarray]
"""For any of `opens`, `closes` and `service`: a table of one column, or an entry for each stop."""

_ENDS = "opens", "closes"
_HOURS_OF_A_DAY, _HOURS_OF_A_WEEK = 24, 168
_CLOCK_WITHOUT_COLON = re.compile(r"\d\d?\.[0-5]\d|[0-2]\d[0-5]\d")
_FULL_HOUR = re.compile(r"^([01]?\d|2[0-4])[hH](?=$| \+)")
_TELLTALE = re.compile(r"\d+\.[1-5]0|0\d{3}")  # as nobody writes a plain number


class Hours(NamedTuple):
    """When each stop is open, and how long its service takes."""

    windows: np.ndarray
    """[stop]: when it opens and closes, each None if there is no limit."""
    service: np.ndarray
    unit: str
    """That of all times, such as `minutes`, if it is known."""
    begin: Begin | None
    """The moment from which they count, if they go by the clock."""
    account: list[str]


def read_hours(timing: Timing, count: int, depot: int, begin: Any) -> Hours:
    """Read the times of `count` stops. By default, a clock starts when the depot opens."""
    if begin is None and all(map(_is_plain, timing.values())):
        return _hours(timing, count, "", None, [])
    grids = {role: _as_grid(role, each) for role, each in timing.items()}
    ends = {role: grids[role] for role in _ENDS if role in grids}
    by_clock = _go_by_clock([cell for grid in ends.values() for cell in _filled(grid)])
    if by_clock:
        ends = {role: _with_full_hours(grid) for role, grid in ends.items()}
        grids |= ends
    if begin is not None or by_clock:
        begin = _opening(ends, depot) if begin is None else Begin.of(begin)
        unit, is_mixed = "minutes", True
    else:
        _check_not_by_clock(ends)
        named = {durations.unit_of(grid.columns[0]) for grid in grids.values()} - {""}
        is_mixed = len(named) > 1 or any(map(_shows_units, grids.values()))
        unit = "minutes" if is_mixed else next(iter(named), "")
        _check_not_hours(ends, unit)

    found, account = {}, [f"work begins at {begin.show(0)}"] if begin else []
    for role, grid in grids.items():
        if role in ends and begin and (by_clock or calendar.holds_day_numbers(grid.columns[0])):
            found[role] = _since(begin, grid, is_deadline=role == "closes")
        else:
            found[role] = _amounts(grid, is_mixed)
            (column,) = grid.columns
            if unit and _is_bare(grid):
                grid.remarks.append(Guess(f"{column.name} counts in {unit}"))
            if role == "service" and None in np.delete(found[role], depot):
                grid.remarks.append(Guess(f"a stop without a time in {column.name} takes none"))
        account += [remark for remark in grid.remarks if remark not in account]
    hours = _hours(found, count, unit, begin, account)
    if begin and "opens" in ends:
        _check_day_of_opening(ends["opens"], hours.windows, begin, depot)
    return hours


def _hours(
    found: Mapping[str, Any], count: int, unit: str, begin: Begin | None, account: list[str]
) -> Hours:
    windows = np.column_stack([found.get(role, np.full(count, None)) for role in _ENDS])
    service = np.array(
        [0 if each is None else each for each in found.get("service", [0] * count)], object
    )
    return Hours(windows, service, unit, begin, account)


def _is_plain(source: Grid | np.ndarray) -> bool:
    return not isinstance(source, Grid) and all(isinstance(each, Number | None) for each in source)


def _as_grid(role: str, source: Grid | np.ndarray) -> Grid:
    if isinstance(source, Grid):
        return replace(source, remarks=[])
    sheet = Sheet("service" if role == "service" else "windows", [], "row", has_point=True)
    return Grid(sheet, [Column(0, role, [*map(_cell, source)])], [*range(len(source))], NO_LINE)


def _cell(entry: Any) -> Cell:
    if entry is None or entry != entry or entry in (math.inf, -math.inf):
        return ""
    return float(entry) if isinstance(entry, Fraction) else str(entry).strip()


def _filled(grid: Grid) -> list[Cell]:
    return [cell for cell in grid.columns[0].cells if not is_blank(cell)]


def _shows_units(grid: Grid) -> bool:
    """Whether any cell has a unit of its own, in its text or its format."""
    (column,) = grid.columns
    formats = (grid.sheet.units.get(line, {}) for line in grid.lines)
    return durations.has_typed(column) or any(column.place in units for units in formats)


def _is_bare(grid: Grid) -> bool:
    """Whether a column has amounts for which neither it nor its heading gives a unit."""
    has_amounts = any(numbers.whole(cell) != 0 for cell in _filled(grid))
    return has_amounts and not (durations.unit_of(grid.columns[0]) or _shows_units(grid))


def _amounts(grid: Grid, in_minutes: bool) -> np.ndarray:
    """Parse a column of numbers or durations, with None for its blanks."""
    blanks = [is_blank(cell) for cell in grid.columns[0].cells]
    cells = [
        0 if blank else cell for blank, cell in zip(blanks, grid.columns[0].cells, strict=True)
    ]
    columns = [replace(grid.columns[0], cells=cells)]
    if in_minutes:
        amounts = durations.in_minutes(grid, columns, bare="minutes" * _is_bare(grid))
    else:
        amounts = grid.numbers(columns)
    grid.check_not_negative(amounts, columns)
    return np.where(blanks, None, amounts[:, 0].astype(object))  # type: ignore[call-overload,no-any-return]


def _go_by_clock(cells: list[Cell]) -> bool:
    """Whether there are moments, or only hours like 9h and 17h. Durations would start from 0h."""
    hours = [_FULL_HOUR.match(str(cell)) for cell in cells]
    return any(map(is_moment, cells)) or (bool(hours) and all(h and int(h[1]) for h in hours))


def _with_full_hours(grid: Grid) -> Grid:
    """Write 11h as 11:00."""
    (column,) = grid.columns
    cells = [_FULL_HOUR.sub(r"\1:00", c) if isinstance(c, str) else c for c in column.cells]
    return replace(grid, columns=[replace(column, cells=cells)])


def _opening(ends: Mapping[str, Grid], depot: int) -> Begin:
    """Return when the depot opens."""
    grid = ends.get("opens") or ends["closes"]
    try:
        return Begin.of(grid.columns[0].cells[depot] if "opens" in ends else "")
    except InputError:
        cause = (
            "the windows go by the clock, so work begins when the depot opens; write that here, "
            f"like 08:00 or 2027-01-04 08:00, or give {calendar.BEGIN}"
        )
        raise grid.error_at(depot, grid.columns[0] if "opens" in ends else None, cause) from None


def _since(begin: Begin, grid: Grid, *, is_deadline: bool) -> np.ndarray:
    """Return the minutes from `begin` to each cell. A place may have opened long before."""
    (column,), passed = grid.columns, begin.minute_of_day
    midnight = replace(begin, moment=begin.moment - dt.timedelta(minutes=float(passed)))
    found = np.full(len(grid.lines), None)
    for row, minutes in enumerate(calendar.since(midnight, grid, column, is_deadline=is_deadline)):
        cell = column.cells[row]
        if minutes is not None:
            found[row] = minutes - passed
        elif not is_blank(cell):
            cause = "is no time of day or date, unlike other windows; write it like 08:30"
            raise grid.error_at(row, column, f"{shown(cell)} {cause}")
        if is_deadline and calendar.time_of_day(cell) is not None and found[row] < 0:
            cause = f"is before work begins; for the next day write {shown(cell)} +1, or the date"
            raise grid.error_at(row, column, f"{shown(cell)} {cause}")
    return found


def _check_day_of_opening(grid: Grid, windows: np.ndarray, begin: Begin, depot: int) -> None:
    """Refuse an opening time before work begins that may be meant for the next day."""
    (column,), midnight, last = grid.columns, calendar.DAY - begin.minute_of_day, windows[depot, 1]
    for row, (cell, (opens, closes)) in enumerate(zip(column.cells, windows, strict=True)):
        if calendar.time_of_day(cell) is None or opens >= 0:
            continue
        next_day = opens + calendar.DAY
        is_near = next_day < -opens or (last is not None and next_day < last)
        if is_near and (closes is None or closes > max(midnight, next_day)):
            advice = f"for the next day write {shown(cell)} +1, or if it is open by then, nothing"
            raise grid.error_at(row, column, f"{shown(cell)} is before work begins; {advice}")


def _check_not_by_clock(ends: Mapping[str, Grid]) -> None:
    """Refuse plain numbers that stand for times of day or dates, as 8.30 and 0830 do."""
    texts = [text_of(cell) for grid in ends.values() for cell in _filled(grid)]
    days = [
        float(text.replace(",", ".")) for text in texts if re.fullmatch(r"\d{5}([.,]\d+)?", text)
    ]
    are_serials = len(days) == len(texts) > 0 and 40_000 < min(days) <= max(days) < min(days) + 31
    are_clock_times = all(map(_CLOCK_WITHOUT_COLON.fullmatch, texts))
    for grid in ends.values():
        (column,) = grid.columns
        for row, cell in enumerate(column.cells):
            if are_serials and not is_blank(cell):
                cause = f"may be a date as a spreadsheet counts them; if so, give {calendar.BEGIN}"
            elif are_clock_times and _TELLTALE.fullmatch(str(cell)):
                cause = "may be a time of day; write it like 08:30, or as a number without that 0"
            else:
                continue
            raise grid.error_at(row, column, f"{shown(cell)} {cause}")


def _check_not_hours(ends: Mapping[str, Grid], unit: str) -> None:
    """Refuse windows like 8 to 17 beside service times in minutes, or 480 to 1020 beside hours."""
    grid = ends.get("closes")
    if grid and unit in ("minutes", "hours") and _is_bare(grid):
        latest = max(each for each in _amounts(grid, in_minutes=False) if each is not None)
        if latest <= _HOURS_OF_A_DAY if unit == "minutes" else latest > _HOURS_OF_A_WEEK:
            raise grid.error(
                f"the column {grid.columns[0].name} may be in hours or in minutes; write times of "
                "day like 08:00, or put (h) or (min) in the headings of the windows"
            )
