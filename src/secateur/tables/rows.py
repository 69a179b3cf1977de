"""Refuses rows that do not stand for one job or one item."""

import re
from collections.abc import Callable

from secateur.tables import evidence, roles, words
from secateur.tables.grid import Column, Grid, text_of
from secateur.tables.totals import statistic_of

_FOOTER = 3  # rows at most
_LIMITS = words.CAPACITY | {"shift", "available", "availability", "limit", "schicht"}
_ABOUT_LIMITS = _LIMITS | {"length", "time", "per", "machine", "max", *words.UNITS}


def check_no_parameters(grid: Grid, noun: str, is_stray: Callable[[str], bool]) -> None:
    """Refuse a row like `Setup,10,15` or `Machines,1,2`, which describes the columns."""
    if grid.names is None or grid.has_given_names:
        return
    for row, name in enumerate(grid.names.cells):
        if not isinstance(name, str):
            continue
        if evidence.names_parameter(name) or (is_stray(name) and not _may_be_total(name)):
            cause = (
                "seems to state a limit, a setup or the like, which is not supported; to solve "
                f"without, give {roles.ignoring([name])}, or rename it if it is {noun}"
            )
            raise grid.error_at(row, None, cause)


def _may_be_total(name: str) -> bool:
    return statistic_of(name) is not None or words.mentions(name, words.TOTAL)


def repeats(column: Column) -> bool:
    """Whether a column's values come at least one and a half times each, on average."""
    return 3 * len({*column.cells}) <= 2 * len(column.cells)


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
