"""Decides whether a first row with numbers is a header, as in `Job,1,2,3`, or data."""

import itertools
from collections.abc import Sequence

from secateur.tables import numbers, words
from secateur.tables.grid import Grid, Row, Sheet, shown
from secateur.tables.numbers import Cell

_DOUBT = (
    "may be a header or data; put a header above it if it is data, or else head the columns with "
    "words, such as Job, M1, M2"
)
_STEPS = ({1}, {10}, {100})  # by which machines are numbered


def numbers_the_columns(sheet: Sheet, top: int) -> bool:
    """Whether the row at this index is a header. One that may or may not be is refused."""
    row, below = sheet.rows[top], sheet.rows[top + 1 :]
    if not below:
        return False
    left = min(next(at for at, c in enumerate(each.cells) if c != "") for each in (row, below[0]))
    corner, rest = row.cells[left], [cell for cell in row.cells[left + 1 :] if cell != ""]
    if numbers.is_number(corner):
        return False
    if corner == "" and (not all(map(numbers.is_number, rest)) or numbers.counts_up(rest, (0, 1))):
        return True
    firsts = [each.cells[left] if left < len(each.cells) else "" for each in below]
    ids = {*map(numbers.whole, rest)}
    if None in ids or len(ids) < len(rest) or ids != {*map(numbers.whole, firsts)}:
        return _is_headed(sheet, row, str(corner), rest)
    place = left + 1 + [*map(numbers.whole, rest)].index(numbers.whole(firsts[0]) or 0)
    if corner != "" or below[0].cells[place : place + 1] not in ([], [""]):  # unlike the corner
        return True
    raise sheet.error(
        row.line,
        "these numbers may be ids or distances; write ID in the first cell, or 0 for distances",
    )


def check_first_row(grid: Grid) -> None:
    """Refuse a table of times without a header whose first row could be one after all."""
    if grid.header is not None or len(grid.lines) < 2:
        return
    first = [column.cells[0] for column in grid.columns]
    if (len(first) > 2 and _is_series(first)) or _are_long_ids(grid, first):
        raise grid.error(
            "these numbers may be times or name the machines; put a header above them if they are "
            "times, or else start this row with a cell Job"
        )
    if grid.names is not None and _are_ids(first):
        name, *others = grid.names.cells
        own = words.HEADING.intersection(words.words_of(name))
        if (name == "" and "" not in others) or own.difference(*map(words.words_of, others)):
            raise grid.error_at(0, None, _DOUBT)


def _is_headed(sheet: Sheet, row: Row, corner: str, rest: list[Cell]) -> bool:
    if not words.heads_names(corner):
        return False
    own, ids = words.words_of(corner), [cell for cell in rest if numbers.is_number(cell)]
    if not own or words.says(corner, words.HEADING):
        is_plain = _is_series(ids) if words.TWO_FACED.intersection(own[-1:]) else _are_ids(ids)
    else:
        is_plain = own[-1] in ("id", "name") and _is_series(ids)
    has_words = not all(map(numbers.stands_for_number, rest))
    if not is_plain and not (has_words and words.says(corner, words.HEADING - words.TWO_FACED)):
        raise sheet.error(row.line, f"the row {shown(corner)} {_DOUBT}")
    return True


def _are_ids(cells: Sequence[Cell]) -> bool:
    ids = {*map(numbers.whole, cells)}
    return bool(ids) and None not in ids and len(ids) == len(cells)


def _is_series(cells: Sequence[Cell]) -> bool:
    ids = [numbers.whole(cell) or 0 for cell in cells]
    return _are_ids(cells) and {b - a for a, b in itertools.pairwise(ids)} in _STEPS


def _are_long_ids(grid: Grid, first: list[Cell]) -> bool:
    """Whether the first row is like 410, 220, 305 above times of one or two digits."""
    if len(first) < 2 or not _are_ids(first) or len({len(shown(cell)) for cell in first}) > 1:
        return False
    times = grid.numbers(grid.columns, exact=False)
    return bool(times[0].min() >= max(100, 5 * times[1:].max()))
