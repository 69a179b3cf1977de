"""Decides in which unit a shop's times are counted: in the table's own, or else in minutes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from secateur.tables import durations, roles, units, words
from secateur.tables.grid import Column, Grid, Guess, text_of

_IN_TITLE = re.compile(r"(?:\bin |\ben |[(\[])([a-z]+)\b")
_IN_HOURS = re.compile(r"[\d.,]+ ?(h[a-z]*|st[a-z]+)\.?", re.IGNORECASE)


class Scale(NamedTuple):
    """How the times of a shop are counted."""

    plain: str
    """The unit of a time that shows none, or an empty string if nothing says."""
    is_minutes: bool
    """Whether all are converted to minutes. Otherwise all have the unit `plain`."""
    is_mixed: bool = False
    """Whether the processing times must be converted one by one."""
    is_evident: bool = True
    """Whether a plain due time, or the like, can be taken to have the unit of the times."""


def stated_units(grid: Grid, columns: Sequence[Column]) -> dict[str, str]:
    """Return the units that headings, formats and typed cells show, each with a column's name."""
    found = _of_plain_cells(grid, columns)
    typed = next(filter(durations.has_typed, columns), None)
    return found | ({"minutes": typed.name} if typed else {})


def take_unit_column(grid: Grid) -> None:
    """Give each row's numbers the unit that it has in a column like `Unit: min, h, min`."""
    for column in (c for c in grid.columns if words.mentions(c.heading, words.UNIT) and not c.role):
        own = [words.TIME_UNITS.get(words.folded(cell).rstrip(".")) for cell in column.cells]
        if 2 * own.count(None) < len(own):
            places = [each.place for each in grid.columns]
            given = {
                line: dict.fromkeys(places, (unit or text_of(cell),))
                for line, unit, cell in zip(grid.lines, own, column.cells, strict=True)
                if cell != ""
            }
            grid.sheet = replace(grid.sheet, units={**grid.sheet.units, **given})
            grid.columns = [each for each in grid.columns if each is not column]


def scale_of(grid: Grid, others: Mapping[str, str], *, has_begin: bool) -> Scale:
    """Choose the scale for a table of times alone, beside times whose units are `others`."""
    for column in grid.columns:
        if unit := durations.unit_of(column):
            units.check_formats(grid, [column], {unit: column.name})
    own = [*_of_plain_cells(grid, grid.columns)] or in_titles(grid)
    typed = [cell for column in grid.columns for cell in durations.typed_cells(column)]
    for unit in sorted(others.keys() - durations.MINUTES.keys() - {*own}):
        raise grid.error(
            f"{others[unit]} is in {unit}, unlike the times; write dates and give --begin, or to "
            f"solve without, give {roles.ignoring([others[unit]])}"
        )
    if len(own) > 1:
        return Scale("", is_minutes=True, is_mixed=True, is_evident=False)
    if own:
        is_minutes = bool(typed or has_begin or others.keys() - own)
        return Scale(own[0], is_minutes, is_mixed=bool(typed))
    if typed:
        are_hours = all(map(_IN_HOURS.fullmatch, typed))
        return Scale("", is_minutes=True, is_mixed=True, is_evident=not are_hours)
    for unit in sorted(others.keys() - {"minutes"}):
        raise grid.error(
            f"{others[unit]} is in {unit}, but the times have no unit; put theirs in the headings, "
            f"as in {grid.columns[0].name} (min), or give {roles.ignoring([others[unit]])}"
        )
    if not (others or has_begin):
        return Scale("", is_minutes=False)
    grid.remarks.append(Guess("times without a unit are taken for minutes"))
    return Scale("minutes", is_minutes=True)


def _of_plain_cells(grid: Grid, columns: Sequence[Column]) -> dict[str, str]:
    found = {durations.unit_of(column): column.name for column in columns}
    for formats in filter(None, map(grid.sheet.units.get, grid.lines)):
        found |= {unit: c.name for c in columns for unit in formats.get(c.place, ())}
    return {unit: name for unit, name in found.items() if unit}


def in_titles(grid: Grid) -> list[str]:
    """Return the unit in a title or a footnote like `All times in hours`, if they name only one."""
    texts = (words.folded(str(cell)[:200]) for row in grid.outside for cell in row.cells)
    named = {words.TIME_UNITS.get(word) for text in texts for word in _IN_TITLE.findall(text)}
    found = [unit for unit in named if unit]
    return found if len(found) == 1 else []
