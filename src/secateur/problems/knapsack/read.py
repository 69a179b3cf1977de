"""Reading a knapsack, from a spreadsheet or from a benchmark file."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from secateur import InputError, Problem
from secateur.problems.decimals import exact
from secateur.problems.kind import Kind, Options, Sheets, Text, built
from secateur.problems.knapsack import layouts
from secateur.problems.knapsack.model import knapsack
from secateur.toolkit import tables


def _from_sheets(sheets: Sheets) -> Problem:
    items = tables.read_items(sheets.table)
    has_point = tables.suits_decimal_point(sheets.table, items.weights)
    capacity, remark = _capacity(sheets.name, items.capacity, sheets.options, has_point=has_point)
    details: Options = {"account": [remark, *items.account], "left_out": items.left_out}
    data = items.profits, items.weights, capacity
    return built(sheets.name, knapsack, *data, labels=items.labels, **details)


def _from_text(text: Text) -> Problem:
    instances = layouts.read_instances(text.path, text.lines)
    found = text.pick(instances, [each.name for each in instances])
    has_point = any(weight % 1 for weight in found.weights) and "," not in text.content
    capacity, remark = _capacity(text.name, found.capacity, text.options, has_point=has_point)
    return built(text.name, knapsack, found.profits, found.weights, capacity, account=[remark])


def _capacity(name: str, stated: Any, options: Options, *, has_point: bool) -> tuple[Any, str]:
    """Return the given capacity or else the file's, and a remark that says which it is.

    `has_point` is whether the file's numbers show that 1.500 is one and a half.
    """
    given = options.get("capacity", stated)
    if given is None:
        raise InputError(f"{name}: holds items, but no capacity; give --capacity (capacity=)")
    if isinstance(given, str):
        (given,) = tables.numbers.parse(
            [given.strip()],
            lambda _, cause: InputError(f"{name}: the given capacity: {cause}"),
            has_point=has_point,
        )
    capacity = exact("capacity", given)
    if capacity < 0 or 0 < capacity < 1e-40:
        raise InputError(f"capacity must be a number of at least 0, not {given}")
    remark = f"capacity {capacity:f}"
    if stated is not None and (own := exact("capacity", stated)) != capacity:
        remark += f", in place of the file's {own:f}"
    return capacity, remark


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    profits, weights = chance.integers(1, 100, (2, 30)).tolist()
    yield knapsack(profits, weights, 500)


KIND = Kind(
    name="knapsack",
    noun="a knapsack",
    options={"capacity": None},
    hints=["capacity"],
    roles=tables.OF_ITEMS,
    from_sheets=_from_sheets,
    suits_table=tables.looks_like_items,
    from_text=_from_text,
    owns_text=lambda text: layouts.is_pisingers(text.content),
    suits_text=lambda text: "capacity" in text.options or layouts.looks_like_items(text.lines),
    samples=_samples,
)
