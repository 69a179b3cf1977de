"""Counting the distances and times of a tour in integers.

Decimals stay exact. Roots, thirds and other computed numbers are rounded to the finest unit whose
sums fit 64 bits. Windows then get a *grace* of all that rounding can add up to, so that a window
which is met exactly still counts as met.
"""

import math
from typing import NamedTuple

import numpy as np

from secateur import InputError
from secateur.problems.decimals import Scaled, if_short, side_by_side, without_noise
from secateur.toolkit import MAX_DECIMALS, counted

NEVER = 1 << 59
"""The closing time of a place that has none. It also bounds the sum of a time for each place."""

_FLOAT_DIGITS = 17
_PRECISION = 10**13  # a sum of computed numbers is right to one part in so many
_COARSEST = 10**6  # units that a typical leg must keep
_FAR = 100  # times the longest tour, from where a closing time is not worth any digits


class Times(NamedTuple):
    """The times of an instance, in units of `10**-decimals`."""

    driving: np.ndarray
    """[from, to]"""
    service: np.ndarray
    windows: np.ndarray
    """[place]: when it opens and closes."""
    grace: np.ndarray
    """[place]: how much later than its closing time rounding can make a punctual arrival seem."""
    decimals: int
    rounded_to: str


def of_floats(table: np.ndarray) -> Scaled:
    """Scale floats that were computed here, with all their digits unless they are short."""
    if short := if_short(without_noise(table)):
        return short
    decimals = min(_FLOAT_DIGITS - 1 - math.floor(math.log10(table.max())), MAX_DECIMALS)
    if decimals < 0:
        raise InputError("the legs are too long to add up in 64 bits")
    whole = np.rint(table * 10.0**decimals).astype(np.int64)
    return Scaled(whole, decimals, table != np.rint(table), counted(decimals, "decimal"))


def distances_of(legs: Scaled) -> Scaled:
    """Return the legs as int64, in a unit in which those of any tour can be added up."""
    fitted = _coarsened("distances", legs, legs.whole, int(legs.whole.max()))
    return fitted._replace(whole=fitted.whole.astype(np.int64))


def times_of(driving: Scaled, service: Scaled, windows: Scaled, never_closes: np.ndarray) -> Times:
    """Bring tables with a row for each place into one unit, in which any tour can be added up."""
    places = len(driving.whole)
    given = side_by_side(driving, service, windows)
    legs, (stays, opens, closes) = given.whole[:, :places], given.whole[:, places:].T
    longest = max(opens.max(), 0) + legs.max(axis=1).sum() + stays.sum()
    largest = max(abs(given.whole[:, :-1]).max(), (legs.max(axis=1) + stays).max())
    is_far = never_closes | (closes > _FAR * longest).astype(bool)
    largest = max(largest, np.where(is_far, longest, abs(closes)).max())
    fitted = _coarsened("times", given, legs, largest)
    whole = np.minimum(fitted.whole, NEVER).astype(np.int64)
    whole[never_closes, -1] = NEVER
    grace = abs(whole[:, -1]) // _PRECISION * (given.computed is not None)
    grace += (places + 1) * (fitted.decimals < given.decimals)
    parts = whole[:, :places], whole[:, places], whole[:, places + 1 :]
    return Times(*parts, grace, fitted.decimals, fitted.rounded_to)


def _coarsened(noun: str, table: Scaled, legs: np.ndarray, largest: int) -> Scaled:
    """Round a table until the sum of its largest entry for each place fits."""
    dropped = 0
    while largest * (len(legs) + 1) >= NEVER * 10**dropped:
        dropped += 1
    if not dropped:
        return table
    step, decimals = 10**dropped, table.decimals - dropped
    lengths = legs[legs > 0].astype(float)
    is_blurred = lengths.size > 0 and np.median(lengths) < float(_COARSEST * step)
    if table.computed is None or decimals < 0 or is_blurred:
        raise InputError(f"the {noun} are too large to add up in 64 bits{table.advice('they')}")
    whole = (table.whole + step // 2) // step
    return Scaled(whole, decimals, table.computed, counted(decimals, "decimal"))
