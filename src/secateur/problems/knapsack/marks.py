"""Finds the column of a solution's file that says which items are taken, or how many of each."""

from collections.abc import Sequence
from typing import NamedTuple

from secateur import InputError
from secateur.toolkit import WORST, quoted
from secateur.toolkit.reports import RowReader

_TAKEN = {"take", "taken", "selected", "chosen", "picked", "packed", "included"}
_TITLES = _TAKEN | {"quantity", "qty"}
_YES = {"1", "1.0", "1,0", "x", "y", "yes", "true", "ja", "wahr", "oui", "vrai", "\u2713"}
_NO = {"", "0", "0.0", "0,0", "-", "n", "no", "false", "nein", "falsch", "non", "faux"}


class Marks(NamedTuple):
    """The title of the column that says which items are taken, or "", and each row's answer."""

    column: str
    taken: Sequence[int]


def marks_of(
    rows: Sequence[tuple[str, dict[str, str]]], columns: set[str], profits: Sequence[float]
) -> Marks:
    """Find which rows are taken, from one of `columns`, which have no other meaning.

    `profits` are those of the rows' items. They are needed as the heading `value` stands over the 0
    and 1 of a listed solution, but over the profits in a table of items.
    """
    texts: dict[str, set[str]] = {column: set() for column in columns}
    filled = dict.fromkeys(columns, 0)
    for _, cells in rows:
        for column in columns.intersection(cells):
            if text := _text(cells, column):
                texts[column].add(text)
                filled[column] += 1
    telling = sorted(columns & _TITLES) or sorted(
        column
        for column, found in texts.items()
        if found and found <= _YES | _NO and (found & _NO or filled[column] < len(rows))
    )
    if not (telling and rows):
        return Marks("", [True] * len(rows))
    column = telling[0]
    taken = [_is_taken(where, column, _text(cells, column)) for where, cells in rows]
    is_plain = column in _TITLES or (column == "value" and taken != list(profits))
    if len(telling) > 1 or not is_plain:
        raise InputError(
            f"{rows[0][0]}: the column {quoted(telling[-1])} may say which items are taken; "
            "head one such column take, or delete it and list only the items taken"
        )
    return Marks(column, taken)


def counts_of(reader: RowReader) -> Marks:
    """Find how many pieces each row takes. A column like `quantity` serves only if it is alone."""
    found = sorted(reader.columns & _TAKEN or reader.columns & (_TITLES | {"pieces", "count"}))
    if not reader.rows:
        return Marks("", [])
    if len(found) != 1:
        raise InputError(f"{reader.path}: needs one column taken, with the number of pieces")
    (column,) = found
    counts = [
        0 if _text(row.cells, column) in _NO else reader.number(row, column, WORST)
        for row in reader.rows
    ]
    return Marks(column, counts)


def _text(cells: dict[str, str], column: str) -> str:
    return cells.get(column, "").strip().casefold()


def _is_taken(where: str, column: str, text: str) -> bool:
    if text not in _YES and text not in _NO:
        raise InputError(f"{where}: {column} is {text[:30]!r}, not 1 or 0")
    return text in _YES
