"""Parses numbers as people write them. All numbers of a table must have one decimal mark."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import cast

import numpy as np

from secateur.common.errors import InputError
from secateur.tables import words

Cell = str | int | float | Decimal
"""Stripped text, or a number that a workbook or a data frame stores as one."""
Blame = Callable[[int, str], InputError]
"""A function that makes the error about the cell at an index, given the cause."""

UNCALCULATED = "#UNCALCULATED"
"""The text that stands for a formula without a stored result."""
DASHES = frozenset({"-", "--", "\u2013", "\u2014"})
_LARGEST = 1e40
_DIGITS = 15  # that a float keeps


def _notation(mark: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{thousands} '])\d{{3}}(?:(?P=gap)\d{{3}}){{0,12}}"
    body = rf"(?:{grouped}|\d{{1,60}})(?:[{mark}]\d{{0,60}})?|[{mark}]\d{{1,60}}"
    return re.compile(rf"[-+]?(?:{body})(?:[eE][-+]?\d{{1,3}})?", re.ASCII)


_POINT, _COMMA = _notation(".", ","), _notation(",", ".")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")
_FROM = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_UNUSUAL = re.compile(r"[^-0-9.\n]")
_INFINITE = frozenset({"inf", "+inf", "infinity", "∞"})
_CLOCK = re.compile(r"(\d+ days?,? )?\d+:\d\d(:\d\d([.,]\d+)?)?")
_DURATION = re.compile(r"(?i)(?:\d[\d.,]*+ ?(?:h|hrs?|std|m|mn|min|s|sec) ?){1,3}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?([./-])\d\d?\1\d{2,4}")
_MEASURE = re.compile(r"[-+(]?[$€£]? ?\d[\d.,' ]*+(?P<unit>[^\W\d]*+)(?:\W.*|\d*+)", re.DOTALL)


def is_number(cell: Cell) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    if not isinstance(cell, str):
        return True
    text = _ascii(cell)
    return bool(_POINT.fullmatch(text) or _COMMA.fullmatch(text)) or cell.lower() in _INFINITE


def stands_for_number(cell: Cell) -> bool:
    """Whether a cell is a number, or stands in for one: ``5 h``, ``1:30``, ``n/a``, ``#REF!``."""
    if not isinstance(cell, str) or is_number(cell):
        return True
    if cell.lower() in words.MISSING or _is_error(cell) or _CLOCK.fullmatch(cell):
        return True
    if _DURATION.fullmatch(cell):
        return True
    found = None if _DATE.fullmatch(cell) else _MEASURE.fullmatch(cell)
    return found is not None and (not found["unit"] or found["unit"].lower() in words.UNITS)


def whole(cell: Cell) -> int | None:
    """Return a cell's value if it is a whole number that could number a row, or else None."""
    if isinstance(cell, str):
        return int(cell) if cell.isascii() and cell.isdigit() and len(cell) < 19 else None
    return int(cell) if 0 <= cell < 10**18 and cell % 1 == 0 else None


def counts_up(cells: Iterable[Cell], firsts: Sequence[int] | None = None) -> bool:
    """Whether the cells are consecutive integers, from any number or from one of `firsts`."""
    values = map(whole, cells)
    first = next(values, None)
    if first is None or (firsts is not None and first not in firsts):
        return False
    return all(value == wanted for wanted, value in enumerate(values, first + 1))


def has_digit(cell: Cell) -> bool:
    """Whether a cell has a digit of any script, or a fraction like ½."""
    return not isinstance(cell, str) or any(map(str.isnumeric, cell[:200]))


def witness(cells: Iterable[Cell]) -> str | None:
    """Return the first cell that can be read with only one of the two decimal marks."""
    texts = (cell for cell in cells if isinstance(cell, str) and not cell.isdigit())
    return next((text for text in texts if mark_of(text)), None)


def mark_of(text: str) -> str:
    """Return the decimal mark of a number, or an empty string if it may have either."""
    by_point, by_comma = (bool(each.fullmatch(_ascii(text))) for each in (_POINT, _COMMA))
    return "" if by_point == by_comma else "." if by_point else ","


