"""A TSP that is too large for a distance table: its points and rules, and a route's length."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from secateur import INFEASIBLE, InputError, Tour
from secateur.problems.arguments import as_array
from secateur.problems.decimals import widened
from secateur.problems.tsp import misreadings, vicinity
from secateur.problems.tsp.cities import checked_pairs, scale_for
from secateur.problems.tsp.metrics import ALL_METRICS, MAX_ANGLE, MAX_COORDINATE, Metric
from secateur.toolkit import MAX_SIZE

MAX_PLACES = 200_000
_REMEDIES = misreadings.Remedies(
    'use metric="great-circle" for decimal degrees', 'use metric="euclidean", which is not rounded'
)
_GREEDY_NEAREST = 6  # other ends that `_greedy_tour` tries an end of a path with, in a round


class Places(NamedTuple):
    """The data of a TSP without a table. Fields that `Cities` also has mean the same here."""

    points: np.ndarray
    """[city, axis]."""
    offsets: np.ndarray
    """The points as `sphere_offsets` gives them, if the metric is on a sphere."""
    partners: np.ndarray
    """[city]: two cities that fixed edges join it to, or -1."""
    first: np.ndarray
    """A trip to start from, through the extra city if there is one."""
    nearby: np.ndarray
    """[city]: others to choose its neighbours from. It fills the gaps itself."""
    scale: Any
    fine: int
    fixed: int
    """The number of fixed edges, with those that `partners` has no room for."""
    has_rules: bool
    is_open: bool
    is_symmetric: bool
    start: int
    end: int
    size: int

    def identity(self, report: Any) -> tuple[str, tuple[Any, ...]]:
        """Return what checkpoints and results identify the instance by. It must never change."""
        metric = getattr(report, "metric", None)
        return "tsp-points", (self.points, np.sort(self.partners), metric)


class Measures(NamedTuple):
    """One metric's counterparts of `distance_of`, `weight_of` and `length` in `cities`."""

    distance: Callable[[Places, int, int], Any]
    weight: Callable[[Places, int, int], int]
    length: Callable[[Places, np.ndarray], Any]


def check_size(size: int) -> None:
    if not 1 <= size <= MAX_PLACES:
        raise InputError(f"a TSP from coordinates has 1 to {MAX_PLACES:,} cities, not {size:,}")


def checked_points(points: Any, metric: str) -> np.ndarray:
    """Return the points as floats, or raise an error if they do not suit the metric."""
    known = ALL_METRICS[metric]
    if np.any(getattr(points, "_mask", False)):
        raise InputError("points has masked entries")
    rows = as_array(points)
    is_numeric = rows.dtype.kind != "O"
    widths = [known.dimensions] if known.dimensions else [1, 2, 3]
    if rows.ndim != 2 or rows.shape[1] not in widths:
        count = known.dimensions or "1 to 3"
        raise InputError(f"for {metric}, points must have a row of {count} numbers for each city")
    check_size(len(rows))
    for (row, column), entry in () if is_numeric else np.ndenumerate(rows):
        if not isinstance(entry, int | float | Decimal | Fraction | np.integer | np.floating):
            raise InputError(f"points[{row}][{column}] is {entry!r}, not a number")
    most = MAX_ANGLE if known.chart and len(rows) > MAX_SIZE else MAX_COORDINATE
    limits = np.broadcast_to((90, 360) if metric == "great-circle" else most, rows.shape)
    with np.errstate(invalid="ignore"):
        is_within = (rows >= -limits) & (rows <= limits)
    for row, column in np.argwhere(~is_within)[:1]:
        wanted = f"for {metric} it must be within {limits[row, column]:,} of 0"
        raise InputError(f"points[{row}][{column}] is {rows[row, column]}, but {wanted}")
    floats = np.ascontiguousarray(rows, np.float64)
    meant = widened(rows) if rows.dtype.kind == "f" else floats  # a float32's 38.24 is just that
    for row, column, cause in misreadings.faults(metric, meant, range(len(rows)), _REMEDIES):
        raise InputError(f"points[{row}]: {cause.format(meant[row, column])}")
    return floats


