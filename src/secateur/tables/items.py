"""Reads a table of knapsack items, each with a weight and a value."""

from typing import Any, NamedTuple

import numpy as np

from secateur.common.errors import InputError
from secateur.model.left_out import LeftOut
from secateur.model.spaces import MAX_POSITIONS
from secateur.tables import evidence, numbers, roles, totals, units, words
from secateur.tables.grid import Column, Grid, shown
from secateur.tables.layout import filled, is_capacity
from secateur.tables.rows import check_no_footer, check_no_parameters

_LOAD = frozenset({"load", "payload", "ladung", "carga"})


class Items(NamedTuple):
    """The arguments of `knapsack` that a table gives. `capacity` is None if it states none."""

    profits: np.ndarray
    weights: np.ndarray
    capacity: Any
    labels: list[Any] | None
    account: list[str]
    left_out: list[LeftOut]


def looks_like_items(grid: Grid) -> bool:
    """Whether a table's headings name both weights and values."""
    return grid.has("weight", words.WEIGHT | _LOAD | words.SIZE) and grid.has("value", words.PROFIT)


def read_items(grid: Grid) -> Items:
    """Read knapsack items. The columns are found by heading, as nothing else tells them apart."""
    roles.check_given(grid, roles.OF_ITEMS)
    weight = grid.find("weight", words.WEIGHT, _LOAD, words.SIZE)
    profit = grid.find("value", words.PROFIT, words.WORTH)
    if weight is None or profit is None or weight is profit:
        raise grid.error(
            "items need a header with a column weight and a column value; or name them, as in "
            "--column HEADING=weight --column HEADING=value (columns=)"
        )
    used = [profit, weight]
    roles.refuse_unmodelled(grid, [c for c in grid.columns if c not in used], _role)
    roles.refuse_unclear(grid, [c for c in grid.columns if c not in used and _may_constrain(c)])
    grid.take_names(used)
    capacity, limits = _capacity(grid, weight, profit)
    roles.settle_others(grid, used, evidence.of_load)
    check_no_parameters(grid, "an item", evidence.names_no_item)
    totals.drop_total_rows(grid, grid.columns)
    grid.check_size("items", MAX_POSITIONS)
    values = grid.numbers(used)
    units.check_formats(grid, [profit], units.in_headings([profit]))
    formatted = units.check_formats(grid, [weight], units.in_headings([weight]))
    _check_capacity_unit(grid, limits, formatted or words.unit_of(weight.heading))
    grid.check_not_negative(values, used)
    totals.check_no_unnamed_sums(grid, used, values)
    check_no_footer(grid, "an item")
    if not words.says(weight.heading, words.WEIGHT) or not words.says(profit.heading, words.PROFIT):
        grid.remarks.append(f"the weights are {weight.name} and the values {profit.name}")
    return Items(values[:, 0], values[:, 1], capacity, grid.labels(), grid.remarks, grid.left_out)


def suits_decimal_point(grid: Grid, weights: np.ndarray) -> bool:
    """Whether the table that was read shows that a capacity like 1.500 is not 1500."""
    if shows := numbers.witness(cell for column in grid.columns for cell in column.cells):
        return numbers.mark_of(shows) == "."
    return any(weight % 1 for weight in weights)


def _role(column: Column) -> str | None:
    is_capacity = words.says(column.heading, words.CAPACITY)
    if column.is_index or is_capacity or (column.is_text and words.heads_names(column.heading)):
        return None
    role = evidence.of_load(column.heading)
    is_counted = role == "quantity" and any(map(numbers.has_digit, column.cells))
    return role if is_counted or not column.is_text or evidence.holds_amounts(column) else None


def _may_constrain(column: Column) -> bool:
    """Whether a column of text may state a constraint: amounts with units, or yes and no."""
    if not column.is_text or column.place == 0 or words.heads_names(column.heading):
        return False
    is_aside = evidence.of_load(column.heading) == "ignore"
    is_known = is_aside or words.says(column.heading, words.CAPACITY | words.WORTH | words.PROFIT)
    return not is_known and (evidence.holds_amounts(column) or evidence.holds_ticks(column))


def _check_capacity_unit(grid: Grid, limits: dict[str, int], wanted: str) -> None:
    for own, line in limits.items():
        if own and wanted and own != wanted:
            cause = f"the capacity is in {shown(own)}, but the weights in {shown(wanted)}"
            raise grid.sheet.error(line, f"{cause}; give both in one unit")


def _capacity(grid: Grid, weight: Column, profit: Column) -> tuple[Any, dict[str, int]]:
    """Find the capacity in a row or column of that name, and its units with their lines."""
    found = filter(is_capacity, grid.outside)
    rows = [(row.line, len(row.cells) - 1, filled(row)[0], filled(row)[1]) for row in found]
    grid.left_out = [
        each
        for each in grid.left_out
        if each.reason == "ignored" or not words.says(each.name, words.CAPACITY)
    ]
    columns = dict.fromkeys(c for c in grid.columns if words.says(c.heading, words.CAPACITY))
    grid.columns = [column for column in grid.columns if column not in columns]
    for column in columns:
        pairs = zip(grid.lines, column.cells, strict=True)
        rows += [(line, column.place, column.heading, cell) for line, cell in pairs if cell != ""]
    if not rows:
        return None, {}
    limits: dict[str, int] = {}
    for line, place, name, _ in rows:
        for unit in (words.unit_of(name), *grid.sheet.units.get(line, {}).get(place, ())):
            limits.setdefault(unit, line)
    lines, cells = [row[0] for row in rows], [row[-1] for row in rows]

    def blame(index: int, cause: str) -> InputError:
        return grid.sheet.error(lines[min(index, len(lines) - 1)], f"the capacity: {cause}")

    shows = filter(None, [numbers.witness([*cells, *weight.cells, *profit.cells])])
    values = numbers.parse([*cells, *shows], blame, has_point=grid.sheet.has_point)[: len(cells)]
    for index in np.flatnonzero(values != values[:1])[:1]:
        raise grid.sheet.error(lines[index], "this is a second capacity")
    return values.tolist()[0], limits
