"""Coordinates to which a metric of TSPLIB would give other distances than their writer means."""

from collections.abc import Iterator

import numpy as np

from secateur.problems.tsp.metrics import METRICS

Fault = tuple[int, int, str]
"""A city, one of its axes, and the cause, in which `{}` stands for that coordinate."""

# Published files have a few: ali535 has 3 bad minutes, and ja9847 a pair of cities 0.28 apart.
_STRAYS = 0.01
_TELLING = 12  # in so many different degrees, decimals would hardly all stay under .60
_AS_TABLE = "save decimal degrees as a CSV file with the columns name, lat and lon"


def faults(metric: str, points: np.ndarray, labels: list[int]) -> Iterator[Fault]:
    """The points have a row each."""
    if metric == "GEO":
        yield from _not_degrees_and_minutes(points)
    elif METRICS[metric].chart is None and (points % 1).any():
        yield from _too_close(metric, points, labels)


def _not_degrees_and_minutes(points: np.ndarray) -> Iterator[Fault]:
    for city, axis in np.argwhere(abs(points) > (90, 360))[:1]:
        yield city, axis, "{} is not on the globe; GEO takes the latitude, then the longitude"
    minutes = np.round(abs(points) % 1 * 100, 6)
    meaning = "GEO reads degrees.minutes, so that 12.30 is 12.5 degrees"
    if (are_over := minutes >= 60).mean() > _STRAYS:
        city, axis = np.argwhere(are_over)[0]
        yield city, axis, f"{{}} has 60 minutes or more: {meaning}; {_AS_TABLE}"
    if sum(len(np.unique(np.trunc(angles))) for angles in points.T) < _TELLING:
        for city, axis in np.argwhere(minutes % 1 > 0)[:1]:
            cause = f"{{}} looks like decimal degrees, but {meaning}"
            yield city, axis, f"{cause}; write whole minutes, or {_AS_TABLE}"


def _too_close(metric: str, points: np.ndarray, labels: list[int]) -> Iterator[Fault]:
    from scipy.spatial import KDTree

    places, cities = np.unique(points, axis=0, return_index=True)
    gaps, nearest = KDTree(places).query(places, 2, p=METRICS[metric].norm)
    if (gaps[:, 1] < 0.5).mean() > _STRAYS:
        closest = gaps[:, 1].argmin()
        one, other = sorted(cities[nearest[closest]])
        rounded = METRICS[metric].between(points[one], points[other])
        yield (
            other,
            0,
            f"nodes {labels[one]} and {labels[other]} are {gaps[closest, 1]:.3g} apart, which "
            f"{metric} rounds to {rounded}; multiply all coordinates by a power of 10, or save "
            "them as a CSV file with the columns x and y (or lat and lon), which is not rounded",
        )