def build(
    points: np.ndarray, metric: Metric, fixed: Sequence[Any], **route: Any
) -> tuple[Tour, Places]:
    """Build the space and the data. `route` has the `start`, `end` and `open` of a `Tour`."""
    size = len(points)
    space = Tour(size, reversible=True, **route)
    edges = sorted({(min(pair), max(pair)) for pair in checked_pairs(fixed, size)})
    partners = np.full((size, 2), -1, np.int32)
    for one, other in edges:
        if partners[one, 1] < 0 and partners[other, 1] < 0:
            partners[one], partners[other] = (other, partners[one, 0]), (one, partners[other, 0])

    # The triangle inequality holds but for rounding, and for XRAY's angles more than a turn apart.
    corners = points[[*points.argmin(axis=0), *points.argmax(axis=0)]]
    largest = 2 * max(metric.between(points.T, corner).max().item() for corner in corners)
    largest += 2 * metric.is_whole + 36_000 * bool(metric.is_whole and metric.chart)
    scale = scale_for(largest, (size + 1) * (len(edges) + 1), bool(edges), not metric.is_whole)
    fine = (size * int(largest * scale) + 1) * bool(edges)

    ends = [-1 if city is None else city for city in (space.start, space.end)]
    ties = [(size, city) for city in ends if city >= 0 and space.open]
    spots = vicinity.spots(points, metric)
    first = _greedy_tour(spots, metric.norm, ties + edges, space.open)
    nearby = vicinity.nearby(spots, metric.norm, first)
    rules = fine, len(edges), bool(edges), space.open, True
    offsets = metric.on_sphere.offsets(points) if metric.on_sphere else np.zeros((1, 3))
    tables = points, offsets, partners, first, nearby
    return space, Places(*tables, scale, *rules, ends[0], ends[1], size)


def fines_of(places: Places, one: int, other: int) -> int:
    """Return -1 for a fixed edge, or else 0."""
    return -int(places.partners[one, 0] == other or places.partners[one, 1] == other)


def measures(metric: Metric) -> Measures:
    """Build plain functions that will be compiled for this metric alone."""
    between, is_flat = (metric.on_sphere or metric).between, metric.on_sphere is None

    def distance(places: Places, one: int, other: int) -> Any:
        rows = places.points if is_flat else places.offsets
        return between(rows[np.uint64(one)], rows[np.uint64(other)])

    def weight(places: Places, one: int, other: int) -> int:
        scaled = int(distance(places, one, other) * places.scale)
        return scaled + places.fine * fines_of(places, one, other) if places.has_rules else scaled

    def length(places: Places, order: np.ndarray) -> Any:
        total, missing = 0, places.fixed
        for position in range(int(places.is_open or len(order) == 1), len(order)):
            total += distance(places, order[position - 1], order[position])
            if places.has_rules:
                missing += fines_of(places, order[position - 1], order[position])
        return INFEASIBLE if missing > 0 else total

    length.__annotations__["return"] = int if metric.is_whole else float
    return Measures(distance, weight, length)


def _greedy_tour(
    spots: np.ndarray, norm: float, forced: list[tuple[int, int]], is_open: bool
) -> np.ndarray:
    """Build a tour from the shortest edges first, as long as they form paths (Bentley, 1992).

    Forced edges come before all others. The tour has the extra city if the route is open.
    """
    size = len(spots)
    links: list[list[int]] = [[] for _ in range(size + 1)]
    far_end = list(range(size + 1))

    def join(edges: Iterable[tuple[int, int]]) -> int:
        joined = 0
        for one, other in edges:
            if len(links[one]) < 2 and len(links[other]) < 2 and one != other != far_end[one]:
                links[one].append(other)
                links[other].append(one)
                head, tail = far_end[one], far_end[other]
                far_end[head], far_end[tail] = tail, head
                joined += 1
        return joined

    paths, ends = size - join(forced) + bool(links[size]), np.arange(size)
    while len(ends := ends[[len(links[city]) < 2 for city in ends.tolist()]]) and paths > 1:
        others = ends[vicinity.nearest(spots[ends], spots[ends], 1 + _GREEDY_NEAREST, norm)]
        ones, others = np.repeat(ends, others.shape[1]), others.ravel()
        order = np.linalg.norm(spots[ones] - spots[others], norm, axis=1).argsort(kind="stable")
        paths -= join(zip(ones[order].tolist(), others[order].tolist(), strict=True))

    cities = [int(ends[0])]
    while following := links[cities[-1]]:
        links[following[0]].remove(cities[-1])
        cities.append(following[0])
    return np.array(cities + [size] * (size + is_open - len(cities)), np.int32)
