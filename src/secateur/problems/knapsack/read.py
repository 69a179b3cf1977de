"""Reading a knapsack, from a spreadsheet or from a benchmark file."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from secateur import InputError, Problem
from secateur.problems.decimals import exact
from secateur.problems.kind import Kind, Sheets, Text, naming
from secateur.problems.knapsack import layouts
from secateur.problems.knapsack.model import knapsack, problem_of
from secateur.toolkit import tables


def _from_sheets(sheets: Sheets) -> Problem:
    items = tables.read_items(sheets.table, sheets.options.get("capacity"))
    points = [tables.suits_decimal_point(sheets.table, limit.weights) for limit in items.limits]
    return _built(sheets.name, items, has_point=any(points))


def _from_text(text: Text) -> Problem:
    instances = layouts.read_instances(text.path, text.lines)
    found = text.pick(instances, [each.name for each in instances])
    if isinstance(capacity := text.options.get("capacity", found.capacity), Mapping):
        raise InputError(f"{text.name}: has no headings for a capacity to name; give one number")
    items = tables.Items(
        found.profits, [tables.Limit("weight", found.weights, capacity, found.capacity)]
    )
    has_point = any(weight % 1 for weight in found.weights) and "," not in text.content
    return _built(text.name, items, has_point=has_point)


def _built(name: str, items: tables.Items, *, has_point: bool) -> Problem:
    """Build the problem, with remarks that say which capacities it has.

    `has_point` is whether the file's numbers show that 1.500 is one and a half.
    """
    limits, remarks = [], []
    for limit in items.limits:
        capacity = _capacity(name, limit.capacity, has_point=has_point)
        remark = f"{tables.shown(limit.heading)} up to" if items.limits[1:] else "capacity"
        remark += f" {capacity:f}"
        if limit.stated is not None and (own := exact("capacity", limit.stated)) != capacity:
            remark += f", in place of the file's {own:f}"
        limits.append(limit._replace(capacity=capacity))
        remarks.append(remark)
    items = items._replace(limits=limits, account=[*remarks, *items.account])
    with naming(name):
        return problem_of(items, name=name)


def _capacity(name: str, given: Any, *, has_point: bool) -> Decimal:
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
    return capacity


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    profits, weights, volumes = chance.integers(1, 100, (3, 30)).tolist()
    yield knapsack(profits, weights, 500)
    yield knapsack(profits, [weights, volumes], [500, 400])
    yield knapsack(profits, [weights, volumes], [500, 400], quantities=range(30))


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
