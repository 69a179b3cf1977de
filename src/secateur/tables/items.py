"""Reads a table of knapsack items: a value, a weight for each limit, and perhaps a quantity."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from secateur.model.left_out import LeftOut
from secateur.model.spaces import MAX_ITEMS
from secateur.tables import contents, evidence, limits, numbers, pieces, roles, totals, units, words
from secateur.tables.grid import Column, Grid, Guess, shown
from secateur.tables.rows import check_no_footer, check_no_parameters

_LOAD = frozenset({"load", "payload", "ladung", "carga"})
_RETURN = words.set_of("npv kapitalwert")
_IN_STOCK = (words.QUANTITY - {"amount"}).union(
    pieces.STOCK, words.set_of("in on max maximum no nr num number of items")
)
_EXTENT = words.DIMENSION | {"temperature"}


class Limit(NamedTuple):
    """A limit of a knapsack, as the user gave it."""

    heading: str
    weights: Any
    capacity: Any
    stated: Any = None
    """The file's own capacity, if it has one."""


class Items(NamedTuple):
    """A knapsack as the user gave it, with a reader's remarks and what it has left out."""

    profits: Any
    limits: list[Limit]
    quantities: Any = None
    labels: Sequence[Any] | None = None
    account: Sequence[str] = ()
    left_out: Sequence[LeftOut] = ()


def looks_like_items(grid: Grid) -> bool:
    """Whether a table's headings name values, and it has weights or a row of budgets."""
    ends = (cell for column in grid.columns for cell in (*column.cells[:1], *column.cells[-2:]))
    return grid.has("value", words.PROFIT | _RETURN) and (
        grid.has("weight", words.WEIGHT | _LOAD | words.SIZE)
        or any(words.says(cell, words.CAPACITY) for cell in ends)
    )


def read_items(grid: Grid, capacity: Any = None) -> Items:
    """Read knapsack items. The columns are found by heading, as nothing else tells them apart.

    `capacity` takes the place of what the table states. For several limits, it maps headings.
    """
    roles.check_given(grid, (*roles.OF_ITEMS, "quantity", "limit"))
    given = limits.headed(grid, capacity) if isinstance(capacity, Mapping) else {}
    if (profit := grid.find("value", words.PROFIT, _RETURN, words.WORTH)) is None:
        raise _no_header(grid)
    stated = limits.take_stated(grid, profit)
    weights = _weights(grid, profit, given, stated)
    if capacity is not None and not isinstance(capacity, Mapping):
        if len(weights) > 1:
            cause = f"there are {len(weights)} limits, so a capacity must name its column"
            raise grid.error(f"{cause}, as in {_option(weights[0])}")
        given = {weights[0]: capacity}
    quantity = _quantity(grid, profit, weights)
    used = [*dict.fromkeys([profit, *weights, *filter(None, [quantity])])]
    _settle_others(grid, used)
    check_no_parameters(grid, "an item", evidence.names_no_item)
    totals.drop_total_rows(grid, grid.columns)
    grid.check_size("items", MAX_ITEMS)
    values = grid.numbers(used)
    units.check_formats(grid, [profit], units.in_headings([profit]))
    own = [_stated_for(grid, column, stated, used) for column in weights]
    grid.check_not_negative(values[:, 1:], used[1:])
    totals.check_no_unnamed_sums(grid, used, values)
    check_no_footer(grid, "an item")
    _remark_on(grid, profit, weights)
    read = dict(zip(used, values.T, strict=True))
    quantities = None
    if quantity is not None:
        quantities = _whole(grid, quantity, read[quantity])
        read[quantity] = np.ones(len(values), int)  # what a piece takes of a limit on their number
    found = [
        Limit(column.heading, read[column], given.get(column, filed), filed)
        for column, filed in zip(weights, own, strict=True)
    ]
    return Items(read[profit], found, quantities, grid.labels(), grid.remarks, grid.left_out)


def suits_decimal_point(grid: Grid, weights: np.ndarray) -> bool:
    """Whether the table that was read shows that a capacity like 1.500 is not 1500."""
    if shows := numbers.witness(cell for column in grid.columns for cell in column.cells):
        return numbers.mark_of(shows) == "."
    return any(weight % 1 for weight in weights)


def _no_header(grid: Grid) -> Exception:
    return grid.error(
        "items need a header with a column weight and a column value; or name them, as in "
        "--column HEADING=weight --column HEADING=value (columns=)"
    )


def _weights(
    grid: Grid, profit: Column, given: Mapping[Column, Any], stated: list[limits.Stated]
) -> list[Column]:
    """Find the columns that are limited. A capacity that names none is for the only one left."""
    named = {*given, *(each.column for each in stated if each.column)}
    unnamed = [each for each in stated if each.column is None]
    rest = [c for c in grid.columns if c not in named and c.role in ("weight", "limit")]
    if not rest and (unnamed or not named):
        others = Grid(grid.sheet, [c for c in grid.columns if c not in named], [], grid.header)
        weight = others.find("weight", words.WEIGHT, _LOAD, words.SIZE)
        rest = [] if weight in (None, profit) else [*filter(None, [weight])]
    if not (weights := [c for c in grid.columns if c in named or c in rest]):
        raise _no_header(grid)
    if unnamed and len(weights) > 1 and len(rest) != 1 and not given.keys() >= {*weights}:
        cause = "it is not clear which column this capacity is for; move it below that one"
        raise grid.sheet.error(unnamed[0].line, cause)
    if rest[1:] or (rest and named and not unnamed):
        raise _no_capacity(grid, rest[-1])
    if len(rest or weights) == 1:
        stated[:] = [each._replace(column=each.column or (rest or weights)[0]) for each in stated]
    for column in (each for each in weights if not each.role):
        if column not in given and column in named and words.mentions(column.heading, _EXTENT):
            cause = f"the column {column.name} has a capacity, but that may be for each item"
            advice = f"give {roles.assigning([column.heading], 'weight')}"
            raise grid.error(f"{cause}; if it is for their sum, {advice}")
    return weights


