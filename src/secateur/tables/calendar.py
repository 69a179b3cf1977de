"""Reads dates and times of day as the minutes since work begins, and writes them back.

Time runs on without a break: there are no nights, no weekends and no change to summer time.
"""

import contextlib
import datetime as dt
import functools
import itertools
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from secateur.common.errors import InputError
from secateur.tables import durations, numbers, words
from secateur.tables.grid import Column, Grid, Guess, shown, text_of
from secateur.tables.numbers import Cell

DAY = 1440  # minutes
_ANY_DAY = dt.date(2000, 1, 1)
_SERIAL_ZERO, SERIALS = dt.datetime(1899, 12, 30), (40_000, 55_000)  # 2009 to 2050
_HOUR = re.compile(
    r"(\d\d?)(?:[:.h] ?([0-5]\d)(?::([0-5]\d))?)? ?(?:([ap])\.?m\.?|uhr|h)?(?: \+(\d{1,4}))?", re.I
)
_UNLIKE = dt.datetime(2000, 1, 1, 0), dt.datetime(2004, 3, 3, 1)  # to tell what a text leaves out
_BLANK = words.MISSING | {""}
BEGIN = '--begin "2027-01-04 08:00" (begin= in Python)'


class _Written(NamedTuple):
    moment: dt.datetime
    has_hour: bool
    has_year: bool = True


class Moment(str):
    """A date and a time, or a time of day, as a cell of a report."""

    def is_written_as(self, text: str) -> bool:
        """Whether a text means the same, as after a spreadsheet has saved it in its own form."""
        if (minutes := time_of_day(self)) is not None:
            return minutes == time_of_day(text)
        own = _written(self, day_first=False)
        others = (each.moment for first in (True, False) if (each := _written(text, first)))
        return text == self or (own is not None and own.moment in others)


@dataclass(frozen=True)
class Begin:
    """The moment from which minutes count. It may be a time of day with no date."""

    moment: dt.datetime
    has_date: bool = True

    @classmethod
    def of(cls, given: Any) -> "Begin":
        """Take a text, a `datetime`, a `date` or a `time`."""
        if isinstance(given, Begin):
            return given
        text = str(given).strip()
        if (minutes := time_of_day(text)) is not None and minutes < DAY:
            return cls(dt.datetime.combine(_ANY_DAY, dt.time()) + _span(minutes), has_date=False)
        readings = {_written(text, day_first) for day_first in (True, False)} - {None}
        if len(readings) != 1 or not (only := readings.pop()) or not only.has_year:
            raise InputError(
                f"begin must be like 2027-01-04 08:00, or like 08:00, not {text!r:.40}"
            )
        return cls(only.moment)

    @property
    def minute_of_day(self) -> Fraction:
        return _minutes(self.moment - self.moment.replace(hour=0, minute=0, second=0))

    def show(self, minutes: Any) -> Moment:
        """Write the moment so many minutes on, to the second. With no date, `+1` is a day later."""
        try:
            moment = self.moment + dt.timedelta(seconds=round(60 * Fraction(minutes)))
        except OverflowError:
            raise InputError(
                f"{minutes} minutes after {self.show(0)} is beyond the calendar"
            ) from None
        hour = moment.strftime("%H:%M:%S" if moment.second else "%H:%M")
        if self.has_date:
            return Moment(f"{moment.date()} {hour}")
        days = (moment.date() - _ANY_DAY).days
        return Moment(f"{hour} {days:+}" if days else hour)


def time_of_day(cell: Cell) -> Fraction | None:
    """Return the minutes since midnight of `8:30`, `8h30`, `2 pm` or `24:00`, or else None."""
    found = _HOUR.fullmatch(cell[:30]) if isinstance(cell, str) else None
    if not found or numbers.is_number(cell):
        return None
    hours, minutes, seconds, days = (int(found[at] or 0) for at in (1, 2, 3, 5))
    if re.fullmatch(r"[\d.]+ ?[hH]", found[0]):  # 2 h is a duration
        return None
    if half := found[4]:
        hours = hours % 12 + 12 * (half in "pP") if 1 <= hours <= 12 else 99
    total = 60 * hours + minutes + Fraction(seconds, 60)
    return total + DAY * days if total <= DAY else None


def is_date(cell: Cell) -> bool:
    """Whether a cell is a date, with or without a time."""
    return isinstance(cell, str) and any(_written(cell, first) for first in (True, False))


def holds_day_numbers(column: Column) -> bool:
    """Whether the numbers in a column are dates: a spreadsheet's serial ones, or like 20270104."""
    plain = [cell for cell in column.cells if numbers.is_number(cell) and numbers.whole(cell) != 0]
    is_span = durations.unit_of(column) in durations.MINUTES
    return bool(plain) and not is_span and all(map(_numbered_day, plain))


