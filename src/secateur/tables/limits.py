"""Finds the capacities of a table of items, and the column that each is for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from secateur.common.errors import InputError
from secateur.common.wording import abridged
from secateur.tables import evidence, numbers, words
from secateur.tables.grid import Column, Grid, shown, text_of
from secateur.tables.numbers import Cell

_CAPACITY = words.CAPACITY | {"capacities", "kapazitaet"}
_LIMIT = _CAPACITY | words.set_of(
    "limit limits limite limites grenze grenzen max maximum maximal maximale maximales maximo "
    "maxima allowed available payload nutzlast zuladung"
)
_SPARE = words.set_of(
    "of the per in de du del total van truck lorry vehicle container trailer lkw camion"
)
_OF_MASS = words.WEIGHT | {"load", "payload", "nutzlast", "zuladung"}


class Stated(NamedTuple):
    """A capacity on a sheet. Its column is None if nothing says which it is for."""

    column: Column | None
    cell: Cell
    line: int
    units: tuple[str, ...]
    """Those that its name and its format show."""


def headed(grid: Grid, given: Mapping[Any, Any]) -> dict[Column, Any]:
    """Find the columns of the user's capacities: as written, in any case, or without a unit."""
    found: dict[Column, Any] = {}
    for heading, capacity in given.items():
        wanted = words.folded(heading)
        columns = (
            [c for c in grid.columns if c.heading == str(heading)]
            or [c for c in grid.columns if words.folded(c.heading) == wanted]
            or [c for c in grid.columns if words.folded(re.split(r"[(\[]", c.heading)[0]) == wanted]
        )
        if len(columns) != 1:
            headings = abridged([column.name for column in grid.columns if column.heading], 12)
            cause = f"{'several columns have' if columns else 'no column has'} that heading"
            raise grid.error(f"a capacity is for {shown(heading)}, but {cause}; see {headings}")
        if columns[0] in found:
            raise grid.error(f"the column {columns[0].name} is given two capacities")
        found[columns[0]] = capacity
    return found


def take_stated(grid: Grid, profit: Column) -> list[Stated]:
    """Take the rows and columns that state capacities out of the grid."""
    own = [c for c in grid.columns if not (c.role or c is profit) and _heads_capacity(c.heading)]
    grid.columns = [column for column in grid.columns if column not in own]
    loads = [c for c in grid.columns if not (c.is_text or c.is_index or c is profit)]
    loads = [column for column in loads if column.role or not words.heads_names(column.heading)]
    stated = [
        _stated(grid, _named(column.heading, loads), column.heading, line, column.place, cell)
        for column in own
        for line, cell in zip(grid.lines, column.cells, strict=True)
        if cell != ""
    ]
    for row in grid.outside:
        if found := [*_in_row(grid, row.line, dict(enumerate(row.cells)), loads, profit)]:
            stated += found
            name = shown(next(cell for cell in row.cells if cell != ""))
            grid.left_out = [e for e in grid.left_out if e.reason == "ignored" or e.name != name]
    texts = [column for column in grid.columns if column.is_text or column.is_index][:3]
    suspects = (
        index
        for column in texts or grid.columns[:1]
        for index, cell in enumerate(column.cells)
        if isinstance(cell, str) and words.mentions(cell, _LIMIT)
    )
    gone = []
    for index in sorted({*suspects}):
        cells = {column.place: column.cells[index] for column in grid.columns}
        if found := [*_in_row(grid, grid.lines[index], cells, loads, profit)]:
            stated += found
            gone.append(index)
    grid.drop_rows(gone)
    return stated


def names_limit(name: Cell) -> bool:
    """Whether a row's name is like `Max weight`, `Payload (kg)` or `Volume limit`."""
    measures = _OF_MASS | {"volume", "volumen", "cost", "size"}
    is_known = words.says(name, _LIMIT | _SPARE | measures | words.UNITS)
    return is_known and words.mentions(name, _LIMIT) and words.mentions(name, measures)


