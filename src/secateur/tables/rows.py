"""Rows that do not stand for one job or one item."""

import re

from secateur.tables import numbers, totals, words
from secateur.tables.grid import Column, Grid, text_of

_FOOTER = 3  # rows at most
_LIMITS = words.CAPACITY | {"shift", "available", "availability", "limit", "schicht"}
_ABOUT_LIMITS = _LIMITS | {"length", "time", "per", "machine", "max", *words.UNITS}


def quantities(grid: Grid) -> list[Column]:
    """The columns that say how many pieces a row stands for."""
    named = (c for c in grid.columns if words.heads_quantities(c.heading) and not c.is_index)
    return [c for c in named if not c.is_text or any(map(numbers.has_digit, c.cells))]


def check_single(grid: Grid, counts: list[Column]) -> None:
    """Refuse quantities other than 1: leaving them out would give another problem."""
    for column in counts:
        for row, cell in enumerate(column.cells):
            is_total = grid.names is not None and totals.is_summary(grid.names.cells[row])
            if numbers.whole(cell) != 1 and not is_total:
                cause = (
                    "quantities are not supported; give each piece a row, or delete the column, "
                    "or rename it if it holds none"
                )
                raise grid.error_at(row, column, cause)


def check_no_footer(grid: Grid, noun: str) -> None:
    """Refuse last rows that are set apart, or named, like `Shift length,480,480`."""
    if grid.names is None:
        return
    names = [text_of(cell) for cell in grid.names.cells]
    starts = [row for row, line in enumerate(grid.lines) if row and line in grid.breaks]
    last = starts[-1] if starts else len(names)
    for row in range(min(last, len(names) - 1), len(names)):
        if words.mentions(names[row], _LIMITS) and words.says(names[row], _ABOUT_LIMITS):
            cause = f"seems to state a limit; delete it, or rename it if it is {noun}"
            raise grid.error_at(row, None, cause)
    if not starts:
        return
    shortest = min(end - start for start, end in zip([0, *starts], starts, strict=False))
    forms = [re.sub(r"\d+|\b\w\b", "0", name) for name in names]  # Job 7 belongs with Job 6
    if len(names) - last <= min(_FOOTER, shortest - 1) and {*forms[last:]} - {*forms[:last]}:
        cause = (
            f"follows a blank row, and may be {noun} or a footnote; delete the blank row if it "
            "counts, or else this one"
        )
        raise grid.error_at(last, None, cause)