def parse(
    cells: Sequence[Cell],
    blame: Blame,
    *,
    has_point: bool = False,
    has_thousands: bool = True,
    infinite: bool = False,
    exact: bool = True,
) -> np.ndarray:
    """Parse cells as floats, or as decimals if a float would lose digits of one.

    1,234 and 1.234 are read as the other cells show, and refused if none does.

    Parameters
    ----------
    has_point
        Unless a cell shows otherwise, 1.234 is a little over one.
    has_thousands
        False for numbers that are known to be small.
    infinite
        Whether `inf` is allowed.
    exact
        False for floats in any case.
    """
    if (quick := _if_plain(cells, has_point or not has_thousands, exact)) is not None:
        return quick
    plain: dict[Cell, Cell] = dict(zip(cells, cells, strict=True))
    shown: dict[str, str] = {}  # for each decimal mark, a cell that can have no other
    unclear = None
    for cell in plain:
        if not isinstance(cell, str) or (cell.isascii() and cell.isdigit() and len(cell) < 60):
            continue
        text = _ascii(cell)
        by_point, by_comma = _POINT.fullmatch(text), _COMMA.fullmatch(text)
        if not has_thousands:
            by_point, by_comma = (m if m and not m["gap"] else None for m in (by_point, by_comma))
        if by_point and by_comma:
            if unclear is None and ("," in text or ("." in text and not has_point)):
                unclear = cell
        elif by_point or by_comma:
            shown.setdefault("." if by_point else ",", cell)
        elif infinite and cell.lower() in _INFINITE:
            text = "inf"
        else:
            raise blame(cells.index(cell), _fault(cell))
        plain[cell] = text
    if len(shown) == 2:
        first, second = shown.values()
        cause = f"{second!r} has another decimal mark than {first!r} before it; use one throughout"
        raise blame(cells.index(second), cause)
    if unclear is not None and not shown:
        bare, longer = re.sub("[.,]", "", unclear), f"{unclear}0"
        cause = f"{unclear!r} may have a thousands mark or decimals; write {bare} or {longer}"
        raise blame(cells.index(unclear), cause)

    table, is_long = _FROM[next(iter(shown), ".")], False
    floats: dict[Cell, float] = {}
    for cell, value in plain.items():
        if isinstance(value, str):
            plain[cell] = value = value.translate(table)
        size = floats[cell] = float(value)
        if not abs(size) < _LARGEST and not (infinite and value in ("inf", math.inf)):
            raise blame(cells.index(cell), f"{cell} is too large")
        is_long = is_long or (exact and not isinstance(value, float) and _loses(value, size))
    if not is_long:
        return np.fromiter(map(floats.__getitem__, cells), np.float64, len(cells))
    decimals = {cell: Decimal(str(value)) for cell, value in plain.items()}
    return np.array([decimals[cell] for cell in cells], object)


def _if_plain(cells: Sequence[Cell], has_point: bool, exact: bool) -> np.ndarray | None:
    """Parse the usual large table quickly: all floats, or all digits and decimal points."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        text = "\n".join(cast("Sequence[str]", cells))
        if _UNUSUAL.search(text) or ("." in text and not has_point):
            return None
        if max(map(len, text.split("\n"))) > (_DIGITS if exact else 60):
            return None
    elif not kinds <= {float, int}:
        return None
    try:
        values = np.array(cells, np.float64)
    except ValueError:
        return None
    return values if (abs(values) < 10**_DIGITS).all() else None


def _loses(value: Cell, rounded: float) -> bool:
    if abs(rounded) >= 10**_DIGITS:
        return rounded != math.inf
    text = str(value)
    return len(text) > _DIGITS and Decimal(text) != Decimal(repr(rounded))


def _ascii(text: str) -> str:
    if text.isascii() or any(unicodedata.category(char) == "No" for char in text):  # as in 5²
        return text
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def _is_error(text: str) -> bool:
    return text == UNCALCULATED or bool(re.fullmatch(r"#(N/A|NV|[A-Z/0]+[!?]|#+)", text))


def _fault(text: str) -> str:
    if not text:
        return "has an empty cell"
    if text in DASHES:
        return "has a dash for a number"
    if text == UNCALCULATED:
        return "has a formula that was never calculated; recalculate the workbook and save it"
    if _is_error(text):
        return f"has the spreadsheet error {text[:30]}"
    if _CLOCK.fullmatch(text):
        return f"{text[:30]!r} is formatted as a time; write a number of hours or of minutes"
    if _DATE.fullmatch(text):
        return f"{text[:30]!r} is a date, not a number"
    advice = "; write it without a unit" * words.mentions(text, words.UNITS)
    return f"{text[:30]!r} is not a number{advice}"
