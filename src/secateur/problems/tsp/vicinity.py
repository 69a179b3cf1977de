"""Nearest-neighbour queries among cities, by k-d trees."""

import numpy as np

from secateur.problems.tsp.metrics import Metric

_NEAREST, _NEAREST_OF_SAMPLE = 16, 4
_THINNING = 4  # from each sample to the next
_JITTER = 1e-13  # of the whole extent


def spots(points: np.ndarray, metric: Metric) -> np.ndarray:
    """Return the embedded points as [city, axis], jittered as a tree cannot part equal ones."""
    places = metric.place(points.T).T
    places = places - places.min(axis=0)
    shakes = np.random.default_rng(0).random(places.shape)
    return np.asarray(places / (places.max() or 1) + _JITTER * shakes)


def nearest(among: np.ndarray, to: np.ndarray, count: int, norm: float) -> np.ndarray:
    """Return for each point of `to` the indices of its `count` nearest in `among`, in order."""
    from scipy.spatial import KDTree

    return np.asarray(KDTree(among).query(to, range(1, min(count, len(among)) + 1), p=norm)[1])


def nearby(spots: np.ndarray, norm: float, trip: np.ndarray) -> np.ndarray:
    """Build `Places.nearby`. The nearest in ever thinner samples lead out of any cluster.

    The cities beside it in the trip are there too, and with them its fixed edges.
    """
    size, count = len(spots), len(trip)
    route = trip[trip < size]
    along = spots[route]  # queries in this order find the tree in the cache
    found = [route[nearest(along, along, 1 + _NEAREST, norm)]]
    sample = route
    while len(sample) > _NEAREST_OF_SAMPLE:
        sample = sample[::_THINNING]
        found.append(sample[nearest(spots[sample], along, _NEAREST_OF_SAMPLE, norm)])
    found.append(np.full((size, count - size), size, np.int32))
    columns = np.hstack(found)
    rows = np.full((count, columns.shape[1] + 2), size, np.int32)
    rows[route, 2:] = columns
    rows[trip, 0], rows[trip, 1] = np.roll(trip, 1), np.roll(trip, -1)
    rows.sort(axis=1)
    own = np.arange(count, dtype=np.int32)[:, None]
    rows[:, 1:] = np.where(rows[:, 1:] == rows[:, :-1], own, rows[:, 1:])
    return rows
