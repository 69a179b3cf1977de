"""Checks that numbers have one unit, also where only a cell's number format shows it."""

from collections.abc import Iterable, Mapping, Sequence

from secateur.tables import words
from secateur.tables.grid import Column, Grid, shown


def in_headings(columns: Iterable[Column]) -> dict[str, str]:
    """Return the known units that the headings name, each with a heading that does."""
    named = (c for c in columns if len(words.words_of(c.heading, brackets=True)) > 1)
    units = {words.unit_of(column.heading): column.name for column in named}
    return {unit: name for unit, name in units.items() if words.is_unit(unit)}


def check_formats(grid: Grid, columns: Sequence[Column], stated: Mapping[str, str]) -> str:
    """Return the cells' one unit, if any, or refuse them. `stated` comes from `in_headings`."""
    first, where = next(((unit, f"the heading {at}") for unit, at in stated.items()), ("", ""))
    for row, line in enumerate(grid.lines):
        units = grid.sheet.units.get(line, {})
        for column in columns if units else ():
            for unit in units.get(column.place, ()):
                if not first:
                    first, where = unit, f"{grid.sheet.unit} {line}, column {column.name},"
                elif unit != first:
                    cause = f"its format shows {shown(unit)}, but {where} has {shown(first)}"
                    raise grid.error_at(row, column, f"{cause}; give all in one unit")
    return first
