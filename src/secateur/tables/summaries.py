"""Whether numbers are the sums, means, medians or extremes of others, as far as these are shown."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secateur.tables import words
from secateur.tables.numbers import Cell

_STATISTICS: dict[str, Callable[..., Any]] = {
    "median": np.ma.median,
    "min": np.ma.min,
    "minimum": np.ma.min,
    "max": np.ma.max,
    "maximum": np.ma.max,
}
_PLACES = 10
_NOISE = 1e-12  # relative, of adding floats


def statistic_of(name: Cell) -> Callable[..., Any] | None:
    """What `Average` or `Max` stands for."""
    word = words.summary_word(name)
    return _STATISTICS.get(word, np.ma.mean if word in words.STATISTIC else None)


def last_place(values: np.ndarray) -> np.ndarray:
    """For each number, the unit of its last decimal: 1 for an integer."""
    known = np.nan_to_num(values)
    units = np.full(known.shape, 10.0**-_PLACES)
    for places in range(_PLACES - 1, -1, -1):
        units[abs(known - known.round(places)) <= 1e-15 * abs(known)] = 10.0**-places
    return units


class Parts:
    """Columns of numbers, with NaN for none, that a spreadsheet may have rounded for display."""

    def __init__(self, values: np.ndarray, *, are_alike: bool = False) -> None:
        self._unit = last_place(values).min(axis=None if are_alike else 0, initial=1)
        self._least = np.where(abs(values) > 0, abs(values), np.inf).min(axis=0, initial=np.inf)

    def add_up(self, given: np.ndarray, sums: np.ndarray, count: int) -> np.ndarray:
        """For each column. The slack is never so large that a lost part could hide in it."""
        errors = self._unit * min(count / 2, count**0.5) + last_place(given) / 2
        slack = np.where(self._unit < 1, np.minimum(errors, self._least / 2), 0)
        return _are_near(given, sums, slack)

    def give(self, given: np.ndarray, name: Cell, values: np.ndarray) -> np.ndarray:
        """For each column, whether `given` is the sum or the statistic that its name says."""
        statistic = statistic_of(name)
        if statistic is None:
            return self.add_up(given, np.nansum(values, axis=0), len(values))
        wanted = np.ma.filled(statistic(np.ma.masked_invalid(values), axis=0), np.nan)
        if statistic in (np.ma.min, np.ma.max):
            return _are_near(given, wanted, 0)
        return _are_near(given, wanted, (last_place(given) + self._unit * (self._unit < 1)) / 2)


def _are_near(given: np.ndarray, wanted: np.ndarray, slack: np.ndarray | int) -> np.ndarray:
    return np.asarray(np.isnan(given) | (abs(given - wanted) <= slack + _NOISE * abs(wanted)))