def since(begin: Begin, grid: Grid, column: Column, *, is_deadline: bool) -> list[Fraction | None]:
    """Return the minutes from `begin` to each cell, or None for one that is no date or time of day.

    A date alone stands for the start of its day, or in a deadline for the end. A time alone is on
    the day of `begin`. A spreadsheet's serial numbers are dates if the column has no other numbers.
    """
    dates = _dates(grid, column)
    is_timed = any(each.moment.time() != dt.time() for each in dates.values())
    found: list[Fraction | None] = []
    for row, cell in enumerate(column.cells):
        if (date := dates.get(cell)) is None:
            found.append(_on_first_day(begin, grid, row, column, is_deadline))
            continue
        if not begin.has_date:
            raise grid.error_at(row, column, f"is a date, so begin needs one too, as in {BEGIN}")
        if (date.moment.tzinfo is None) != (begin.moment.tzinfo is None):
            raise grid.error_at(
                row, column, "give a time zone to both this and begin, or to neither"
            )
        if is_deadline and is_timed and not date.has_hour and grid.sheet.title:
            cause = "is midnight or a date alone, which a workbook stores alike; add 0:01 or 23:59"
            raise grid.error_at(row, column, cause)
        minutes = _minutes(_nearest(date, begin.moment) - begin.moment)
        is_whole_day = is_deadline and not (date.has_hour and is_timed)
        found.append(minutes + DAY * is_whole_day)
        remark = Guess(f"a date in {column.name} counts to the end of that day")
        grid.remarks += [remark] * (is_whole_day and remark not in grid.remarks)
    return found


def _on_first_day(
    begin: Begin, grid: Grid, row: int, column: Column, is_deadline: bool
) -> Fraction | None:
    if (minutes := time_of_day(column.cells[row])) is None:
        return None
    minutes -= begin.minute_of_day
    if minutes < (0 if is_deadline else -DAY // 2):
        text = shown(column.cells[row])
        cause = f"{text} is before work begins; for the next day write {text} +1, or give the date"
        raise grid.error_at(row, column, cause)
    return minutes


def _dates(grid: Grid, column: Column) -> dict[Cell, _Written]:
    """Read a column's dates. The day or the month comes first, whichever suits the table."""
    filled = [cell for cell in dict.fromkeys(column.cells) if str(cell).lower() not in _BLANK]
    days = map(_numbered_day, filled if holds_day_numbers(column) else ())
    pairs = zip(filled, days, strict=False)
    numbered = {cell: _Written(day, day.time() != dt.time()) for cell, day in pairs if day}
    texts = [cell for cell in filled if isinstance(cell, str) and is_date(cell)]
    readings = [{text: _written(text, first) for text in texts} for first in (True, False)]
    whole = [each for each in readings if all(each.values())]
    if len(whole) == 2 and whole[0] != whole[1]:
        others = {c for own in grid.columns for c in own.cells if isinstance(c, str) and is_date(c)}
        fits = (all(_written(text, first) for text in others) for first in (True, False))
        whole = [*itertools.compress(whole, fits)]
    if len(whole) == 1 or (whole and whole[0] == whole[1]):
        return numbered | {text: date for text, date in whole[0].items() if date}
    odd = next(text for text in texts if readings[0][text] != readings[1][text])
    cause = f"{shown(odd)} may have the day or the month first; write dates like 2027-01-31"
    raise grid.error_at(column.cells.index(odd), column, cause)


@functools.lru_cache(1 << 12)
def _written(text: str, day_first: bool) -> _Written | None:
    """Read a date, if it can have the day and the month in that order."""
    from dateutil import parser

    if len(text) > 60 or numbers.is_number(text) or time_of_day(text) is not None:
        return None
    pair = re.search(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)(?!\d)", text)
    day_first = bool(pair and (day_first or pair[2] == "."))
    if pair and int(pair[3 if day_first else 1]) > 12:
        return None
    try:
        one, other = (
            parser.parse(text, dayfirst=day_first, default=each, tzinfos=_offset)
            for each in _UNLIKE
        )
    except (ValueError, OverflowError):
        return None
    if (one.month, one.day) != (other.month, other.day):
        return None
    return _Written(one, one.hour == other.hour, one.year == other.year)


def _offset(name: str | None, seconds: int | None) -> Any:
    """Accept a time zone only with its offset, since a name like CST stands for several."""
    if name and seconds is None:
        raise ValueError(name)
    return seconds


def _nearest(date: _Written, near: dt.datetime) -> dt.datetime:
    """Give a date without a year the one that brings it nearest."""
    if date.has_year:
        return date.moment
    from dateutil.relativedelta import relativedelta

    years: list[dt.datetime] = [date.moment + relativedelta(year=near.year + k) for k in (-1, 0, 1)]
    return min(years, key=lambda moment: abs(moment - near))


def _numbered_day(cell: Cell) -> dt.datetime | None:
    text = text_of(cell).replace(",", ".")
    if re.fullmatch(r"20\d{6}", text, re.ASCII):
        with contextlib.suppress(ValueError):
            return dt.datetime.strptime(text, "%Y%m%d")
    if (
        re.fullmatch(r"\d{5}(\.\d{1,15})?", text, re.ASCII)
        and SERIALS[0] < float(text) < SERIALS[1]
    ):
        return _SERIAL_ZERO + _span(DAY * Fraction(text))
    return None


def _span(minutes: Fraction) -> dt.timedelta:
    return dt.timedelta(seconds=round(60 * minutes))


def _minutes(span: dt.timedelta) -> Fraction:
    return Fraction(round(span.total_seconds()), 60)
