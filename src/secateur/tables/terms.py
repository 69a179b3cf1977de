"""Reads the terms of a shop's jobs: their release and due times, weights and quantities."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from secateur.common.errors import InputError
from secateur.tables import (
    calendar,
    contents,
    durations,
    evidence,
    machines,
    numbers,
    roles,
    totals,
    words,
)
from secateur.tables.calendar import Begin
from secateur.tables.frames import list_grid
from secateur.tables.grid import Column, Grid, Guess, shown, text_of
from secateur.tables.numbers import Cell
from secateur.tables.scale import Scale, stated_units

Terms = dict[str, Column]
"""The column of each role in `roles.OF_JOBS` that a table has."""

_NOUNS = {
    "release": "release times",
    "due": "due times",
    "weight": "weights",
    "quantity": "quantities",
}
_SYMBOLS = {"p": "machine", "r": "release", "d": "due", "w": "weight"}  # as in textbooks
_NONE = words.MISSING - {"?", "tbd"} | {""}
_CLOCK = re.compile(r"(\d{1,6})(?::\d\d){1,2}(?:\.\d+)?|(\d\d?) ?h ?\d\d", re.IGNORECASE)
_WITHOUT_COLON = re.compile(r"(\d\d?)[0-5]\d|(\d\d?)[.,][0-5]\d?", re.ASCII)
_EARLY = 6  # o'clock, before which few jobs are due
_COUNTED_IN = re.compile(r"(?i)^[$€£] ?|(?<=\d) ?([$€£x]|pcs?|pieces?|ea|units?|stk|stück)\.?$")


def take_terms(grid: Grid, objective: str | None) -> Terms:
    """Take the columns of terms out of a table. Refuse one that may be a term, or is unmodelled."""
    found: Terms = {}
    symbols = _symbols(grid)
    for column in list(grid.columns):
        column.role = column.role or symbols.get(column)
        role = column.role or _evident_role(grid, column)
        if role not in roles.OF_JOBS:
            continue
        if role != "weight" and roles.first_that_matters(grid, column, role) is None:
            grid.leave_out([column], "makes no difference")
        elif role == "quantity" and not column.role:
            raise _doubt(grid, column, role)
        elif role not in found:
            found[role] = column
        elif not _join(grid, found[role], column):
            raise grid.error(
                f"the columns {found[role].name} and {column.name} could both hold the "
                f"{_NOUNS[role]}; leave one out, as with {roles.ignoring([column.heading])}"
            )
    is_weighted = objective != "makespan" and (objective is not None or "due" in found)
    if "weight" in found and not (is_weighted or found["weight"].role):
        grid.leave_out([found.pop("weight")], "makes no difference")
    grid.columns = [column for column in grid.columns if column not in found.values()]
    for column in grid.columns:
        role = None if column.role else machines.unmodelled_role(column)
        if role in ("release", "due", "date"):
            if roles.first_that_matters(grid, column, role) is not None:
                raise _doubt(grid, column, role)
        elif is_weighted and "weight" not in found and evidence.heads_priorities(column.heading):
            option = roles.assigning([column.heading], "weight")
            remark = f"{column.name} does not weigh the jobs unless you give {option}"
            grid.remarks += [Guess(remark)] * (not column.role and not column.is_text)
    roles.refuse_unmodelled(grid, grid.columns, machines.unmodelled_role)
    return found


def is_term(column: Column) -> bool:
    """Whether the user or the heading says that a column, or a turned row, holds a term."""
    role = column.role or evidence.of_job(column.heading)
    return role in roles.OF_JOBS or (not column.role and words.heads_quantities(column.heading))


def units_of(grid: Grid, terms: Terms, begin: Begin | None) -> dict[str, str]:
    """Return the units of release and due times, each with a column's name. Refuse bad cells."""
    found: dict[str, str] = {}
    is_summary = (
        [*map(totals.is_summary, grid.names.cells)] if grid.names else [False] * len(grid.lines)
    )
    for column in (
        _without(terms[role], is_summary, "") for role in ("release", "due") if role in terms
    ):
        if begin is None:
            _check_no_moments(grid, column)
        if any(map(numbers.is_number, column.cells)) and not calendar.holds_day_numbers(column):
            period = evidence.period_of(column.heading)
            found |= {period: column.name} if period else stated_units(grid, [column])
        elif durations.has_typed(column):
            found["minutes"] = column.name
    return found


def read_terms(
    grid: Grid, terms: Terms, scale: Scale, begin: Begin | None
) -> Mapping[str, list[Any]]:
    """Return the values of each term, for the rows of `grid`."""
    found: dict[str, list[Any]] = {}
    for role, column in terms.items():
        if role in ("release", "due"):
            found[role] = _moments(grid, column, role, scale, begin)
        else:
            cells = [_COUNTED_IN.sub("", c) if isinstance(c, str) else c for c in column.cells]
            values = grid.numbers([replace(column, cells=cells)])
            grid.check_not_negative(values, [column])
            found[role] = values[:, 0].tolist()
        grid.remarks.append(f"{_NOUNS[role]} from {column.name}")
    return found


