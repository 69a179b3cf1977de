"""The stops of a route, from the arrays or DataFrames that `tsptw` is given."""

from typing import Any

import numpy as np

from secateur import InputError
from secateur.problems.arguments import as_array
from secateur.problems.decimals import widened
from secateur.problems.tsp.metrics import ALL_METRICS
from secateur.problems.tsp.model import with_metric
from secateur.toolkit import one_of
from secateur.toolkit.tables import Matrix, Points, Roles, frame_grid, is_frame, is_series, routes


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
        stops = routes.Stops(Matrix(travel, None, [], []))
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
    if isinstance(given, np.ndarray | np.generic) and given.dtype.kind in "mM":
        given = given.astype(f"{given.dtype.kind}8[s]")
    if np.any(getattr(given, "_mask", False)):
        raise InputError("the times have masked entries; give each a value")
    entries = as_array(given)
    return (widened(entries) if entries.dtype.kind == "f" else entries).astype(object)


def _ends(windows: np.ndarray) -> dict[str, np.ndarray]:
    if windows.shape[1:] != (2,):
        raise InputError("windows must have a pair of opening and closing times for each place")
    return {"opens": windows[:, 0], "closes": windows[:, 1]}
