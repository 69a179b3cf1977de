"""How long a unit of distance takes, from the speed and the units of the legs and the windows."""

import math
import re
from fractions import Fraction
from typing import Any, NamedTuple

from secateur import InputError
from secateur.problems.decimals import printed
from secateur.toolkit.reports import written
from secateur.toolkit.tables import Guess, numbers, routes

_WITH_UNIT = re.compile(r"(.*\d) ?([a-z]+) ?(?:/| per ) ?([a-z]+)")
_SHORT = {"kmh": "km/h", "kph": "km/h", "kmph": "km/h", "mph": "mi/h"}
_PER = {"seconds": "s", "minutes": "min", "hours": "h", "days": "day"}
_NO_LIMIT = None, math.inf, -math.inf
_DAY, _WEEK = 24, 168  # hours
_IN_PYTHON = "(speed= in Python)"


class Pace(NamedTuple):
    """The time that a unit of distance takes, and the remarks that say so."""

    time: Fraction
    account: list[str]


class _Speed(NamedTuple):
    amount: Fraction
    length: str = ""
    time: str = ""

    def __str__(self) -> str:
        unit = f" {self.length}/{_PER[self.time]}" if self.time else ""
        return written(float(self.amount)) + unit


def pace_of(given: Any, hours: routes.Hours, unit: str, *, is_on_globe: bool) -> Pace:
    """Work out what a speed, or None, means beside these hours, for legs in this unit."""
    if unit in routes.MINUTES:
        if given is not None:
            raise InputError(
                f"the legs are times in {unit}, so leave out --speed {_IN_PYTHON}; if they are "
                "distances, say so in their heading or the table's corner, as in Distance (km)"
            )
        time, account = _in_unit_of(hours, unit, most_hours=_WEEK)
        return Pace(time, [f"travel times in {unit}", *account])
    if given is None:
        return _without_speed(hours, unit, is_on_globe)
    speed = _speed(given)
    if is_on_globe:
        return _with_units(speed if speed.time else _Speed(speed.amount, "km", "hours"), hours)
    if speed.time:
        return _with_units(speed, hours, unit)
    return _with_bare_speed(speed, hours, unit)


def _without_speed(hours: routes.Hours, unit: str, is_on_globe: bool) -> Pace:
    if is_on_globe:
        raise InputError(
            "latitudes and longitudes give kilometres, so the time windows need a speed in "
            f"km/h, as in --speed 40 {_IN_PYTHON}"
        )
    if unit and hours.unit:
        raise InputError(
            f"the legs are in {unit}, so the time windows need a speed, as in "
            f'--speed "40 km/h" {_IN_PYTHON}'
        )
    remark = f"a unit of distance takes 1 {hours.unit.removesuffix('s') or 'unit of time'}"
    return Pace(Fraction(1), [Guess(remark)] * bool(hours.unit or unit))


def _with_bare_speed(speed: _Speed, hours: routes.Hours, unit: str) -> Pace:
    per = "hours" if hours.begin else hours.unit
    if unit and per:
        if per == "hours" and unit in ("km", "mi"):
            return _with_units(_Speed(speed.amount, unit, per), hours, unit)
        raise InputError(
            f"the legs are in {unit}, so the speed needs its unit, as in "
            f'--speed "{speed} km/h" or "{speed} {unit}/{_PER[per]}" {_IN_PYTHON}'
        )
    remark = f"speed {speed} per {per.removesuffix('s') or 'unit of time'}"
    return Pace((60 if hours.begin else 1) / speed.amount, [remark])


def _with_units(speed: _Speed, hours: routes.Hours, unit: str = "km") -> Pace:
    time, account = _in_unit_of(hours, speed.time, most_hours=_DAY)
    if unit:
        time *= routes.METRES[unit] / routes.METRES[speed.length]
    else:
        account.append(Guess(f"the distances have no unit, so they are in {speed.length}"))
    return Pace(time / speed.amount, [f"speed {speed}", *account])


def _in_unit_of(hours: routes.Hours, unit: str, most_hours: int) -> Pace:
    """Convert a unit of time to that of the windows. Any that have none take it, if plausible."""
    if hours.unit:
        return Pace(routes.MINUTES[unit] / routes.MINUTES[hours.unit], [])
    limits = (printed("a window", t) for t in hours.windows.flat if t not in _NO_LIMIT)
    latest = max(limits, default=0)
    if latest > most_hours if unit == "hours" else unit != "days" and 0 < latest <= _DAY:
        raise InputError(
            f"windows up to {written(float(latest))} may be in hours or in "
            f"{'minutes' if unit == 'hours' else unit}; write them like 08:00 or 90 min, or put "
            "their unit in the headings, as in Opens (h) or Opens (min)"
        )
    other = "h" if unit == "minutes" else "min"
    remark = f"the times have no unit, so they are {unit}; head them like Opens ({other}) if not"
    return Pace(Fraction(1), [Guess(remark)])


def _speed(given: Any) -> _Speed:
    """Read a number, or a text like `40`, `40 km/h` or `25 mph`."""

    def blame(_: int, cause: str) -> InputError:
        return InputError(f"speed: {cause.partition(';')[0]}; write it like 40 or 40 km/h")

    length = time = ""
    if isinstance(given, str):
        text = re.sub("[a-z]+$", lambda word: _SHORT.get(word[0], word[0]), given.strip().lower())
        if found := _WITH_UNIT.fullmatch(text[:80]):
            length, time = (routes.SPELLINGS.get(word, "") for word in found.groups()[1:])
            if length not in routes.METRES or time not in routes.MINUTES:
                raise blame(0, f"{given!r:.40} has an unknown unit")
        (given,) = numbers.parse([found[1] if found else given.strip()], blame, has_point=True)
    if (amount := Fraction(printed("speed", given))) <= 0:
        raise InputError(f"speed must be above 0, not {written(float(amount))}")
    return _Speed(amount, length, time)
