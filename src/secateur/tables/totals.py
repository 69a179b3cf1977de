"""Checks and removes rows and columns of totals and statistics, allowing for rounding.

A total that is wrong may show that data were lost, so it is refused.
"""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from secateur.tables import numbers, words
from secateur.tables.grid import Column, Grid, shown
from secateur.tables.numbers import Cell

_BY_CHANCE = 3  # with fewer rows, numbers may well add up by chance
_PARTIAL = {"subtotal", "zwischensumme"}
_NAMED = words.TOTAL | words.STATISTIC
_EXTREMES = {"min", "max"}  # also names of people, so their rows must prove it
_MOST_STATISTICS = 1000  # rows of them, since each takes a pass over the table
_MAY_BE_NAMED = re.compile("|".join([*_NAMED, *_EXTREMES, "all"]))  # quicker than `words_of`
_STATISTICS: dict[str, Callable[..., Any]] = {
    "median": np.ma.median,
    "min": np.ma.min,
    "minimum": np.ma.min,
    "max": np.ma.max,
    "maximum": np.ma.max,
}
_PLACES = 10
_NOISE = 1e-12  # relative, of adding floats


def is_summary(name: Cell) -> bool:
    """Whether a name is like `Total`, `Grand total` or `Average`, with no other words."""
    return words.summary_word(name) in _NAMED


def drop_total_rows(grid: Grid, columns: list[Column], *, are_degrees: bool = False) -> None:
    """Leave out the rows that are named as totals, after checking them against `columns`.

    A name like Total Fitness is an ordinary one, unless its row holds sums or is the last.
    """
    names = (grid.names or columns[0]).cells
    named = {
        row: name
        for row, name in enumerate(names)
        if isinstance(name, str)
        and (not name.isascii() or _MAY_BE_NAMED.search(name.lower()))
        and may_be_total(name)
    }
    if grid.names is not None and 2 * names.count("") < len(names):
        named |= {row: "" for row, name in enumerate(names) if name == ""}
    if not named:
        return
    values = approximate(grid, columns, named, are_degrees=are_degrees)
    known = np.nan_to_num(values)
    before = np.vstack([np.zeros(len(columns)), known.cumsum(axis=0)])
    ordinary = np.delete(np.arange(len(names)), list(named))
    parts = Parts(values[ordinary])
    statistics = _statistics(grid, named, values, ordinary, parts)
    gone: list[int] = []
    totalled = np.zeros(len(columns))
    for row, name in sorted(named.items()):
        given, start = values[row], gone[-1] + 1 if gone else 0
        sums = (before[row] - totalled, row - len(gone)), (before[row] - before[start], row - start)
        may_be = row > 0 if is_summary(name) else row > 1 and not np.isnan(given).all()
        if statistic_of(name):
            if row not in statistics:
                continue
        elif not (may_be and any(parts.add_up(given, *each).all() for each in sums)):
            is_last = row == len(names) - 1 and not are_degrees and (row > 1 or bool(name))
            if is_summary(name) or (is_last and _is_like_total(name, given, sums[0][0])):
                cause = "is named as a total, but does not hold the sums of the rows above"
                raise grid.error_at(row, None, f"{cause}; correct, delete or rename it")
            continue
        gone.append(row)
        totalled += known[row]
        grid.note_rows([shown(name) or f"on {grid.sheet.unit} {grid.lines[row]}"], "summary")
    if gone and gone[-1] < len(names) - 1 and words.says(named[gone[-1]], words.TOTAL - _PARTIAL):
        cause = "stands below the total; move it up if it counts, or else delete it"
        raise grid.error_at(gone[-1] + 1, None, cause)
    grid.drop_rows(gone)


def take_total_columns(grid: Grid) -> list[Column]:
    """Leave out the columns that are named as totals, for `check_total_columns`."""
    free = ((at, column) for at, column in enumerate(grid.columns) if not column.role)
    found = [column for at, column in free if may_be_total(column.heading, extremes=at > 1)]
    grid.leave_out(found, "summary")
    return found


def check_total_columns(grid: Grid, columns: list[Column], lines: list[int]) -> None:
    """Refuse a column that is not the total that it is named. Its cells are those of `lines`."""
    if not columns:
        return
    if len(columns) > len(grid.columns) + len(_NAMED):
        raise grid.error("most columns are named as totals; delete or rename them")
    kept, rows = set(grid.lines), range(len(grid.lines))
    cells = [[c for c, n in zip(each.cells, lines, strict=True) if n in kept] for each in columns]
    copies = [Column(c.place, c.heading, own) for c, own in zip(columns, cells, strict=True)]
    table = approximate(grid, [*grid.columns, *copies], rows).T
    values, places = table[: len(grid.columns)], np.array([c.place for c in grid.columns])
    parts, start = Parts(values, are_alike=True), -1
    for column, given in zip(columns, table[len(grid.columns) :], strict=True):
        is_left = places < column.place
        spans = values, values[is_left], values[is_left & (places > start)]
        fits = max((parts.give(given, column.heading, s) for s in spans if len(s)), key=np.sum)
        for row in np.flatnonzero(~fits)[:1]:
            what = words.summary_word(column.heading) if statistic_of(column.heading) else "sum"
            cause = f"is not the {what} of the row's times; correct it, or rename the column"
            raise grid.error_at(int(row), column, f"{cause} if it holds times of its own")
        start = column.place


