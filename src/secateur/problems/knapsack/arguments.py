"""Brings the arguments of `knapsack` into one form, from lists, arrays, Series or DataFrames."""

from collections.abc import Mapping
from typing import Any

from secateur import InputError
from secateur.problems.arguments import check_lists, is_list
from secateur.toolkit import counted, tables
from secateur.toolkit.tables import Items, Limit


def items_of(
    profits: Any, weights: Any, capacity: Any, quantities: Any, labels: Any, roles: tables.Roles
) -> Items:
    """Return the items. Their numbers are not checked yet, unless they come from pandas."""
    if tables.is_series(capacity):
        capacity = capacity.to_dict() if capacity.index.dtype.kind == "O" else list(capacity)
    if tables.is_frame(profits) and weights is not None:
        raise InputError("a DataFrame holds the weights too; give the capacity as capacity=")
    check_lists(profits=profits, weights=weights, quantities=quantities, labels=labels)
    if tables.is_frame(profits):
        return _from_frame(profits, capacity, quantities, labels, roles)
    limits = _limits(weights, capacity)
    lists = [profits, quantities, *(limit.weights for limit in limits)]
    if not any(map(tables.is_series, lists)):
        roles.check_none("a list")
        return Items(profits, limits, quantities, labels)
    if len(limits) == 1 and quantities is None:
        grid = roles.apply(tables.series_grid(profits, limits[0].weights, labels))
        return tables.read_items(grid, limits[0].capacity)
    columns = {"value": profits} | {limit.heading: limit.weights for limit in limits}
    columns |= {"quantity": quantities, "name": labels}
    grid = roles.apply(tables.frame_grid("items", _joined(columns)))
    grid.has_given_names = labels is not None
    for column in grid.columns:
        column.role = column.heading if column.heading in ("value", "quantity") else column.role
    return tables.read_items(grid, {limit.heading: limit.capacity for limit in limits})


def _from_frame(
    frame: Any, capacity: Any, quantities: Any, labels: Any, roles: tables.Roles
) -> Items:
    if is_list(capacity):
        example = "capacity={'Weight': 1000, 'Volume': 7}"
        raise InputError(f"for a DataFrame, several capacities name their columns, as in {example}")
    if quantities is not None:
        raise InputError("a DataFrame holds the quantities too; give it a column quantity")
    items = tables.read_items(roles.apply(tables.frame_grid("items", frame)), capacity)
    return items if labels is None else items._replace(labels=labels)


def _limits(weights: Any, capacity: Any) -> list[Limit]:
    """Pair the weights with the capacities. A DataFrame has a column for each, a matrix a row."""
    is_several = is_list(capacity) or isinstance(capacity, Mapping)
    if tables.is_frame(weights) and is_several:
        headings, rows = [*map(str, weights.columns)], [column for _, column in weights.items()]
    else:
        weights = weights.to_numpy() if is_several and hasattr(weights, "columns") else weights
        rows = [*weights] if _is_matrix(weights) else [weights]
        headings = [f"weight {at + 1}" for at in range(len(rows))] if rows[1:] else ["weight"]
        if isinstance(capacity, Mapping):
            headings = [*map(str, capacity)]
    if isinstance(capacity, Mapping):
        capacity = {str(heading): each for heading, each in capacity.items()}
        if sorted(capacity) != sorted(headings):
            raise InputError(f"capacity must have the keys {headings}, not {[*capacity]}")
        capacity = [capacity[heading] for heading in headings]
    capacities = [*capacity] if is_several else [capacity]
    if len(rows) != len(capacities):
        found = f"{counted(len(rows), 'row')} of weights, but "
        found += counted(len(capacities) * (capacity is not None), "capacity", "capacities")
        raise InputError(f"there {'are' if rows[1:] else 'is'} {found}; each limit has one of each")
    if len({*headings, "value", "quantity", "name"}) < len(headings) + 3:
        raise InputError("each limit needs a name of its own, other than value, quantity and name")
    return [*map(Limit, headings, rows, capacities)]


def _is_matrix(weights: Any) -> bool:
    return weights is not None and len(weights) > 0 and all(map(is_list, weights))


def _joined(columns: dict[str, Any]) -> Any:
    """Make a DataFrame of lists, of which some are Series. Those are matched by their index."""
    first, series = next((key, each) for key, each in columns.items() if tables.is_series(each))
    frame, index = series.to_frame().iloc[:, :0].copy(), series.index
    for heading, cells in columns.items():
        if cells is None:
            continue
        if len(cells) != len(index):
            raise InputError(f"there must be a {heading} for each of the {len(index)} items")
        if tables.is_series(cells) and not index.equals(cells.index):
            if not (index.is_unique and set(index) == set(cells.index)):
                raise InputError(f"the Series for {first} and {heading} must have the same index")
            cells = cells.loc[index]
        frame[heading] = cells.array if tables.is_series(cells) else cells
    return frame.reset_index(drop=True) if columns["name"] is not None else frame
