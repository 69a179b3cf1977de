"""The stops of a route, from the arrays or DataFrames that `tsptw` is given."""

import datetime as dt
from fractions import Fraction
from typing import Any

import numpy as np

from secateur import InputError
from secateur.problems.arguments import as_array
from secateur.problems.decimals import widened
from secateur.problems.tsp.metrics import ALL_METRICS
from secateur.problems.tsp.model import with_metric
from secateur.toolkit import one_of
from secateur.toolkit.tables import (
    Matrix,
    Points,
    Roles,
    durations,
    frame_grid,
    is_frame,
    is_series,
    routes,
)


def stops_of(
    travel: Any, points: Any, metric: str | None, windows: Any, service: Any, roles: Roles
) -> routes.Stops:
    """Combine the arguments of these names. The roles are for whichever frame has the columns."""
    if (travel is None) == (points is None):
        raise InputError("give a tour with time windows either travel or points")
    if metric is not None:
        one_of("metric", metric, ALL_METRICS)
    name, given = ("travel", travel) if points is None else ("points", points)
    frames = [(name, given), ("windows", windows)]
    grids = [frame_grid(*each) for each in frames if is_frame(each[1])]
    if not grids:
        roles.check_none("an array")
    routes.apply_roles(roles, grids)

    if is_frame(given):
        stops = routes.read_stops(grids[0], are_points=points is not None, has_metric=bool(metric))
    elif points is None:
        stops = _of_array(travel)
    else:
        stops = routes.Stops(Points(points, metric or "euclidean", None, [], [], are_named=False))
    if isinstance(stops.places, Points):
        stops = stops._replace(places=with_metric(stops.places, metric))
    elif metric not in (None, "euclidean"):
        raise InputError("a metric is for points, not for distances")

    if is_frame(windows):
        stops = stops.with_table(grids[-1])
    elif windows is not None:
        stops = stops.with_times(_ends(_entries(windows)))
    if is_series(service) and stops.places.labels:
        service = _by_name(service, stops.places.labels)
    if service is not None:
        stops = stops.with_times({"service": _entries(service)})
    if windows is None and service is None and not stops.timing:
        raise InputError("give windows, or a DataFrame with columns such as Opens and Closes")
    return stops


def _of_array(travel: Any) -> routes.Stops:
    """Take a table of numbers as it is, and one of durations in minutes."""
    table = None if np.ma.is_masked(travel) else as_array(_without_numpy_times(travel))
    kinds = set() if table is None or table.dtype != object else {*map(type, table.flat)}
    if table is None or not any(issubclass(kind, dt.timedelta | str) for kind in kinds):
        return routes.Stops(Matrix(travel, None, [], []))
    minutes = {at: _minutes(entry) for at, entry in np.ndenumerate(table)}
    if table.ndim != 2 or all(each is None for each in minutes.values()):
        return routes.Stops(Matrix(travel, None, [], []))
    for (row, column), each in minutes.items():
        if each is not None or row == column:
            table[row, column] = each or 0
        elif table[row, column] not in (0, np.inf):
            entry = f"travel[{row}][{column}] is {table[row, column]!r:.40}"
            raise InputError(f"{entry}, which is no duration, unlike other legs")
    return routes.Stops(Matrix(table, None, [], []), unit="minutes")


def _minutes(entry: Any) -> Fraction | None:
    if isinstance(entry, dt.timedelta):
        return Fraction(entry // dt.timedelta(microseconds=1), 60 * 10**6)
    return durations.typed(entry)


def _without_numpy_times(given: Any) -> Any:
    """Replace NumPy's dates and durations, which pass for integers, by Python's own."""
    if is_series(given) and given.dtype.kind == "m":
        given = given.to_numpy()
    is_numpy = isinstance(given, np.ndarray | np.generic)
    if is_numpy and given.dtype.kind in "mM":
        return given.astype("m8[us]" if given.dtype.kind == "m" else "M8[s]").tolist()
    if is_numpy and given.dtype == object:
        given = given.tolist()
    if isinstance(given, list | tuple) and not {*map(type, given)} <= {int, float}:
        return [*map(_without_numpy_times, given)]
    return given


def _by_name(service: Any, labels: list[Any]) -> Any:
    """Put a Series in the order of the places, if its index names them."""
    index = list(service.index)
    if index in (labels, list(range(len(index)))):
        return service
    if len(index) == len(labels) == len({*index}) and {*index} == {*labels}:
        return service.loc[labels]
    if any(isinstance(name, str) for name in index):
        raise InputError("the index of service must have the name of each place, once")
    return service


def _entries(given: Any) -> np.ndarray:
    """Return an array of numbers, texts or Python's own dates and durations."""
    if np.any(getattr(given, "_mask", False)):
        raise InputError("the times have masked entries; give each a value")
    entries = as_array(_without_numpy_times(given))
    return (widened(entries) if entries.dtype.kind == "f" else entries).astype(object)


def _ends(windows: np.ndarray) -> dict[str, np.ndarray]:
    if windows.shape[1:] != (2,):
        raise InputError("windows must have a pair of opening and closing times for each place")
    return {"opens": windows[:, 0], "closes": windows[:, 1]}
