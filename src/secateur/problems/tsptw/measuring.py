"""The distances and times of a route, from its places, their hours and the speed."""

import math
from typing import Any, NamedTuple

import numpy as np

from secateur import InputError
from secateur.problems.arguments import as_array
from secateur.problems.decimals import Scaled, if_short, scaled
from secateur.problems.tsp.metrics import ON_GLOBE, distance_table
from secateur.problems.tsp.places import checked_points
from secateur.problems.tsptw import ticks
from secateur.problems.tsptw.pace import Pace
from secateur.problems.tsptw.visits import Visits
from secateur.toolkit.tables import Matrix, Points, routes

MOST_PLACES = 1000


class Legs(NamedTuple):
    """The distances between all places. They are 0 on the diagonal and where there is no leg."""

    distances: Scaled
    forbidden: np.ndarray
    are_given: bool
    """Whether the user listed them, rather than coordinates."""
    are_kilometres: bool = False


def legs_between(places: Matrix | Points) -> Legs:
    """Check the distances, or compute them from the coordinates."""
    if isinstance(places, Points):
        return _between_points(places)
    table = as_array(places.values)
    if np.any(getattr(places.values, "_mask", False)):
        raise InputError("travel has masked entries; use inf for a leg that is forbidden")
    if table.ndim != 2 or not table.size:
        raise InputError("travel must be a table whose rows all have the same length")
    if len(table) != table.shape[1] or len(table) > MOST_PLACES:
        wanted = f"a square table for up to {MOST_PLACES:,} places"
        raise InputError(f"travel must be {wanted}, not {len(table):,} by {table.shape[1]:,}")
    forbidden = np.asarray(table == math.inf, bool)
    table[forbidden] = 0
    distances = _not_negative("travel", scaled("travel", table), np.eye(len(table), dtype=bool))
    np.fill_diagonal(forbidden, False)
    return Legs(distances, forbidden, are_given=True)


def visits_of(
    legs: Legs, hours: routes.Hours, pace: Pace, depot: int, returns: bool, end: int | None
) -> Visits:
    """Bring an instance into integers."""
    driving = legs.distances
    if pace.time != 1:
        lengths = driving.whole.astype(float) / 10.0**driving.decimals
        driving = ticks.of_floats(lengths * float(pace.time))
    service = _not_negative("service", scaled("service", hours.service[:, None]))
    times = ticks.times_of(driving, service, *_windows(hours))
    distances = Scaled(times.driving, times.decimals, rounded_to=times.rounded_to)
    if pace.time != 1:
        distances = ticks.distances_of(legs.distances)
    is_rounded = bool(times.rounded_to or distances.rounded_to)
    parts = distances.whole, distances.decimals, times, is_rounded, legs.forbidden
    return Visits(*parts, depot, returns, end)


def _between_points(places: Points) -> Legs:
    points, metric = checked_points(places.points, places.metric), places.metric
    if len(points) > MOST_PLACES:
        raise InputError(f"time windows are for up to {MOST_PLACES:,} places, not {len(points):,}")
    if metric == "euclidean" and (exact := if_short(points)):  # far from 0, floats blur the gaps
        table = distance_table(metric, exact.whole) / 10.0**exact.decimals
    else:
        table = distance_table(metric, points)
    distances = ticks.of_floats(table.astype(float))
    return Legs(distances, np.zeros(table.shape, bool), False, ON_GLOBE.get(metric) == "km")


def _windows(hours: routes.Hours) -> tuple[Scaled, np.ndarray]:
    """Return the windows, and which of them never close."""
    table = hours.windows.copy()
    is_open = np.array(
        [[time in (None, -math.inf), end in (None, math.inf)] for time, end in table]
    )
    table[is_open] = 0
    windows = scaled("windows", table)
    return windows if hours.begin else _not_negative("windows", windows), is_open[:, 1]


def _not_negative(name: str, table: Scaled, unused: Any = False) -> Scaled:
    """Refuse negative entries, after setting those that are not used to 0."""
    whole = np.where(unused, 0, table.whole)
    for row, column in np.argwhere(whole < 0)[:1]:
        raise InputError(f"{name}[{row}]{f'[{column}]' * (name != 'service')} is negative")
    return table._replace(whole=whole)
