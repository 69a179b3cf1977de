"""Gathers what `flowshop` is given, from arrays, lists, Series and a DataFrame alike."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from secateur import InputError
from secateur.problems.arguments import check_lists
from secateur.problems.flowshop.sheets import changeovers_for, shop_in
from secateur.toolkit.tables import (
    Roles,
    Scale,
    calendar,
    frame_grid,
    given_moments,
    is_frame,
    is_series,
)

_MOMENTS = {"releases": "release", "dues": "due"}
_TERMS = "releases", "dues", "weights", "quantities"


def gathered(
    times: Any,
    given: Mapping[str, Any],
    roles: Roles,
    objective: str | None,
    begin: calendar.Begin | None,
) -> dict[str, Any]:
    """Join the arguments that are not None with those of a DataFrame, as `shop_in` gives them."""
    given = {key: value for key, value in given.items() if value is not None}
    labels, changeovers = given.get("labels"), given.pop("changeovers", None)
    check_lists(labels=labels, machines=given.get("machines"))
    if is_frame(times):
        aim = objective or ("tardiness" if "dues" in given else None)
        grid = roles.apply(frame_grid("times", times))
        shop, scale = shop_in(grid, objective=aim, begin=begin, changeovers=changeovers)
    else:
        roles.check_none("an array")
        matrices = changeovers_for(changeovers, labels, given.get("machines"))
        shop, scale = {"times": times, "changeovers": matrices, "account": []}, Scale("", False)
    for key in (key for key in _TERMS if key in given):
        if key in shop:
            raise InputError(f"{key} are given, and times has them too; drop or ignore that column")
        values = _in_order(key, given[key], shop.get("labels") if labels is None else labels, times)
        if key in _MOMENTS and (scale.is_minutes or not all(map(_is_plain, values))):
            values, remarks = given_moments(key, values, _MOMENTS[key], scale, begin)
            shop["account"] += remarks
        given[key] = values
    return shop | given


def _is_plain(value: Any) -> bool:
    is_number = isinstance(value, numbers.Number) and not isinstance(value, np.timedelta64)
    return is_number or value is None or type(value).__name__ == "NAType"


def _in_order(name: str, values: Any, labels: Sequence[Any] | None, times: Any) -> Any:
    """Match a Series or a mapping with the jobs' names, or else with the rows of their frame."""
    rows = times.index if hasattr(times, "iloc") else None
    if is_series(values) and rows is not None and values.index.equals(rows):
        return values
    if not (is_series(values) or isinstance(values, Mapping)):
        check_lists(**{name: values})
        return values
    own = {str(key): value for key, value in values.items()}
    for keys in ([*map(str, each)] for each in (labels, rows) if each is not None):
        if len(own) == len(values) and sorted(own) == sorted(keys):
            return [own[key] for key in keys]
    has_no_names = labels is None and rows is None
    if is_series(values) and (has_no_names or [*values.index] == [*range(len(values))]):
        return values
    raise InputError(f"the index of {name} must name each job once; a list goes by position")
