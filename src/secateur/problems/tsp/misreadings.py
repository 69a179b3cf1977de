"""Coordinates to which a metric of TSPLIB would give other distances than their writer means."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from secateur.problems.tsp.metrics import METRICS, ON_GLOBE
from secateur.toolkit import counted

Fault = tuple[int, int, str]
"""A city, one of its axes, and the cause, in which `{}` stands for that coordinate."""

# Published files have a few: ali535 has 3 bad minutes, and ja9847 a pair of cities 0.28 apart.
_STRAYS = 0.01
_TELLING = 12  # in so many different degrees, decimals would hardly all stay under .60


class Remedies(NamedTuple):
    """Advice, for an error message, on how to get distances that are not rounded."""

    for_degrees: str
    for_plane: str


def faults(
    metric: str, points: np.ndarray, labels: Sequence[object], remedies: Remedies
) -> Iterator[Fault]:
    """Yield the coordinates that the metric would misread. The points have a row each."""
    for city, axis in np.argwhere(abs(points) > (90, 360))[:1] if metric in ON_GLOBE else ():
        order = f"{metric} takes the latitude, then the longitude"
        yield city, axis, f"{{}} is not on the globe; {order}"
    if metric == "GEO":
        yield from _not_degrees_and_minutes(points, remedies.for_degrees)
    elif _loses_decimals(metric, points):
        yield from _too_close(metric, points, labels, remedies.for_plane)


def strays(metric: str, points: np.ndarray) -> list[str]:
    """Return a remark for the problem's name on faults that were too few to refuse it."""
    if metric == "GEO":
        count = int((_minutes(points) >= 60).sum())
        remark = f"GEO reads 60 minutes or more in {counted(count, 'coordinate')}"
    elif _loses_decimals(metric, points):
        count = int((_nearest(metric, points)[0] < 0.5).sum())
        remark = f"{count:,} cities are under 0.5 from another, which {metric} rounds"
    else:
        return []
    return [remark] * bool(count)


def _loses_decimals(metric: str, points: np.ndarray) -> bool:
    """Whether the metric rounds distances to whole units of coordinates that have decimals."""
    return metric in METRICS and metric not in ON_GLOBE and bool((points % 1).any())


def _minutes(points: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(abs(points) % 1 * 100, 6))


def _nearest(metric: str, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return for each distinct place the gap to the nearest other, and a city at each end."""
    from scipy.spatial import KDTree

    known = METRICS[metric]
    spots = known.place(points.T).T.round(6) if known.chart else points  # 360 degrees are 0
    places, cities = np.unique(spots, axis=0, return_index=True)
    gaps, nearest = KDTree(places).query(places, 2, p=known.norm)
    return gaps[:, 1], cities.take(nearest, mode="clip")


def _not_degrees_and_minutes(points: np.ndarray, remedy: str) -> Iterator[Fault]:
    minutes = _minutes(points)
    meaning = "GEO reads degrees.minutes, so that 12.30 is 12.5 degrees"
    if (are_over := minutes >= 60).mean() > _STRAYS:
        city, axis = np.argwhere(are_over)[0]
        yield city, axis, f"{{}} has 60 minutes or more: {meaning}; {remedy}"
    if sum(len(np.unique(np.trunc(angles))) for angles in points.T) < _TELLING:
        for city, axis in np.argwhere(minutes % 1 > 0)[:1]:
            cause = f"{{}} looks like decimal degrees, but {meaning}"
            yield city, axis, f"{cause}; write whole minutes, or {remedy}"


def _too_close(
    metric: str, points: np.ndarray, labels: Sequence[object], remedy: str
) -> Iterator[Fault]:
    known, (gaps, pairs) = METRICS[metric], _nearest(metric, points)
    if (gaps < 0.5).mean() > _STRAYS:
        one, other = sorted(pairs[gaps.argmin()])
        rounded = known.between(points[one], points[other])
        advice = f"multiply all coordinates by a power of 10, or {remedy}"
        pair = f"nodes {labels[one]} and {labels[other]} are {gaps.min():.3g} apart"
        advice = "list the distances themselves" if known.chart else advice
        yield other, 0, f"{pair}, which {metric} rounds to {rounded}; {advice}"