def given_moments(
    name: str, values: Any, role: str, scale: Scale, begin: Begin | None
) -> tuple[list[Any], list[str]]:
    """Read a list of release or due times like a column, and return its remarks too."""
    grid = list_grid(name, values)
    (column,) = grid.columns
    if not all(cell == "" or numbers.is_number(cell) for cell in column.cells):
        scale = scale._replace(is_minutes=scale.is_minutes or not scale.plain)
    if begin is None:
        _check_no_moments(grid, column)
    return _moments(grid, column, role, scale, begin), grid.remarks


def _symbols(grid: Grid) -> dict[Column, str]:
    """Recognise headings like `p_j, r_j, d_j, w_j`."""
    plain = (c for c in grid.columns if not (c.is_text or words.heads_names(c.heading)))
    found = {c: re.fullmatch(r"(p)[\W_]?\w{0,3}|([rdw])[\W_]?[ij]?", c.heading) for c in plain}
    letters = {column: match[1] or match[2] for column, match in found.items() if match}
    if len(letters) < sum(not c.is_index for c in found) or not {"p"} < {*letters.values()}:
        return {}
    return {column: _SYMBOLS[letter] for column, letter in letters.items()}


def _evident_role(grid: Grid, column: Column) -> str | None:
    if column.is_index:
        return None
    role, hinted = evidence.of_job(column.heading), machines.unmodelled_role(column)
    if role == "weight":
        shows = {unit for own in grid.sheet.units.values() for unit in own.get(column.place, ())}
        is_mass = any(words.says(unit, words.MASS) for unit in shows)
        is_mass |= column.mostly(lambda text: words.mentions(text, words.MASS))
        return None if is_mass or column.is_text else role
    if role and column.is_text and not hinted:  # Done by may head people's names
        return role if column.place > 0 and any(map(numbers.has_digit, column.cells)) else None
    if not role and hinted == "due" and evidence.names_delivery(column.heading):
        return hinted if contents.holds_dates(column) else None
    return role or (hinted if hinted == "quantity" else None)


def _join(grid: Grid, dates: Column, hours: Column) -> bool:
    """Add a column of times of day to the column of dates before it, if they are such."""
    pairs = [(a, b) for a, b in zip(dates.cells, hours.cells, strict=True) if b != ""]
    if not all(calendar.is_date(a) and calendar.time_of_day(b) is not None for a, b in pairs):
        return False
    days = (re.sub(r"[ T]00:00(:00)?$", "", text_of(cell)) for cell in dates.cells)
    dates.cells = [f"{day} {hour}".strip() for day, hour in zip(days, hours.cells, strict=True)]
    grid.columns.remove(hours)
    grid.remarks.append(f"{hours.name} has the times of day for {dates.name}")
    return True


def _doubt(grid: Grid, column: Column, role: str) -> InputError:
    heading = [column.heading]
    if role == "quantity":
        cause = (
            f"{column.name} holds quantities; if the times are for one piece, give "
            f"{roles.assigning(heading, role)}, and if they are for the whole job,"
        )
    else:
        first, other = ("release", "due") if role == "release" else ("due", "release")
        noun = _NOUNS.get(role, "dates of delivery or of release")
        cause = (
            f"{column.name} may hold {noun}; if so, give {roles.assigning(heading, first)} or "
            f"={other}; to solve without, give"
        )
    return grid.error(f"{cause} {roles.ignoring(heading)}")


def _refusal(grid: Grid, row: int, column: Column, cause: str) -> InputError:
    advice = f"to solve without, give {roles.ignoring([column.heading])}"
    return grid.error_at(row, column, f"{shown(column.cells[row])} {cause}; {advice}")


def _hours(column: Column) -> list[int]:
    """Return the hours of the cells that are written like 8:30."""
    found = (_CLOCK.fullmatch(cell) for cell in column.cells if isinstance(cell, str))
    return [int(match[1] or match[2]) for match in found if match]


def _check_no_moments(grid: Grid, column: Column) -> None:
    """Refuse dates and times of day, which mean nothing unless it is known when work begins."""
    hours = _hours(column)
    are_durations = not hours or min(hours) == 0 or not _EARLY <= max(hours) <= 24
    are_days = calendar.holds_day_numbers(column)
    for row, cell in enumerate(column.cells):
        if calendar.is_date(cell) or (
            are_days and numbers.is_number(cell) and numbers.whole(cell) != 0
        ):
            what = "a date as a spreadsheet counts them" if are_days else "a date"
            raise _refusal(
                grid, row, column, f"is {what}; say when work begins, as in {calendar.BEGIN}"
            )
        if calendar.time_of_day(cell) is not None and (
            not are_durations or durations.typed(cell) is None
        ):
            cause = (
                "may be a time of day; say when work begins, as in --begin 8:00 (begin= in "
                "Python), or give --begin 0:00 if it counts from the start"
            )
            raise _refusal(grid, row, column, cause)


