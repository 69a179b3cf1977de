"""Checks of a distance table as the user gave it, and its conversion to integers or floats."""

import contextlib
import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from secateur import InputError
from secateur.problems import decimals
from secateur.problems.arguments import as_array
from secateur.problems.tsp.cities import FORBIDDEN, MAX_SUM, check_size, narrowed

_NOISE = 1e-14  # relative; the last of the 15 digits of a float


def entries_of(distances: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers, with 0 on the diagonal and forbidden arcs, and a mask of those arcs."""
    if np.any(getattr(distances, "_mask", False)):
        raise InputError("distances has masked entries; use inf for a forbidden arc")
    table = as_array(distances)
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
        raise InputError("distances must be a square table, with a row for each city")
    check_size(len(table))
    np.fill_diagonal(table, 0)
    if table.dtype.kind == "f":
        table = decimals.widened(table)
    elif table.dtype.kind == "O" and not set(map(type, table.flat)) <= {int, float}:
        for (row, column), entry in np.ndenumerate(table):
            if not isinstance(entry, int | float | Decimal | Fraction | np.integer | np.floating):
                remedy = "; use inf for a forbidden arc" if entry is None else ""
                raise InputError(f"distances[{row}][{column}] is {entry!r}, not a number{remedy}")
            table[row, column] = _plain(entry)
    forbidden = table == FORBIDDEN
    for row, column in np.argwhere((table != table) | (table == -FORBIDDEN)):
        raise InputError(f"distances[{row}][{column}] is {table[row, column]}; use inf to forbid")
    table[forbidden] = 0
    return table, forbidden


def as_numbers(table: np.ndarray) -> np.ndarray:
    """Convert a table to the narrowest type that holds its entries."""
    least, most = table.min(), table.max()
    if not all((part % 1 == 0).all() for part in (table[-1], table)):
        if max(-least, most) > 1e300:
            raise InputError("the distances are too large: their sum could pass the largest float")
        return table.astype(np.float64)
    if max(-int(least), int(most)) >= MAX_SUM:
        raise InputError("sums of these distances could pass 64 bits; use inf to forbid an arc")
    return narrowed(table)


def in_decimals(table: np.ndarray, floats: np.ndarray) -> decimals.Scaled | None:
    """Scale the entries to integers if they have few decimals. `floats` are the nearest floats."""
    if table.dtype.kind == "O" and Fraction in set(map(type, table.flat)):
        with contextlib.suppress(InputError):
            exact = decimals.scaled("distances", table)
            if exact.decimals <= decimals.SHORT and abs(exact.whole).max() < MAX_SUM:
                return None if exact.rounded_to else exact
        return None
    last_row = decimals.if_short(decimals.without_noise(floats[-1:]))
    return last_row and decimals.if_short(decimals.without_noise(floats))


def evened(floats: np.ndarray) -> np.ndarray:
    """Make a table symmetric if its two directions differ only by floating-point noise."""
    for there, back in ((floats[-1], floats[:, -1]), (floats, floats.T)):
        if not (abs(there - back) <= _NOISE * abs(there)).all():
            return floats
    return np.asarray(np.minimum(floats, floats.T), order="C")


def _plain(entry: Any) -> Any:
    """Return an int or a float; or a Fraction, for a short decimal that no float can hold."""
    if isinstance(entry, np.floating):
        return float(str(entry))
    if not isinstance(entry, Decimal | Fraction):
        return entry
    if isinstance(entry, Decimal):
        if not (entry.is_finite() and -20 < entry.adjusted() < 20):
            is_huge = entry.is_finite() and entry.adjusted() > 300
            return math.nan if entry.is_nan() else 10**301 if is_huge else float(entry)
        entry = Fraction(entry)
    if entry.denominator == 1 or abs(entry) > 1e300:
        return int(entry)
    is_long = abs(entry) >= 1e6 and 10**decimals.SHORT % entry.denominator == 0
    return entry if is_long else float(entry)
