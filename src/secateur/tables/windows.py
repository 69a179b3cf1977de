"""Finds the columns of a route's table that say when each stop is open, and how long it takes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from secateur.tables import calendar, durations, evidence, numbers, roles, words
from secateur.tables.grid import Column, Grid, shown, text_of
from secateur.tables.numbers import Cell

ROLES = "opens", "closes", "service"

_BLANK = words.set_of("- -- none n/a any anytime inf") | {
    "",
    "\u2013",
    "\u2014",
    "any time",
    "all day",
}
_ABOUT_TIMES = {*words.TIME_UNITS} | words.set_of(
    "t time date datetime at of than the window tw slot timeslot delivery deliver arrival arrive "
    "visit service available availability appointment zeit uhrzeit zeitfenster fenster lieferung "
    "ankunft heure creneau livraison arrivee au plus d de hora horario ventana entrega llegada mas"
)
_STARTS = "start|starts|begin|begins|beginn|debut|inicio"
_HEADINGS = {
    role: re.compile(rf"\b(?:{pattern})\b")
    for role, pattern in {
        "opens": rf"(earliest|fruhest\w*|not before|no earlier)( ({_STARTS}))?|{_STARTS}"
        r"|(open(s|ing)?|ready|geoffnet)( (from|ab|von))?|(?<!not )after|from|release"
        r"|(tw|window) min|readytime|opentime|starttime|ab|von|offnet|offnung|ouverture|tot"
        r"|apertura|abre|desde",
        "closes": rf"(latest|spatest\w*|not after|no later)( ({_STARTS}))?|clos(e|es|ing)|ends?"
        r"|due( by)?|deadline|((open|geoffnet) )?(until|till|to|bis)|by|(?<!not )before"
        r"|(tw|window) max|duedate|duetime|closetime|endtime|ende|schliesst|schliessung"
        r"|fermeture|fin|tard|cierre|cierra|hasta",
        "service": r"(servic(e|ing|io)|dwell|unload(ing)?|stay|on site|(stop|visit) (time|length))"
        r"( duration)?|(stop )?duration|servicetime|(service|stand|entlade)zeit|\w*dauer|duree"
        r"|duracion|tiempo de servicio|temps de service",
    }.items()
}
_UNTIL = re.compile(r" ?[-\u2013\u2014] ?| (?:to|bis|a|\u00e0) ")
_WINDOW = "window"  # the role of a column that has both ends, as in 8:00-12:00


def timed_columns(grid: Grid) -> dict[Column, str]:
    """Return the columns that hold opening, closing or service times, each with its role."""
    places = {words.folded(text_of(cell)) for c in grid.columns[:2] for cell in c.cells[:2000]}
    free = (c for c in grid.columns if c.role or words.folded(c.heading) not in places)
    found = {column: column.role or _role(column) for column in free if not column.is_index}
    return {column: role for column, role in found.items() if role in (*ROLES, _WINDOW) and role}


def take_out(grid: Grid) -> dict[str, Column]:
    """Remove the `timed_columns` from a table, and return the cells for each of the `ROLES`."""
    timed = timed_columns(grid)
    found: dict[str, Column] = {}
    for column, given in timed.items():
        parts = _ends(grid, column) if given == _WINDOW else {given: column}
        for role, part in parts.items():
            if (other := found.setdefault(role, part)) is not part:
                raise grid.error(
                    f"the columns {other.name} and {part.name} could both be for {role}, but a "
                    "stop has one window and one service time; leave one out, as with "
                    f"{roles.ignoring([part.heading])}"
                )
    grid.columns = [column for column in grid.columns if column not in timed]
    return found


def refuse_others(
    grid: Grid, columns: Sequence[Column], role_of: Callable[[Column], str | None]
) -> None:
    """Refuse demands and vehicles, and what seems to be windows or service but was not read."""
    for column in columns:
        if (column.role or role_of(column)) not in (_WINDOW, "service"):
            continue
        filled = (row for row, cell in enumerate(column.cells) if cell not in ("", "-", "0", 0))
        if (row := next(filled, None)) is not None:
            raise grid.error_at(
                row,
                column,
                "this may state time windows or service times; if it holds numbers, times of day "
                f"or dates, give {roles.assigning([column.heading], 'opens')}, or closes or "
                f"service; to solve without, give {roles.ignoring([column.heading])}",
            )
        grid.leave_out([column], "makes no difference")
    roles.refuse_unmodelled(grid, [c for c in columns if c in grid.columns], role_of)


def is_blank(cell: Cell) -> bool:
    """Whether a cell sets no limit."""
    return str(cell).lower() in _BLANK


def is_moment(cell: Cell) -> bool:
    """Whether a cell is a time of day or a date."""
    return calendar.time_of_day(cell) is not None or calendar.is_date(cell)


def _role(column: Column) -> str | None:
    filled = [cell for cell in column.cells[:200] if not is_blank(cell)]
    if not (filled and column.heading):
        return None
    spans = [span for cell in filled if (span := _span(cell))]
    if 2 * len(spans) > len(filled):
        is_headed = evidence.of_route(column.heading) == "window"
        is_headed |= words.says(column.heading, frozenset(_ABOUT_TIMES))
        is_remark = evidence.of_route(column.heading) == "ignore"
        return _WINDOW if is_headed or (is_moment(spans[0][1]) and not is_remark) else None
    heading = " ".join(words.words_of(column.heading))
    for role, pattern in _HEADINGS.items():
        rest, count = pattern.subn("", heading, 1)
        if count and _ABOUT_TIMES.issuperset(rest.split()):
            return role if 2 * sum(map(_is_time, filled)) >= len(filled) else None
    return None


def _is_time(cell: Cell) -> bool:
    return numbers.is_number(cell) or durations.typed(cell) is not None or is_moment(cell)


def _span(cell: Cell) -> tuple[str, str] | None:
    """Split `8:00-12:00` or `120 to 240` into its two ends. Dates need blanks around the dash."""
    text = str(cell)[:80]
    for mark in () if numbers.is_number(cell) else _UNTIL.finditer(text):
        ends = text[: mark.start()], text[mark.end() :]
        are_short = all(numbers.is_number(e) or calendar.time_of_day(e) is not None for e in ends)
        if are_short or (len(mark[0]) > 2 and all(map(calendar.is_date, ends))):
            return ends
    return None


def _ends(grid: Grid, column: Column) -> dict[str, Column]:
    spans = [("", "") if is_blank(cell) else _span(cell) for cell in column.cells]
    if None in spans:
        row = spans.index(None)
        cause = f"{shown(column.cells[row])} is not one window, like 8:00-12:00"
        raise grid.error_at(row, column, cause)
    halves = zip(*filter(None, spans), strict=True)
    return {role: replace(column, cells=[*own]) for role, own in zip(ROLES, halves, strict=False)}
