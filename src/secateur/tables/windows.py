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
_ONE_END = re.compile(
    r"(?i)(?:(after|from|not before|ab|nach|apr[e\u00e8]s|d[e\u00e8]s|desde)"
    r"|before|by|until|till|not after|bis|vor|avant|hasta|antes de) (.+)"
)
_HALF_DAY = re.compile(r"(?i)(\d\d?)((?:[:.]\d\d)?) ?(?:([ap])\.?m\.?)?")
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


def take_day(grid: Grid, timed: dict[str, Column]) -> str:
    """Remove a column that has the one date of all times of day, and return that date."""
    cells = [cell for role in timed.keys() - {"service"} for cell in timed[role].cells]
    for column in filter(_is_one_date, grid.columns):
        if any(map(is_moment, cells)) and not any(map(calendar.is_date, cells)):
            grid.leave_out([column], "makes no difference")
            return str(next(filter(None, column.cells)))
    return ""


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
        return (
            _WINDOW
            if is_headed or (is_moment(spans[0][1] or spans[0][0]) and not is_remark)
            else None
        )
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
    if (found := _ONE_END.fullmatch(text)) and _is_time(found[2]):
        return (found[2], "") if found[1] else ("", found[2])
    for mark in () if numbers.is_number(cell) else _UNTIL.finditer(text):
        ends = _completed(text[: mark.start()], text[mark.end() :])
        are_short = all(_is_time(end) and not calendar.is_date(end) for end in ends)
        if are_short or (len(mark[0]) > 2 and all(map(calendar.is_date, ends))):
            return ends
    return None


def _completed(first: str, last: str) -> tuple[str, str]:
    """Give both ends what only one of them says, as in `9-11am`, `9-11 Uhr` or `30-90 min`."""
    one, other = _HALF_DAY.fullmatch(first), _HALF_DAY.fullmatch(last)
    if one and other and bool(one[3]) != bool(other[3]):
        bare, half = (other, one[3].lower()) if one[3] else (one, other[3].lower())
        start, end = ((int(each[1]) % 12, each[2][1:] or "00") for each in (one, other))
        half = half if start < end else "a" if half == "p" else "p"
        is_of_24 = bare[1].startswith("0") or int(bare[1]) > 12
        full = f"{bare[1]}:{bare[2][1:] or '00'}" + f" {half}m" * (not is_of_24)
        return (first, full) if one[3] else (full, last)
    if numbers.is_number(first) and not numbers.is_number(last):
        if calendar.time_of_day(last) is not None:
            return (first.replace(".", ":") if "." in first else f"{first}:00"), last
        if unit := re.fullmatch(r"[\d.,]+( ?[a-zA-Z]+)", last):
            return first + unit[1], last
    return first, last


def _is_one_date(column: Column) -> bool:
    dates = {*column.cells} - {""}
    is_bare = words.says(column.heading, words.set_of("date day delivery datum tag jour fecha dia"))
    return is_bare and not column.role and len(dates) == 1 and calendar.is_date(dates.pop())


def _ends(grid: Grid, column: Column) -> dict[str, Column]:
    spans = [("", "") if is_blank(cell) else _span(cell) for cell in column.cells]
    if None in spans:
        row = spans.index(None)
        cause = f"{shown(column.cells[row])} is not one window, like 8:00-12:00"
        raise grid.error_at(row, column, cause)
    halves = zip(*filter(None, spans), strict=True)
    return {role: replace(column, cells=[*own]) for role, own in zip(ROLES, halves, strict=False)}