def value_of(grid: Grid, stated: Sequence[Stated], used: Sequence[Column], unit: str) -> Any:
    """Return the one number that these state, in the notation of the columns that are `used`."""
    if not stated:
        return None
    for each in stated:
        for own in each.units:
            if own and unit and own != unit:
                cause = f"the capacity is in {shown(own)}, but the weights in {shown(unit)}"
                raise grid.sheet.error(each.line, f"{cause}; give both in one unit")

    def blame(index: int, cause: str) -> InputError:
        return grid.sheet.error(stated[min(index, len(stated) - 1)].line, f"the capacity: {cause}")

    cells = [each.cell for each in stated]
    shows = numbers.witness([*cells, *(cell for column in used for cell in column.cells)])
    values = numbers.parse([*cells, *filter(None, [shows])], blame, has_point=grid.sheet.has_point)
    for each, value in zip(stated, values, strict=False):
        if value != values[0]:
            raise grid.sheet.error(each.line, "this is a second capacity")
        if value < 0:
            raise grid.sheet.error(each.line, f"the capacity {shown(each.cell)} is negative")
    return values.tolist()[0]


def _heads_capacity(heading: str) -> bool:
    """Whether a heading is like `Capacity (kg)` or `Volume capacity`."""
    return words.says(heading, _CAPACITY) or (
        words.mentions(heading, _CAPACITY - {"budget"})
        and words.says(heading, _CAPACITY | _SPARE | _OF_MASS | words.SIZE | words.UNITS)
    )


def _in_row(
    grid: Grid, line: int, row: Mapping[int, Cell], loads: list[Column], profit: Column
) -> Iterator[Stated]:
    """Read a row like `Capacity,,1000,7` by its places, or one like `Max volume,7` by its name."""
    filled = {at: cell for at, cell in row.items() if cell != "" and cell not in words.MISSING}
    cells = {at: cell for at, cell in filled.items() if numbers.stands_for_number(cell)}
    texts = [(at, text_of(cell)) for at, cell in filled.items() if at not in cells]
    if not (cells and texts and words.mentions(texts[0][1], _LIMIT)):
        return
    (start, name), *remarks = texts
    by_place = {column.place: column for column in loads}
    if any(at in by_place or at == profit.place or words.unit_of(text) for at, text in remarks):
        return
    is_general = words.says(name, _LIMIT | _SPARE | {"load"})
    if len(cells) == 1:
        ((place, cell),) = cells.items()
        column = _named(name, loads)
        if column is None and is_general and place in by_place and place != start + 1:
            is_limited = evidence.of_load(by_place[place].heading) == "limit"
            column = by_place[place] if is_limited else None
        is_plain = words.says(name, _CAPACITY) or (is_general and place in by_place)
        if column is not None or is_plain:
            yield _stated(grid, column, name, line, place, cell)
    elif is_general and profit.place not in cells:
        for place in cells.keys() & by_place.keys():
            yield _stated(grid, by_place[place], "", line, place, cells[place])


def _named(name: str, loads: list[Column]) -> Column | None:
    """Return the one column that a name like `Max volume` or `Capacity (m3)` speaks of."""
    own = {*words.words_of(name)}
    rest, unit = own - _LIMIT - _SPARE, words.unit_of(name)
    if rest:
        found = [c for c in loads if rest <= {*words.words_of(c.heading, brackets=True)}]
    else:
        found = [c for c in loads if unit and words.unit_of(c.heading) == unit]
    if not found and own & _OF_MASS and rest <= _OF_MASS | words.UNITS:
        found = [column for column in loads if words.mentions(column.heading, _OF_MASS)]
    return found[0] if len(found) == 1 else None


def _stated(
    grid: Grid, column: Column | None, name: str, line: int, place: int, cell: Cell
) -> Stated:
    formats = grid.sheet.units.get(line, {}).get(place, ())
    return Stated(column, cell, line, (words.unit_of(name), *formats))