def _moments(grid: Grid, column: Column, role: str, scale: Scale, begin: Begin | None) -> list[Any]:
    """Read release or due times as the time since work begins. No due time is None."""
    is_due = role == "due"
    is_none = [
        str(cell).lower() in _NONE or (_is_never(cell) if is_due else numbers.whole(cell) == 0)
        for cell in column.cells
    ]
    column = _without(column, is_none, "")
    _check_no_bare_hours(grid, column, begin)
    found: list[Any] = [None] * len(is_none)
    if begin is not None and max(_hours(column), default=0) <= 24:
        found = calendar.since(begin, grid, column, is_deadline=is_due)
    is_dated = [each is not None for each in found]
    is_done = [a or b for a, b in zip(is_none, is_dated, strict=True)]
    if not all(is_done):
        for row in (row for row, done in enumerate(is_done) if not done):
            _check_span(grid, row, column, scale, is_among_dates=any(is_dated))
        spans = _spans(grid, _without(column, is_done, 0), scale, is_due=is_due)
        found = [old if done else new for old, new, done in zip(found, spans, is_done, strict=True)]
        if begin is not None or _hours(column):
            grid.remarks.append(Guess(f"{column.name} counts from when work begins"))
    if is_due:
        return found
    for cell, minutes in zip(column.cells, found, strict=True):
        if (minutes or 0) < 0 and calendar.time_of_day(cell) is not None:
            grid.remarks.append(Guess(f"{shown(cell)} in {column.name} is before work begins"))
            break
    return [max(each or 0, 0) for each in found]


def _is_never(cell: Cell) -> bool:
    """Whether a cell is the last date of a calendar, which programs write for no date."""
    return calendar.is_date(cell) and bool(re.search(r"\b[29]999\b", str(cell)))


def _check_no_bare_hours(grid: Grid, column: Column, begin: Begin | None) -> None:
    """Refuse plain numbers that may all be times of day, as 0930 and 9.30 are after 8:00."""
    texts = {row: text_of(cell) for row, cell in enumerate(column.cells) if cell != ""}
    found = [_WITHOUT_COLON.fullmatch(text) for text in texts.values()]
    hours = [int(match[1] or match[2]) for match in found if match]
    if not hours or len(hours) < len(texts) or max(hours) > 24 or durations.unit_of(column):
        return
    is_in_the_day = begin is not None and min(hours) >= max(begin.moment.hour, 1)
    if is_in_the_day or any(re.fullmatch(r"0[1-9]\d\d", text) for text in texts.values()):
        cause = (
            "may be a time of day; write it like 9:30 and give --begin, or if it counts from the "
            "start, put its unit in the heading"
        )
        raise _refusal(grid, next(iter(texts)), column, cause)


def _without(column: Column, is_gone: Collection[bool], blank: Cell) -> Column:
    pairs = zip(column.cells, is_gone, strict=True)
    return replace(column, cells=[blank if gone else cell for cell, gone in pairs])


def _check_span(
    grid: Grid, row: int, column: Column, scale: Scale, *, is_among_dates: bool
) -> None:
    """Refuse a cell that is no date, unless it is a span of time whose unit is clear."""
    cell = column.cells[row]
    if durations.typed(cell) is not None:
        return
    if isinstance(cell, str) and (period := evidence.period_of(cell)):
        cause = f"counts in {period}, whose working hours are not known; write hours or a date"
    elif not numbers.is_number(cell):
        cause = "is no number, duration, date or time of day; correct it, or leave it blank"
    elif is_among_dates:
        cause = "is a plain number among dates or times of day; write it as they are"
    elif not (scale.is_evident or stated_units(grid, [replace(column, cells=[])])):
        cause = "has no unit, unlike the times; put (min) or (h) in its heading"
    else:
        return
    raise _refusal(grid, row, column, cause)


def _spans(grid: Grid, column: Column, scale: Scale, *, is_due: bool) -> list[Any]:
    if not (scale.is_minutes or scale.plain == "minutes"):
        values = grid.numbers([column])
    else:
        values = durations.in_minutes(grid, [column], bare=scale.plain or "minutes")
        is_bare = any(numbers.is_number(cell) and cell != 0 for cell in column.cells)
        if is_bare and not (scale.plain or durations.unit_of(column)):
            grid.remarks.append(Guess(f"the numbers in {column.name} are taken for minutes"))
    if not is_due:
        grid.check_not_negative(values, [column])
    return list(values[:, 0].tolist())