def check_no_unnamed_sums(grid: Grid, columns: list[Column], values: np.ndarray) -> None:
    """Refuse a last row that holds the sums of the others, under a name that does not say so."""
    if len(values) > _BY_CHANCE and len(columns) > 1 and _ends_with_sums(values):
        cause = "holds the sums of the rows above; name it Total, or move it up if it is none"
        raise grid.error_at(len(values) - 1, None, cause)


def check_no_unnamed_sum_column(grid: Grid, values: np.ndarray) -> None:
    """Refuse a last column that holds the sums of the others, under another name than Total."""
    if len(values) >= _BY_CHANCE and len(grid.columns) > 2 and _ends_with_sums(values.T):
        name = grid.columns[-1].name
        raise grid.error(f"the column {name} holds the sums of the others; head it Total")


def may_be_total(name: str, *, extremes: bool = True) -> bool:
    """Whether a name is that of a summary, or has a word like `total` among others."""
    is_extreme = extremes and name.lower() in _EXTREMES
    return is_summary(name) or words.mentions(name, words.TOTAL) or is_extreme


def _ends_with_sums(values: np.ndarray) -> bool:
    table = values.astype(np.float64)
    has_parts = ((table[:-1] != 0).sum(axis=0) > 1).all()
    return bool(has_parts and np.allclose(table[-1], table[:-1].sum(axis=0), rtol=1e-12, atol=0))


def _is_like_total(name: str, given: np.ndarray, sums: np.ndarray) -> bool:
    """Whether a row is named like `Total hours` or `Line total`, or is unnamed and has a sum."""
    own = words.words_of(name)
    if not own:
        return len(given) > 1 and bool(((given == sums) & (sums > 0)).any())
    return own[0] in words.TOTAL or own[-1] in words.TOTAL


def _statistics(
    grid: Grid, named: dict[int, str], values: np.ndarray, ordinary: np.ndarray, parts: "Parts"
) -> set[int]:
    """Find the rows that hold the statistic that they are named after, of all rows or a group."""
    rows = sorted(row for row, name in named.items() if statistic_of(name))
    if len(rows) > _MOST_STATISTICS:
        raise grid.error_at(rows[0], None, "too many rows are named like this; delete them")
    found: set[int] = set()
    starts: dict[str, int] = {}
    closing = {named[row] for row in rows if row > ordinary.max(initial=0)}
    for row in rows:
        name, end = named[row], int(np.searchsorted(ordinary, row))
        latest = ordinary[starts.get(name, 0) : end]
        starts[name] = end
        fits = np.isnan(values[row]).all() or any(
            len(group) > 1 and parts.give(values[row], name, values[group]).all()
            for group in (latest, ordinary)
        )
        if fits and (end == 0 or name in closing):
            found.add(row)
        elif name.lower() not in _EXTREMES and not grid.has_given_names:
            cause = f"is named as a statistic, but {'stands among' if fits else 'is not that of'}"
            advice = "rename it if it counts, or else delete it"
            raise grid.error_at(row, None, f"{cause} the other rows; {advice}")
    return found


def approximate(
    grid: Grid, columns: list[Column], named: Collection[int], *, are_degrees: bool = False
) -> np.ndarray:
    """Parse columns as floats, with NaN for whatever is no number in the `named` rows."""
    blank = [(r, at) for r in named for at, c in enumerate(columns) if not _is_finite(c.cells[r])]
    copies = [Column(c.place, c.heading, list(c.cells)) for c in columns]
    for row, at in blank:
        copies[at].cells[row] = 0
    values = grid.numbers(copies, exact=False, has_thousands=not are_degrees)
    for row, at in blank:
        values[row, at] = np.nan
    return values


def _is_finite(cell: Cell) -> bool:
    return numbers.is_number(cell) and "inf" not in str(cell).lower()


def statistic_of(name: Cell) -> Callable[..., Any] | None:
    """Return the function that a name like `Average` or `Max` stands for, if any."""
    word = words.summary_word(name)
    return _STATISTICS.get(word, np.ma.mean if word in words.STATISTIC else None)


def _last_place(values: np.ndarray) -> np.ndarray:
    """Return the unit of each number's last decimal place, which is 1 for an integer."""
    known = np.nan_to_num(values)
    units = np.full(known.shape, 10.0**-_PLACES)
    for places in range(_PLACES - 1, -1, -1):
        units[abs(known - known.round(places)) <= 1e-15 * abs(known)] = 10.0**-places
    return units


class Parts:
    """Columns of numbers, with NaN for none, that a spreadsheet may have rounded for display."""

    def __init__(self, values: np.ndarray, *, are_alike: bool = False) -> None:
        self._unit = _last_place(values).min(axis=None if are_alike else 0, initial=1)
        self._least = np.where(abs(values) > 0, abs(values), np.inf).min(axis=0, initial=np.inf)

    def add_up(self, given: np.ndarray, sums: np.ndarray, count: int) -> np.ndarray:
        """Whether each column has the given sum. The slack is too small to hide a lost row."""
        errors = self._unit * min(count / 2, count**0.5) + _last_place(given) / 2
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
        return _are_near(given, wanted, (_last_place(given) + self._unit * (self._unit < 1)) / 2)


def _are_near(given: np.ndarray, wanted: np.ndarray, slack: np.ndarray | int) -> np.ndarray:
    return np.asarray(np.isnan(given) | (abs(given - wanted) <= slack + _NOISE * abs(wanted)))