def _says_stock(column: Column) -> bool:
    """Whether a heading is like `Qty` or `In stock`, unlike `Min qty` or `Number of pallets`."""
    return words.says(column.heading, _IN_STOCK)


def _quantity(grid: Grid, profit: Column, weights: list[Column]) -> Column | None:
    """Find the column that counts the pieces of each item, unless each has one.

    It is among the `weights` if the number of pieces is limited.
    """
    others = [c for c in grid.columns if c is not profit and (c not in weights or _says_stock(c))]
    found = [column for column in grid.columns if column.role == "quantity"] or [
        column
        for column in others
        if not column.role and _role(column) == "quantity" and not _is_always(grid, column, 1)
    ]
    if not found:
        return None
    column = found[-1]
    counting = roles.assigning([column.heading], "quantity")
    whole = roles.ignoring([column.heading])
    if column in weights:
        whole = roles.assigning([column.heading], "weight")
    if found[1:] or not (column.role or (_says_stock(column) and weights != [column])):
        cause = f"the column {column.name} may count the pieces that can be taken"
        raise grid.error(f"{cause}; if so, give {counting}; if not, give {whole}")
    if not column.role:
        figures = [profit, *(each for each in weights if each is not column)]
        if doubt := pieces.doubt(grid, column, figures):
            raise grid.error(
                f"{doubt}; if values and weights are all for one, give {counting}; if they are all "
                f"for a row that goes whole, give {whole}; if they are mixed, make them alike first"
            )
        remark = f"{column.name} counts the pieces, and the other numbers are for one piece"
        grid.remarks.append(Guess(remark))
    return column


def _is_always(grid: Grid, column: Column, idle: int) -> bool:
    """Whether a column is blank or holds this number, other than in rows of totals."""
    labels = [each.cells for each in grid.columns if each.is_text or each.is_index][:3]
    cells = [
        cell
        for row, cell in enumerate(column.cells)
        if not any(totals.is_summary(own[row]) for own in labels)
    ]
    filled = [cell for cell in cells if cell not in ("", "-")]
    return all(numbers.whole(cell) == idle for cell in (cells if idle and filled else filled))


def _settle_others(grid: Grid, used: list[Column]) -> None:
    """Leave out the other columns, but refuse any that may be a limit or another constraint."""
    for column in [each for each in grid.columns if each not in used]:
        role = column.role or _role(column)
        if role == "limit" and not _is_always(grid, column, 0):
            raise _no_capacity(grid, column)
        if role == "quantity" and not _is_always(grid, column, 1):
            raise roles.unknown_roles(grid, [column], ["ignore"])
        if role in ("limit", "quantity"):
            grid.leave_out([column], "makes no difference")
    roles.refuse_unmodelled(grid, [c for c in grid.columns if c not in used], _role)
    roles.refuse_unclear(grid, [c for c in grid.columns if c not in used and _may_constrain(c)])
    grid.take_names(used)
    roles.settle_others(grid, used, evidence.of_load)


def _no_capacity(grid: Grid, column: Column) -> Exception:
    cause = f"the column {column.name} may be one of several limits, but has no capacity"
    advice = f"give one for each, as in {_option(column)}"
    return grid.error(
        f"{cause}; {advice}; to solve without, give {roles.ignoring([column.heading])}"
    )


def _option(column: Column) -> str:
    name = shown(column.heading)
    return f'--capacity "{name}=LIMIT" (capacity={{{name!r}: LIMIT}})'


def _stated_for(grid: Grid, column: Column, stated: list[limits.Stated], used: list[Column]) -> Any:
    unit = units.check_formats(grid, [column], units.in_headings([column]))
    own = [each for each in stated if each.column is column]
    return limits.value_of(grid, own, used, unit or words.unit_of(column.heading))


def _whole(grid: Grid, column: Column, quantities: np.ndarray) -> np.ndarray:
    for row in np.flatnonzero(quantities % 1)[:1]:
        raise grid.error_at(row, column, f"{column.cells[row]} is not a whole number of pieces")
    return quantities


def _remark_on(grid: Grid, profit: Column, weights: list[Column]) -> None:
    if not (weights[1:] or words.says(weights[0].heading, words.WEIGHT)):
        grid.remarks.append(f"the weights are {weights[0].name}")
    if not words.says(profit.heading, words.PROFIT):
        grid.remarks.append(f"the values are {profit.name}")


def _role(column: Column) -> str | None:
    if column.is_index or (column.is_text and words.heads_names(column.heading)):
        return None
    heading = pieces.PER_PIECE.sub("", column.heading[:200])
    is_stock = words.says(heading, _IN_STOCK) and words.mentions(heading, pieces.STOCK)
    role = "quantity" if is_stock else evidence.of_load(heading)
    is_counted = role == "quantity" and any(map(numbers.has_digit, column.cells))
    return role if is_counted or not column.is_text or contents.holds_amounts(column) else None


def _may_constrain(column: Column) -> bool:
    """Whether a column of text may state a constraint: amounts with units, or yes and no."""
    if not column.is_text or column.place == 0 or words.heads_names(column.heading):
        return False
    is_aside = evidence.of_load(column.heading) == "ignore"
    is_known = is_aside or words.says(column.heading, words.CAPACITY | words.WORTH | words.PROFIT)
    return not is_known and (contents.holds_amounts(column) or contents.holds_ticks(column))
